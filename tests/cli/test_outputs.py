"""No command loses a file or a result."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import PIL.Image
import pytest
import trimesh
import typer
from support import (
    COMMAND,
    SAMPLE,
    WAVE,
    assert_refused,
    encode,
    json_lines,
    performed,
    photo,
    run,
    save_landmarks,
    shown,
)

import handspan
from handspan import Frame, HandspanError
from handspan.cli.track_run import TrackRun
from handspan.core.files import is_signed, replacing
from handspan.export.images import writing_images
from handspan.export.overwriting import check_replaceable
from handspan.media import writer

NOISE = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)


@pytest.fixture(scope="module")
def tracked(tmp_path_factory):
    return list(handspan.track(save_landmarks(tmp_path_factory.mktemp("take") / "a.npz", performed(WAVE)[:4])))


def follow(frames, output=None, overlay=None, force=False):
    """The exit status of sending frames to the files."""
    stream, settings = (frame for frame in frames), {"as_json": False, "forearm": False, "osc": None, "force": force}
    with pytest.raises(typer.Exit) as end:
        TrackRun(lambda _: stream, lambda _: False, output, overlay, **settings).run(["take"])
    return end.value.exit_code


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".avif", ".tif", ".bmp", ".ppm"])
def test_only_an_image_of_our_own_may_be_replaced(tmp_path, suffix):
    with writing_images(ours := tmp_path / f"ours{suffix}", only_one=True) as add:
        add(NOISE)
    check_replaceable(ours)
    assert np.asarray(PIL.Image.open(ours)).mean() == pytest.approx(NOISE.mean(), abs=2)
    PIL.Image.fromarray(NOISE).save(theirs := tmp_path / f"theirs{suffix.upper()}")
    with pytest.raises(HandspanError, match=r"an image that handspan did not write.*--force"):
        check_replaceable(theirs)


@pytest.mark.parametrize("suffix", writer.SUFFIXES)
def test_only_a_video_of_our_own_may_be_replaced(tmp_path, suffix):
    with writer.writing_video(ours := tmp_path / f"ours{suffix}") as add:
        for index in range(30):
            add(np.roll(NOISE, index * 50), index / 30)
    check_replaceable(ours)
    (tmp_path / "link.csv").symlink_to(theirs := encode(tmp_path / f"theirs{suffix}", [NOISE]))
    for path in theirs, tmp_path / "link.csv":
        with pytest.raises(HandspanError, match="a video that handspan did not write"):
            check_replaceable(path)


def test_a_wildcard_after_overlay_costs_no_recording(tmp_path):
    video, image = shutil.copy(SAMPLE, tmp_path / "a.mp4"), tmp_path / "a.jpg"
    PIL.Image.fromarray(photo(shown())).save(image)
    marks = save_landmarks(tmp_path / "b.npz", performed(WAVE)[:5])
    before = {path: path.read_bytes() for path in (video, image, marks)}
    assert_refused(run("gestures", "--overlay", video, marks), video, "did not write")
    assert_refused(run("track", "--overlay", image, marks), image, "--force")
    assert_refused(run("track", "-o", marks, video), marks, "a landmark file")
    assert_refused(run("batch", "track", tmp_path, "-o", tmp_path, "--force"), "folder of inputs")
    assert_refused(run("score", "ipn", marks, marks, "--report", image), image, "did not write")
    assert_refused(run("track", video, "--overlay", video, "--force"), "also an input")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert run("track", marks, "--overlay", video, "--force").returncode == 0
    assert is_signed(video)


def test_batch_keeps_landmark_files_from_elsewhere(tmp_path):
    for folder in "in", "out":
        (tmp_path / folder).mkdir()
        theirs = save_landmarks(tmp_path / folder / "a.npz", performed(WAVE))
    command = "batch", "track", tmp_path / "in", "-o", tmp_path / "out", "--format", "landmarks", "--workers", 1
    assert_refused(run(*command), theirs, "--force")
    assert not is_signed(theirs)
    assert run(*command, "--force").returncode == 0
    check_replaceable(theirs)


@pytest.mark.parametrize("suffix", [".obj", ".ply"])
def test_a_shorter_rerun_removes_only_its_own_later_files(tmp_path, tracked, suffix, capsys):
    mesh, image = tmp_path / f"h{suffix}", tmp_path / "h.png"
    assert follow([*tracked, Frame(None, (64, 48), 1, 4)], mesh, image) == 0
    (tmp_path / f"h-000003{suffix}").write_text("mine")
    assert follow(tracked[:2], mesh, image) == 0
    kept = [f"h-00000{number}{kind}" for number in (0, 1) for kind in (suffix, ".png")]
    assert names_in(tmp_path) == sorted([*kept, f"h-000003{suffix}"])
    assert f"h-000003{suffix}: is not from this run" in capsys.readouterr().err
    assert len(trimesh.load(tmp_path / kept[0], process=False).vertices) == len(tracked[0].hands[0].mesh().vertices)
    follow([], mesh, image)
    assert len(names_in(tmp_path)) == 5


def test_an_earlier_takes_other_hand_is_pointed_out(tmp_path, tracked, capsys):
    (tmp_path / "a-left.bvh").write_text("earlier")
    assert follow(tracked, tmp_path / "a.bvh") == 0
    assert "a-left.bvh: is not from this run" in capsys.readouterr().err


def test_numbered_images_from_elsewhere_are_kept(tmp_path, tracked):
    for number in 0, 7:
        PIL.Image.fromarray(NOISE).save(tmp_path / f"h-00000{number}.png")
    with pytest.raises(HandspanError, match=r"h-000000\.png.*--force"):
        follow(tracked, overlay=tmp_path / "h.png")
    assert follow(tracked[:1], overlay=tmp_path / "h.png", force=True) == 0
    assert [is_signed(path) for path in sorted(tmp_path.iterdir())] == [True, False]


@pytest.mark.parametrize("fails_at", [1, "the end"])
def test_a_full_disk_under_the_overlay_keeps_the_results(tmp_path, tracked, monkeypatch, capsys, fails_at):
    @contextmanager
    def filling(path):
        def add(image, seconds):
            if fails_at == round(30 * seconds):
                raise OSError(28, "No space left on device")

        with replacing(path):
            yield add
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(writer, "writing_video", filling)
    assert follow(tracked, tmp_path / "a.jsonl", tmp_path / "a.mp4") == 1
    assert names_in(tmp_path) == ["a.jsonl"]
    assert len(json_lines((tmp_path / "a.jsonl").read_text())) == len(tracked)
    assert capsys.readouterr().err.count("a.mp4: cannot be written (No space left on device)") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_closing_the_terminal_keeps_the_results(tmp_path):
    endless = save_landmarks(tmp_path / "in.npz", np.tile(performed(WAVE), (600, 1, 1)))
    ours, theirs = os.openpty()
    command = [*COMMAND, "gestures", endless, "--pointer", "-o", tmp_path / "a.csv"]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        os.read(ours, 1)
        process.send_signal(signal.SIGHUP)
        os.close(ours)
        process.send_signal(signal.SIGHUP)
    assert names_in(tmp_path) == ["a.csv", "in.npz"]
    assert "pointer" in (tmp_path / "a.csv").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_termination_before_the_first_frame_leaves_only_the_earlier_file(tmp_path):
    (earlier := tmp_path / "a.csv").write_text("earlier")
    with subprocess.Popen([*COMMAND, "gestures", "-", "-o", earlier], stdin=subprocess.PIPE) as process:
        while len(names_in(tmp_path)) < 2 and process.poll() is None:
            time.sleep(0.05)
        process.terminate()
        assert process.wait(60) == 130
    assert (names_in(tmp_path), earlier.read_text()) == (["a.csv"], "earlier")


@pytest.mark.skipif(sys.platform == "win32", reason="needs nohup")
def test_under_nohup_a_run_goes_on_to_its_end(tmp_path):
    source = save_landmarks(tmp_path / "in.npz", poses := np.tile(performed(WAVE), (20, 1, 1)))
    with subprocess.Popen(["nohup", *COMMAND, "gestures", source, "--pointer"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        assert len(process.stdout.readlines()) >= len(poses) - 1
    assert process.returncode == 0
