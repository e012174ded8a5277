import socket

import numpy as np
import pytest
from pythonosc.osc_message import OscMessage
from support import assert_refused, json_lines, performed, run, save_landmarks, save_pair, shown

from handspan.synth.gesture_keys import KEYS
from handspan.synth.performance import CAMERA


def sent(count, *arguments):
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(5)
        lines = json_lines(run(*arguments, "--json", "--osc", f"localhost:{receiver.getsockname()[1]}").stdout)
        return lines, [OscMessage(receiver.recv(4096)) for _ in range(count)]


def test_events(tmp_path):
    _, messages = sent(2, "gestures", save_landmarks(tmp_path / "take.npz", performed(KEYS["open_twice"])))
    assert [(message.address, *message.params[:4]) for message in messages] == [
        ("/handspan/gesture", phase, "open_twice", 0, "") for phase in ("begin", "end")
    ]


@pytest.mark.parametrize(("command", "kind"), [("track", "rgb"), ("depth", "depth")])
def test_joints(tmp_path, command, kind):
    save_pair(tmp_path, "a", shown())
    (line,), (frame, hand) = sent(2, command, tmp_path / f"a_{kind}.png", "--intrinsics", str(CAMERA.values))
    assert (frame.address, frame.params, hand.address, hand.params[:2]) == (
        "/handspan/frame",
        [0, 0, 1],
        "/handspan/joints",
        [0, "right"],
    )
    assert np.allclose(hand.params[2:], np.ravel(line["hands"][0]["joints"]), atol=1e-4)


@pytest.mark.parametrize("target", ["9000", "localhost", "localhost:0", "localhost:70000"])
def test_a_bad_target_is_refused(target):
    assert_refused(run("gestures", "take.mp4", "--osc", target), "HOST:PORT")
