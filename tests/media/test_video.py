import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
from support import encode

import handspan
from handspan import HandspanError, frames
from handspan.media.writer import writing_video

MARKED = np.zeros((48, 64, 3), np.uint8)
MARKED[:16, :24] = (255, 0, 0)
NOISE = list(np.random.default_rng(0).integers(256, size=(90, 48, 64, 3), dtype=np.uint8))
PANNING = [np.roll(MARKED, step, axis=1) for step in range(60)]


def with_b_frames(stream):
    stream.codec_context.options = {"b_strategy": "0"}


def looks_like(image, expected):
    return image.shape == expected.shape and np.abs(image.astype(int) - expected).mean() < 6


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_tags_are_applied(tmp_path, turns, flip, lazy):
    path = encode(tmp_path / "a.mp4", [MARKED] * 2, prepare=lambda s: s.set_display_rotation(90 * turns, hflip=flip))
    frame = next(frames(path, lazy=lazy))
    expected = np.rot90(MARKED, turns)[:, :: -1 if flip else 1]
    assert looks_like(frame.image, expected)
    assert frame.size == expected.shape[1::-1]


def test_a_variable_rate_keeps_its_times_from_zero(tmp_path):
    times = [5, 5.02, 5.1, 5.5, 5.533]
    found = [frame.time for frame in frames(encode(tmp_path / "a.mkv", [MARKED] * 5, times))]
    assert found == pytest.approx([0, 0.02, 0.1, 0.5, 0.533], abs=1e-3)


def test_time_goes_on_across_a_join(tmp_path):
    part = encode(tmp_path / "part.ts", NOISE[:10]).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    assert [frame.time for frame in frames(tmp_path / "joined.ts")] == pytest.approx(np.arange(20) / 30, abs=1e-3)


@pytest.mark.parametrize("name", ["a.avi", "a.asf"])
def test_b_frames_are_no_joins(tmp_path, name):
    path = encode(tmp_path / name, PANNING, prepare=with_b_frames)
    with av.open(str(path)) as container:
        assert any(frame.pict_type == av.video.frame.PictureType.B for frame in container.decode())
    assert [frame.time for frame in frames(path)] == pytest.approx(np.arange(60) / 30, abs=2e-3)


def test_b_frames_copied_out_of_an_avi_cost_one_small_step(tmp_path):
    path = encode(tmp_path / "a.avi", PANNING, prepare=with_b_frames)
    with av.open(str(path)) as source, av.open(str(tmp_path / "a.mp4"), "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream, packet.pts = stream, packet.dts
            copy.mux(packet)
    assert [frame.time for frame in frames(tmp_path / "a.mp4")] == pytest.approx(np.arange(60) / 30, abs=0.11)


def test_theoras_empty_packets_repeat_a_frame():
    """The file is `ffmpeg -f lavfi -i color=red:s=32x32:r=10:d=3 -c:v libtheora`, which PyAV cannot encode."""
    path = Path(__file__).with_name("repeats.ogv")
    with av.open(str(path)) as container:
        sizes = [packet.size for packet in container.demux() if packet.pts is not None]
    assert sizes.count(0) > 10
    found = list(frames(path))
    assert [frame.time for frame in found] == pytest.approx(np.arange(len(sizes)) / 10)
    assert all(frame.image[8, 8, 0] > 240 for frame in found)


@pytest.mark.parametrize(("name", "codec"), [("a.flv", "flv"), ("a.wmv", "wmv2")])
def test_one_frame_a_second_is_not_cut_off(tmp_path, name, codec):
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream(codec, rate=1, width=64, height=48)
        for image in [*NOISE[:4], None]:
            container.mux(stream.encode(None if image is None else av.VideoFrame.from_ndarray(image, "rgb24")))
    assert [frame.time for frame in frames(tmp_path / name)] == [0, 1, 2, 3]


def test_an_avi_that_was_written_to_a_pipe_is_not_cut_off(tmp_path):
    with (
        (tmp_path / "a.avi").open("wb") as file,
        av.open(SimpleNamespace(write=file.write), "w", "avi") as container,
    ):
        stream = container.add_stream("mpeg4", rate=30, width=64, height=48)
        for image in NOISE[:5]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
    assert len(list(frames(tmp_path / "a.avi"))) == 5


def test_a_raw_stream_takes_its_rate_from_its_header_or_fps(tmp_path):
    h264, mjpeg = (
        encode(tmp_path / "a.h264", NOISE[:4]),
        encode(tmp_path / "a.mjpeg", NOISE[:4], None, "mjpeg", "yuvj420p"),
    )
    assert [frame.time for frame in frames(h264)] == pytest.approx(np.arange(4) / 30)
    assert [frame.time for frame in frames(mjpeg, fps=2)] == [0, 0.5, 1, 1.5]
    with pytest.raises(HandspanError, match="--fps"):
        list(frames(mjpeg))


def piped(fps, **input):
    program = f"import handspan; print(*(round(frame.time, 3) for frame in handspan.frames('-', fps={fps})))"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60, **input)
    return result.stderr.decode() or list(map(float, result.stdout.split()))


