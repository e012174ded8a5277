import os
import shutil
import subprocess
from unittest import mock

import numpy as np
import pytest
from support import COMMAND, assert_refused, performed, run, save_landmarks, write

from handspan import HandspanError
from handspan.control.bindings import NAMED_KEYS
from handspan.synth.gesture_keys import KEYS
from handspan.synth.performance import write_video

X = pytest.importorskip("Xlib.X", reason="the control extra is not installed, or this is not Linux")
POINT, ARM = KEYS["point_one_finger"], KEYS["open_twice"]


@pytest.fixture
def window():
    """A window that covers a screen of its own, and the environment that reaches it."""
    from Xlib.display import Display

    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "1000x800x24"], stdout=subprocess.PIPE, text=True
    ) as server:
        name = f":{server.stdout.readline().strip()}"
        display = Display(name)
        mask = X.ButtonPressMask | X.ButtonReleaseMask | X.PointerMotionMask
        display.screen().root.create_window(0, 0, 1000, 800, 0, X.CopyFromParent, event_mask=mask).map()
        display.sync()
        yield display, os.environ | {"DISPLAY": name, "WAYLAND_DISPLAY": ""}
        server.terminate()


def test_a_video_moves_clicks_scrolls_and_zooms_in_a_window(window, tmp_path):
    (display, environment), click = window, KEYS["click_two_fingers"]
    write_video(
        tmp_path / "take.mp4", ARM + POINT + click + POINT[2:] + KEYS["throw_left"] + POINT[2:] + KEYS["zoom_out"]
    )
    assert run("control", tmp_path / "take.mp4", env=environment).returncode == 0
    display.sync()
    events = [display.next_event() for _ in range(display.pending_events())]
    presses = [event for event in events if event.type == X.ButtonPress]
    assert [(press.detail, bool(press.state & X.ControlMask)) for press in presses] == [
        (3, False),
        *[(6, False)] * 5,
        (5, True),
    ]
    x, y = performed(click)[5, 8, :2] / (640, 480)
    assert np.allclose(
        (presses[0].root_x, presses[0].root_y), ((0.8 - x) / 0.6 * 1000, (y - 0.15) / 0.6 * 800), atol=30
    )
    path = np.array([(event.root_x, event.root_y) for event in events if event.type == X.MotionNotify])
    assert np.ptp(path[:, 0]) > 250 and np.median(np.hypot(*np.diff(path, axis=0).T)) < 20


def test_the_stop_key_ends_a_drag_and_the_program(window, tmp_path):
    from Xlib import XK
    from Xlib.ext import xtest

    display, environment = window
    config = write(tmp_path / "drag.toml", '[gestures]\npoint_one_finger = "drag left"')
    source = save_landmarks(tmp_path / "long.npz", performed(ARM + POINT * 30))
    with subprocess.Popen([*COMMAND, "control", source, "--config", config], env=environment) as program:
        while program.poll() is None and not display.screen().root.query_pointer().mask & X.Button1Mask:
            pass
        assert program.poll() is None
        for kind in (X.KeyPress, X.KeyRelease):
            xtest.fake_input(display, kind, display.keysym_to_keycode(XK.XK_Escape))
        display.sync()
        assert program.wait(20) == 0
    assert not display.screen().root.query_pointer().mask & X.Button1Mask


def test_no_desktop_is_refused(tmp_path):
    source = save_landmarks(tmp_path / "take.npz", performed(ARM))
    assert_refused(run("control", source, env=os.environ | {"DISPLAY": "", "WAYLAND_DISPLAY": ""}), "DISPLAY")


def test_wayland_gets_device_events_or_a_plain_message():
    from evdev import UInputError, ecodes

    from handspan.control.evdev_desktop import EvdevDesktop, key_code

    assert len({key_code(key) for key in (*NAMED_KEYS, *"az09-=,./;")}) == len(NAMED_KEYS) + 10
    with (
        mock.patch("evdev.UInput", side_effect=UInputError("denied")),
        pytest.raises(HandspanError, match="`input` group"),
    ):
        EvdevDesktop()
    with mock.patch("evdev.UInput") as device, mock.patch("evdev.list_devices", list):
        desktop = EvdevDesktop()
        desktop.move(1, 0)
        desktop.click("right", 1)
        with pytest.raises(HandspanError, match="stop key"):
            desktop.watch("esc", print)
    assert [call.args[1:] for call in device().write.call_args_list] == [
        (ecodes.ABS_X, 32767),
        (ecodes.ABS_Y, 0),
        (ecodes.BTN_RIGHT, 1),
        (ecodes.BTN_RIGHT, 0),
    ]
