import numpy as np
import puppet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SAMPLE_GESTURES, begun

from handspan import Hand, HandspanError, Recognizer
from handspan.gestures.isolated import classify
from handspan.gestures.model import GestureModel

SIZE = (640, 480)
MODEL = GestureModel.load()


def hand(pose, id=0):
    return Hand(pose[:, :2], pose[:, 2], id)


def events_of(poses, times, **options):
    recognizer = Recognizer(model=MODEL, **options)
    frames = zip(poses, times, strict=True)
    return [e for pose, time in frames for e in recognizer.update_hands([hand(pose)], time, SIZE)] + recognizer.flush()


def performed(keys, fps=30, **options):
    poses = puppet.perform(keys, fps)
    return events_of(poses, np.arange(len(poses)) / fps, **options)


@pytest.mark.parametrize("fps", [10, 15, 24, 29.97, 60])
def test_any_frame_rate(fps):
    events = performed(puppet.SAMPLE, fps)
    assert begun(events) == SAMPLE_GESTURES
    usual = [event.time for event in performed(puppet.SAMPLE) if event.phase == "begin"]
    assert [event.time for event in events if event.phase == "begin"] == pytest.approx(usual, abs=0.35)


@pytest.mark.parametrize("pace", [0.7, 1.4])
def test_slow_and_fast_performers(pace):
    assert begun(performed([(key[0] / pace, *key[1:]) for key in puppet.SAMPLE])) == SAMPLE_GESTURES


@pytest.mark.parametrize(("keys", "gesture"), [(puppet.THROW_LEFT, "throw_left"), (puppet.OPEN_TWICE, "open_twice")])
def test_the_same_gesture_twice_fires_twice(keys, gesture):
    assert begun(performed(keys * 2)) == [gesture] * 2


def test_opening_once_is_not_opening_twice():
    assert begun(performed([*puppet.OPEN_TWICE[:3], (2, *puppet.OPEN_TWICE[2][1:])])) == []


@pytest.mark.parametrize(
    ("curls", "expected"), [(puppet.ONE, ["point_one_finger"]), (puppet.OPEN, []), (puppet.FIST, [])]
)
def test_holding_still(curls, expected):
    assert begun(performed([(0, curls, 250, 380, 0), (8, curls, 252, 381, 0)])) == expected


def test_a_pose_held_after_an_action_does_not_fire_it_again():
    assert begun(performed([*puppet.THROW_LEFT, (10, *puppet.THROW_LEFT[-1][1:])])) == ["throw_left"]


def test_each_hand_has_its_own_state():
    recognizer, events = Recognizer(model=MODEL), []
    both = zip(puppet.perform(puppet.OPEN_TWICE), puppet.perform(puppet.POINT_TWO), strict=False)
    for index, (one, other) in enumerate(both):
        events += recognizer.update_hands([hand(one, 4), hand(other, 7)], index / 30, SIZE)
    found = {(event.hand, event.gesture) for event in events + recognizer.flush()}
    assert found == {(4, "open_twice"), (7, "point_two_fingers")}


def test_the_pointer_is_there_on_every_frame_from_the_first():
    recognizer = Recognizer(model=MODEL)
    for index, pose in enumerate(puppet.perform(puppet.POINT_ONE)):
        recognizer.update(puppet.draw(pose), index / 30)
        (pointer,) = recognizer.pointers
        assert pointer.time == index / 30
        assert (640 * pointer.x, 480 * pointer.y) == pytest.approx(pose[8, :2], abs=16)
    assert pointer.gesture == "point_one_finger"


def test_a_long_pause_ends_the_gesture_and_costs_nothing():
    poses = puppet.perform(puppet.POINT_ONE)
    times = np.arange(len(poses)) / 30
    events = events_of(np.concatenate([poses, poses]), np.concatenate([times, times + 1e9]))
    assert [event.phase for event in events] == ["begin", "end"] * 2


def test_flushing_starts_a_new_stream():
    recognizer, poses = Recognizer(model=MODEL), puppet.perform(puppet.THROW_LEFT)
    runs = [
        [e for i, pose in enumerate(poses) for e in recognizer.update_hands([hand(pose)], i / 30, SIZE)]
        + recognizer.flush()
        for _ in range(2)
    ]
    assert runs[0] == runs[1] != []


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_whatever_the_frames_every_begin_gets_one_end(seed):
    random = np.random.default_rng(seed)
    poses = puppet.perform(puppet.SAMPLE)[random.integers(100) :]
    times = np.cumsum(random.choice([0, 0.01, 0.033, 0.1, 1, 6], len(poses), p=[0.05, 0.1, 0.76, 0.07, 0.01, 0.01]))
    events = events_of(poses, times)
    assert [(e.phase, e.gesture) for e in events] == [(phase, g) for g in begun(events) for phase in ("begin", "end")]
    assert [event.time for event in events] == sorted(event.time for event in events)
    assert all(times[0] <= event.start <= event.time for event in events)


@pytest.mark.parametrize("time", [0.5, np.nan, np.inf])
def test_bad_times(time):
    recognizer = Recognizer(model=MODEL)
    recognizer.update_hands([], 1, SIZE)
    with pytest.raises(HandspanError, match="never decrease"):
        recognizer.update_hands([], time, SIZE)


@pytest.mark.parametrize(
    "hands", [[hand(np.ones((20, 3)))], [hand(np.full((21, 3), np.nan))], [hand(np.ones((21, 3)))] * 2]
)
def test_bad_hands(hands):
    with pytest.raises(HandspanError, match="hand"):
        Recognizer(model=MODEL).update_hands(hands, 0, SIZE)


def test_isolated():
    parts = (puppet.POINT_ONE, puppet.OPEN_TWICE, puppet.POINT_TWO, puppet.THROW_LEFT)
    assert [classify(puppet.perform(keys), 30, SIZE, MODEL) for keys in parts] == SAMPLE_GESTURES
