from fractions import Fraction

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
