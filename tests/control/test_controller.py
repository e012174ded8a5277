import threading

import numpy as np
import pytest
from support import performed, write

import handspan
from handspan.control.bindings import Action, read_bindings
from handspan.control.controller import Controller
from handspan.control.session import drive
from handspan.media.landmarks import pose_frames
from handspan.synth.gesture_keys import KEYS, ONE, Key

POINT, ARM = KEYS["point_one_finger"], KEYS["open_twice"]
DRAG = '[gestures]\npoint_one_finger = "drag left"\npoint_two_fingers = "hold ctrl+shift"'


class Recorder:
    def __init__(self):
        self.calls = []

    def __getattr__(self, name):
        return lambda *values: self.calls.append((name, *values))

    @property
    def presses(self):
        return [call for call in self.calls if call[0] != "move"]


def played(poses, config=None, stop_at=None):
    desktop, recognizer = Recorder(), handspan.Recognizer()
    controller = Controller(read_bindings(config, handspan.GESTURES), desktop, False, lambda state: None)
    for frame in pose_frames(poses, 30, (640, 480)):
        if frame.index == stop_at:
            controller.stop()
        events = recognizer.update_frame(frame)
        controller.update(frame.time, recognizer.hands, recognizer.pointers, events)
    return desktop, controller


def test_nothing_happens_until_it_is_armed_or_once_it_is_paused():
    assert played(performed(POINT + KEYS["click_one_finger"]))[0].calls == []
    assert played(performed(ARM + POINT + ARM + POINT + KEYS["click_one_finger"]))[0].presses == []


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("gesture", "times"), [("click_one_finger", 1), ("double_click_one_finger", 2)])
def test_a_click_lands_where_the_finger_pointed_before_it_pressed(gesture, times, seed):
    # The hand is elsewhere again by the time the click is recognised.
    poses = performed([*ARM, *POINT, *KEYS[gesture][:-1], Key(0.4, ONE), Key(0.6, ONE, x=0.03)])
    aimed = poses[len(performed([*ARM, *POINT, *KEYS[gesture][:2]])) - 2, 8, :2] / (640, 480)
    calls = played(poses + np.random.default_rng(seed).normal(0, 0.7, poses.shape).astype(np.float32))[0].calls
    _, x, y = calls[calls.index(("click", "left", times)) - 1]
    assert np.allclose((x, y), ((0.8 - aimed[0]) / 0.6, (aimed[1] - 0.15) / 0.6), atol=0.008)


def test_throws_scroll_and_zooms_zoom():
    presses = played(performed(ARM + POINT + KEYS["throw_down"] + POINT + KEYS["zoom_in"]))[0].presses
    assert presses == [("scroll", 0, -5), ("key", "ctrl", True), ("scroll", 0, 1), ("key", "ctrl", False)]


def test_a_lost_hand_and_the_stop_key_let_go(tmp_path):
    poses, config = performed(ARM + KEYS["point_two_fingers"]), write(tmp_path / "drag.toml", DRAG)
    expected = [("key", "ctrl", True), ("key", "shift", True), ("key", "shift", False), ("key", "ctrl", False)]
    assert played(poses, config)[0].presses == expected[:2]
    assert played(np.concatenate([poses, np.full((11, 21, 3), np.nan, np.float32)]), config)[0].presses == expected
    assert played(np.tile(poses, (2, 1, 1)), config, stop_at=len(poses))[0].calls == expected


def test_a_stalled_or_broken_source_lets_go(tmp_path):
    desktop, controller = played(performed(ARM + POINT), write(tmp_path / "drag.toml", DRAG))

    def stalling():
        threading.Event().wait(1.5)
        assert desktop.presses == [("button", "left", True), ("button", "left", False)]
        yield from ()
        raise handspan.HandspanError("camera 0: stopped")

    with pytest.raises(handspan.HandspanError):
        drive(controller, handspan.Recognizer(), stalling(), threading.Event())
    assert controller.stopped


def test_bindings_are_read_as_people_type_them(tmp_path):
    text = '\ufeffStop = "F12"\r\n[Gestures]\r\n"Throw Left" = "Press Control + Page-Up"\r\nzoom-in = "double-click"'
    bindings = read_bindings(write(tmp_path / "mine.toml", text), handspan.GESTURES)
    assert bindings.stop == "f12"
    assert bindings.actions == {
        "throw_left": Action("press", ("ctrl", "page_up")),
        "zoom_in": Action("double click", ("left",)),
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("zoom_in = 'move'", "below a line"),
        ("[gestures]\nwave = 'move'", "'wave' is not one of"),
        ("[gestures]\nzoom_in = 'run rm'", "not an action"),
        ("[gestures]\nzoom_in = 'press esc'", "stop key"),
        ("[gestures]\nopen_twice = 'move'", "arms control"),
        ("area = [0, 0, nan, 1]", "area must be"),
        ("arm = ", "not TOML"),
        ("a = " + "[" * 5000, "not TOML"),
    ],
)
def test_bad_bindings_are_refused(tmp_path, text, words):
    with pytest.raises(handspan.HandspanError, match=rf"bad\.toml: .*{words}"):
        read_bindings(write(tmp_path / "bad.toml", text), handspan.GESTURES)
