import subprocess
import sys
import threading

import numpy as np
import puppet
import pytest
from support import SAMPLE, SAMPLE_GESTURES, begun, encode

import handspan
from handspan.core import parallel
from handspan.core.vocabulary import ACTIONS
from handspan.gestures.model import GestureModel


def test_each_gesture_comes_once_with_its_source():
    events = list(handspan.recognize(SAMPLE))
    assert [event.gesture for event in events] == SAMPLE_GESTURES
    assert {(event.source, event.hand, event.side) for event in events} == {(str(SAMPLE), 0, "right")}
    assert all(0 <= event.start <= event.time and 0 < event.score <= 1 for event in events)


def test_streaming_equals_the_whole_file():
    recognizer = handspan.Recognizer(source=str(SAMPLE))
    streamed = [event for frame in handspan.frames(SAMPLE) for event in recognizer.update(frame.image, frame.time)]
    assert streamed + recognizer.flush() == list(handspan.recognize(SAMPLE, ends=True))


@pytest.fixture(scope="module")
def two_hands(tmp_path_factory):
    """At an uneven rate, with the second hand away for a while."""
    pictures = [frame.image for frame in handspan.frames(SAMPLE)][::2]
    both = [np.hstack([one, one[:, ::-1] * (not 40 < index < 60)]) for index, one in enumerate(pictures)]
    times = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.11, len(both)))
    return encode(tmp_path_factory.mktemp("video") / "two.mkv", both, times)


def test_fitting_frames_together_on_all_cores_equals_one_at_a_time_on_one(two_hands, monkeypatch):
    together = list(handspan.track(two_hands))
    monkeypatch.setattr(parallel, "cores", lambda: 1)
    tracker = handspan.Tracker()
    assert {len(frame.hands) for frame in together} >= {1, 2}
    for frame in together:
        for found, alone in zip(frame.hands, tracker.update(frame.image, frame.time), strict=True):
            assert (found.id, found.side, found.pixels.tolist()) == (alone.id, alone.side, alone.pixels.tolist())
            assert found.joints.tolist() == alone.joints.tolist()


def test_tracking_ahead_changes_no_event(two_hands):
    recognizer = handspan.Recognizer(source=str(two_hands))
    streamed = [event for frame in handspan.frames(two_hands) for event in recognizer.update_frame(frame)]
    assert streamed + recognizer.flush() == list(handspan.recognize(two_hands, ends=True))
    assert len({event.hand for event in streamed}) == 2


@pytest.mark.parametrize("follow", [handspan.track, handspan.recognize])
def test_a_stream_that_is_left_stops_its_threads(follow):
    stream = follow(SAMPLE)
    next(stream)
    stream.close()
    assert "handspan-frames" not in [thread.name for thread in threading.enumerate()]


def test_a_mirror_image_is_the_left_hand_unless_told(tmp_path):
    path = encode(tmp_path / "mirror.mp4", [puppet.draw(pose)[:, ::-1] for pose in puppet.perform(puppet.THROW_LEFT)])
    assert [(event.gesture, event.side) for event in handspan.recognize(path)] == [("throw_right", "left")]
    assert [(e.gesture, e.side) for e in handspan.recognize(path, mirrored=True)] == [("throw_left", "right")]


@pytest.mark.parametrize(("size", "zoom"), [((320, 240), 0.5), ((1280, 720), 1.6), ((540, 960), 1.0)])
def test_any_resolution_and_aspect(tmp_path, size, zoom):
    poses = (puppet.perform(puppet.OPEN_TWICE, 15) - (320, 240, 0)) * zoom + (size[0] / 2, size[1] / 2, 0)
    path = encode(tmp_path / "a.mp4", [puppet.draw(pose, size=size) for pose in poses], np.arange(len(poses)) / 15)
    assert begun(handspan.recognize(path)) == ["open_twice"]


def test_track_gives_every_frame():
    truth = puppet.perform(puppet.SAMPLE)
    errors = [
        np.linalg.norm(frame.hands[0].pixels - pose[:, :2], axis=1).mean()
        for frame, pose in zip(handspan.track(SAMPLE), truth, strict=True)
        if frame.hands
    ]
    assert len(errors) > 0.97 * len(truth)
    assert np.median(errors) < 15


@pytest.mark.parametrize(("flipped", "stride"), [(False, 1), (True, 1), (False, 2)])
def test_real_clips(data, flipped, stride):
    from accuracy import wrong_clips

    strictly, with_margins = wrong_clips(GestureModel.load(), flipped, stride)
    assert len(strictly) <= 2, strictly
    assert len(with_margins) <= 1, with_margins


def test_sign_language_is_not_taken_for_actions(data):
    found = [gesture for path in (data / "video/signs").iterdir() for gesture in begun(handspan.recognize(path))]
    assert sum(gesture in ACTIONS for gesture in found) <= 1, found


def test_passers_by_cause_nothing(data):
    assert list(handspan.recognize(data / "video/people-no-gestures.mp4")) == []


def output_of(code):
    header = f"import handspan, os, threading\nVIDEO = {str(SAMPLE)!r}\n"
    result = subprocess.run([sys.executable, "-c", header + code], capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_a_stream_left_open_is_stopped_before_python_ends():
    code = """
import atexit
atexit.register(lambda: print("handspan-frames" in [thread.name for thread in threading.enumerate()]))
streams = handspan.track(VIDEO), handspan.recognize(VIDEO)
first = list(map(next, streams))
"""
    assert output_of(code) == "False"


def test_a_thread_may_outlive_the_main_one():
    code = """
def later():
    threading.main_thread().join()
    print(*(event.gesture for event in handspan.recognize(VIDEO)))
threading.Thread(target=later).start()
"""
    assert output_of(code).split() == SAMPLE_GESTURES


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
def test_a_detector_that_has_been_used_works_in_a_fork():
    code = """
detector, image = handspan.Detector(), next(handspan.frames(VIDEO)).image
detector.detect(image)
if os.fork():
    os.wait()
else:
    print(len(detector.detect(image)))
"""
    assert output_of(code) == "1"
