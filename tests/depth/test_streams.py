import numpy as np
import pytest
from PIL import Image
from support import assert_refused, begun, depth_of, json_lines, photo, run, shown

import handspan
from handspan.depth.streams import is_depth_source
from handspan.media.depth import millimetres
from handspan.synth.gesture_keys import KEYS
from handspan.synth.performance import CAMERA, VIDEO, postures

SMALL_CAMERA = CAMERA.resized(0.5)


@pytest.fixture(scope="module")
def throw(tmp_path_factory):
    """A folder of `throw_left` in 16-bit PNGs, at 15 frames a second."""
    folder, animation = tmp_path_factory.mktemp("throw"), postures(KEYS["throw_left"])
    for index in range(0, len(animation.size), 2):
        depth = depth_of(animation[index], camera=SMALL_CAMERA, size=(320, 240))
        Image.fromarray(millimetres(depth)).save(folder / f"{index}.png")
    return folder


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"hands": 99}, "hands"),
        ({"fps": 0}, "fps"),
        ({"side": "both"}, "side"),
        ({"method": "guess"}, "method"),
        ({"depth_scale": 1}, "implausible"),
        ({"camera": None}, "no intrinsics"),
        ({"camera": CAMERA}, "320x240"),
        ({"source": "missing.png"}, "missing.png"),
        ({"source": "missing.bag"}, "missing.bag"),
        ({"source": VIDEO}, "not a depth file"),
        ({"source": []}, "empty"),
    ],
)
def test_bad_arguments_raise_at_the_call(throw, arguments, words):
    with pytest.raises(handspan.HandspanError, match=words):
        handspan.track_depth(**{"source": throw, "camera": SMALL_CAMERA} | arguments)


def test_depth_is_told_from_colour(throw, tmp_path):
    grey = photo(shown())[..., 1]
    Image.fromarray(grey).save(tmp_path / "8.tif")
    Image.fromarray(257 * grey.astype(np.uint16)).save(tmp_path / "16.png")
    assert all(map(is_depth_source, [throw, [throw / "0.png"], "realsense", "take.bag"]))
    assert not any(map(is_depth_source, [0, "-", VIDEO, tmp_path, tmp_path / "16.png", [], "missing.png"]))


@pytest.mark.parametrize(("mirrored", "gesture"), [(False, "throw_left"), (True, "throw_right")])
def test_a_gesture_is_recognised_in_depth(throw, mirrored, gesture):
    events = list(handspan.recognize(throw, camera=SMALL_CAMERA, fps=15, mirrored=mirrored))
    assert begun(events) == [gesture] and events[0].side == ("left" if mirrored else "right")


def test_the_command_recognises_a_gesture_in_depth_and_says_what_it_lacks(throw, tmp_path):
    intrinsics, overlay = ("--intrinsics", ",".join(map(str, SMALL_CAMERA.values))), tmp_path / "seen.mp4"
    lines = json_lines(run("gestures", throw, *intrinsics, "--fps", 15, "--json", "--overlay", overlay).stdout)
    assert [(line["phase"], line["gesture"]) for line in lines] == [("begin", "throw_left"), ("end", "throw_left")]
    assert len(list(handspan.frames(overlay))) >= len(list(throw.iterdir()))
    assert_refused(run("gestures", throw, "--fps", 15), throw, "--intrinsics")
    assert_refused(run("gestures", throw, *intrinsics), throw, "--fps")
