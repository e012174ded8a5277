import numpy as np
import pytest
from PIL import Image
from support import begun, depth_of, photo, shown

import handspan
from handspan.depth.streams import depth_sequence, is_depth_source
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
    recognizer = handspan.Recognizer(mirrored=mirrored)
    frames = depth_sequence(throw, SMALL_CAMERA, 15, None, hands=2, mirrored=mirrored)
    events = [event for frame in frames for event in recognizer.update_frame(frame)] + recognizer.flush()
    assert begun(events) == [gesture] and events[0].side == ("left" if mirrored else "right")


def test_gestures_need_the_files_frame_rate(throw):
    with pytest.raises(handspan.HandspanError, match="--fps"):
        depth_sequence(throw, SMALL_CAMERA, None, None, hands=2, mirrored=False)
