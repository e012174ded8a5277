import json
import signal
import subprocess

import cv2
import numpy as np
import puppet
import pytest
from support import COMMAND, SAMPLE, SAMPLE_GESTURES, assert_refused, json_lines, run, save_landmarks

import handspan


@pytest.fixture
def landmarks(tmp_path):
    return save_landmarks(tmp_path / "v.npz", puppet.perform(puppet.SAMPLE))


@pytest.fixture
def endless(tmp_path):
    return save_landmarks(tmp_path / "long.npz", np.tile(puppet.perform(puppet.SAMPLE), (200, 1, 1)))


def test_words():
    # A first run would also show the download.
    result = run("gestures", SAMPLE)
    assert (result.returncode, result.stderr) == (0, "")
    assert [line.split()[2] for line in result.stdout.splitlines()] == SAMPLE_GESTURES


def test_json_a_file_and_an_overlay(tmp_path):
    result = run("gestures", SAMPLE, "--json", "-o", tmp_path / "a.jsonl", "--overlay", tmp_path / "a.mp4")
    lines = json_lines(result.stdout)
    assert list(lines[0]) == ["source", "phase", "gesture", "time", "start", "hand", "side", "score"]
    assert [(line["gesture"], line["time"]) for line in lines] == [
        (event.gesture, round(event.time, 4)) for event in handspan.recognize(SAMPLE, ends=True)
    ]
    assert (tmp_path / "a.jsonl").read_text() == result.stdout
    assert sum(1 for _ in handspan.frames(tmp_path / "a.mp4")) >= len(puppet.perform(puppet.SAMPLE))


def test_a_pointer_on_every_frame(landmarks):
    lines = json_lines(run("gestures", landmarks, "--json", "--pointer").stdout)
    assert sum(line["phase"] == "pointer" for line in lines) == len(puppet.perform(puppet.SAMPLE))


def test_images_are_a_sequence_with_fps(tmp_path):
    for index, pose in enumerate(puppet.perform(puppet.THROW_LEFT, 15)):
        cv2.imwrite(str(tmp_path / f"{index}.jpg"), puppet.draw(pose)[..., ::-1])
    assert "throw_left" in run("gestures", *sorted(tmp_path.iterdir()), "--fps", 15).stdout
    assert "--fps" in run("gestures", tmp_path / "0.jpg").stderr


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.mp4", None, "No such file"),
        ("empty.mp4", b"", "is empty"),
        ("words.mp4", b"hello\n" * 999, "video"),
        ("words.txt", b"hello\n" * 999, "video"),
        ("headless.mp4", SAMPLE.read_bytes()[:50_000], "cut off"),
        ("words.npz", b"hello", ".npz"),
        ("words.png", b"hello", "not an image"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_get_one_line_and_spare_earlier_results(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    (tmp_path / "out.csv").write_text("earlier")
    assert_refused(run("gestures", tmp_path / name, "-o", tmp_path / "out.csv"), name, cause)
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_an_interrupted_run_does_not_claim_that_there_were_no_gestures(tmp_path):
    resting = save_landmarks(tmp_path / "a.npz", np.tile(puppet.pose(np.zeros(5), 250, 380, 0), (50_000, 1, 1)))
    command = [*COMMAND, "gestures", resting, "--pointer"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(1000)
        process.terminate()
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)


def test_an_absent_camera():
    assert_refused(run("gestures", 97), "camera 97")


def test_a_bad_source_stops_no_other(tmp_path, landmarks):
    result = run("gestures", tmp_path / "new\nline.mp4", landmarks, "--json")
    assert_refused(result, r"new\nline.mp4")
    assert len(json_lines(result.stdout)) == 2 * len(SAMPLE_GESTURES)


def test_outputs_are_checked_first(tmp_path):
    video = tmp_path / "a.mp4"
    video.write_bytes(SAMPLE.read_bytes())
    assert_refused(run("gestures", video, "--overlay", video), "also an input")
    assert_refused(run("gestures", video, "-o", tmp_path / "a.xlsx"), ".csv")
    assert_refused(run("gestures", video, "--overlay", tmp_path / "no/a.mp4"), "cannot be written")
    assert list(tmp_path.iterdir()) == [video]


@pytest.mark.parametrize(
    ("stop", "status"),
    [
        (lambda process: process.send_signal(signal.SIGINT), 130),
        (lambda process: process.terminate(), 130),
        (lambda process: process.stdout.close(), 141),
    ],
)
def test_stopping_is_clean_and_keeps_what_was_done(tmp_path, endless, stop, status):
    arguments = ["gestures", endless, "-o", tmp_path / "a.json", "--overlay", tmp_path / "a.mp4"]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        stop(process)
        assert (process.wait(60), process.stderr.read()) == (status, b"")
    assert json.loads((tmp_path / "a.json").read_text())[0]["gesture"] == "point_one_finger"
    assert len(list(handspan.frames(tmp_path / "a.mp4"))) > 5