def test_standard_input(tmp_path):
    mjpeg = encode(tmp_path / "a.mjpeg", NOISE[:40], None, "mjpeg", "yuvj420p").read_bytes()
    assert piped(10, input=mjpeg) == pytest.approx(np.arange(40) / 10)
    assert piped(4, input=encode(tmp_path / "a.mkv", NOISE[:3]).read_bytes()) == [0, 0.25, 0.5]
    with encode(tmp_path / "a.mp4", NOISE).open("rb") as file:
        assert piped(None, stdin=file) == pytest.approx(np.arange(90) / 30, abs=1e-3)
    assert "index is at its end" in piped(None, input=(tmp_path / "a.mp4").read_bytes())


def test_gif(tmp_path):
    path = encode(tmp_path / "a.gif", [MARKED, 255 - MARKED, MARKED], [0, 0.1, 0.3], "gif", "rgb8")
    found = list(frames(path))
    assert [frame.time for frame in found] == pytest.approx([0, 0.1, 0.3])
    assert looks_like(found[2].image, MARKED)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(HandspanError, match="cut off"):
        list(frames(path))


def test_wide_pixels_become_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    assert next(frames(encode(tmp_path / "a.mp4", [MARKED] * 2, prepare=widen))).image.shape == (48, 128, 3)


@pytest.mark.parametrize("name", ["a: b%d.MP4", "-ñ 手.mp4"])
def test_odd_names(tmp_path, name):
    assert len(list(frames(encode(tmp_path / "a.mp4", [MARKED] * 3).rename(tmp_path / name)))) == 3


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})])
def test_a_cut_off_file_gives_what_it_has_then_says_so(tmp_path, name, options):
    path = encode(tmp_path / name, NOISE, **options)
    assert len(list(frames(path))) == 90
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    seen = []
    with pytest.raises(HandspanError, match=f"{name}: is.* cut off"):
        for frame in frames(path):
            seen.append(frame)
    assert 20 < len(seen) < 60


def test_sound_alone_is_not_a_video(tmp_path):
    with av.open(str(tmp_path / "a.wav"), "w") as container:
        stream = container.add_stream("pcm_s16le", rate=8000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), layout="mono")
        sound.sample_rate = 8000
        container.mux(stream.encode(sound))
    with pytest.raises(HandspanError, match="is not a video"):
        list(frames(tmp_path / "a.wav"))


def test_the_writer_takes_odd_sizes_and_repeated_times(tmp_path):
    with writing_video(tmp_path / "a.mp4") as add:
        for time in (0, 0.04, 0.04, 0.5):
            add(np.ascontiguousarray(MARKED[:47, :63]), time)
    found = list(frames(tmp_path / "a.mp4"))
    assert [frame.time for frame in found] == pytest.approx([0, 0.04, 0.041, 0.5])
    assert looks_like(found[0].image, MARKED)


def test_a_title_in_another_encoding_is_no_obstacle(tmp_path):
    path = tmp_path / "titled.mkv"
    encode(path, [np.zeros((16, 16, 3), np.uint8)] * 3, prepare=lambda stream: stream.metadata.update(title="cafe"))
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert len(list(handspan.frames(path))) == 3
