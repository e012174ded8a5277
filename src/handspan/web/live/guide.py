"""The live page's guide: how each gesture is made."""

import math
from functools import cache
from typing import Any

import numpy as np

from handspan.core.arrays import Array
from handspan.core.rotations import from_vector
from handspan.core.vocabulary import GROUPS
from handspan.model.anatomy import angle_vector
from handspan.model.hand_model import default_model
from handspan.synth.gesture_keys import FIST, KEYS, ONE, OPEN, Key, pose
from handspan.synth.performance import FPS, postures

REPLAY_FPS = 15
# Radians. The ring of thumb and index finger is edge on from the front.
_YAW = {"ok": 0.7, "pinch": 0.7}

_WORDS = {
    "point_one_finger": "Hold up your index finger",
    "point_two_fingers": "Hold up index and middle",
    "click_one_finger": "Tap the air with your index",
    "click_two_fingers": "Tap the air with two fingers",
    "throw_up": "Fling a fist open, upwards",
    "throw_down": "Fling a fist open, downwards",
    "throw_left": "Fling a fist open, to your left",
    "throw_right": "Fling a fist open, to your right",
    "open_twice": "Open your fist twice",
    "double_click_one_finger": "Tap twice with your index",
    "double_click_two_fingers": "Tap twice with two fingers",
    "zoom_in": "Spread thumb and two fingers",
    "zoom_out": "Close thumb and two fingers",
    "swipe_left": "Sweep an open hand to your left",
    "swipe_right": "Sweep an open hand to your right",
    "swipe_up": "Pause an open hand, then sweep it up",
    "swipe_down": "Pause an open hand, then sweep it down",
    "pinch": "Touch your thumb to your index fingertip",
    "fist": "Curl every finger",
    "open_palm": "Straighten every finger",
    "one": "Index finger only",
    "victory": "Index and middle, apart",
    "three": "Index, middle and ring",
    "four": "Tuck the thumb in",
    "thumbs_up": "A fist, thumb up",
    "thumbs_down": "A fist, thumb down",
    "ok": "A ring of thumb and index",
    "call": "Thumb and little finger",
    "rock": "Index and little finger",
    "love_you": "Thumb, index and little",
}


def _thumb(*degrees: float) -> dict[str, float]:
    names = ("cmc_flexion", "cmc_abduction", "cmc_twist", "mcp_flexion", "ip_flexion")
    return {f"thumb_{name}": angle for name, angle in zip(names, degrees, strict=True)}


def _held(angles: Array, lean: float = 0) -> list[Key]:
    return [Key(0.3, angles, lean=lean), Key(0.7, angles, lean=lean)]


def _swipe(right: float, down: float) -> list[Key]:
    """`right` and `down` are the person's, in metres from the middle."""
    start, end = (Key(0.45, OPEN, -sign * right, 0.09 + sign * down) for sign in (-1, 1))
    return [start, start, end, end._replace(seconds=0.7)]


_OUT, _TUCKED = _thumb(-25, 5, 0, -5, -15), _thumb(30, 10, 22, 40, 40)
_OVER_RING = _thumb(36, 20, 28, 36, 30)
_FAN = {"index_mcp_abduction": 10, "ring_mcp_abduction": -10, "little_mcp_abduction": -22}
_RING = _thumb(22, 22, 16, 24, 19) | {"index_mcp_flexion": 45, "index_pip_flexion": 55, "index_dip_flexion": 30}
_APART = _thumb(-8, 30, 10, 0, 0) | {"index_mcp_flexion": 15, "index_pip_flexion": 20, "index_dip_flexion": 10}
_THUMB = pose((), **_OUT)

GUIDE_KEYS = KEYS | {
    "swipe_left": _swipe(-0.11, 0),
    "swipe_right": _swipe(0.11, 0),
    "swipe_up": _swipe(0, -0.07),
    "swipe_down": _swipe(0, 0.07),
    "pinch": [Key(0.4, pose((), **angles)) for angles in (_APART, _APART, _RING, _RING, _RING, _APART)],
    "fist": _held(FIST),
    "open_palm": _held(OPEN),
    "one": _held(ONE),
    "victory": _held(pose(("index", "middle"), index_mcp_abduction=14, middle_mcp_abduction=-6, **_OVER_RING)),
    "three": _held(pose(("index", "middle", "ring"), index_mcp_abduction=12, ring_mcp_abduction=-12)),
    "four": _held(angle_vector(**_FAN, **_TUCKED)),
    "thumbs_up": _held(_THUMB, -0.35 * math.pi),
    "thumbs_down": _held(_THUMB, 0.65 * math.pi),
    "ok": _held(angle_vector(**_FAN | _RING)),
    "call": _held(pose(("little",), little_mcp_abduction=-25, **_OUT)),
    "rock": _held(pose(("index", "little"), little_mcp_abduction=-15)),
    "love_you": _held(pose(("index", "little"), little_mcp_abduction=-15, **_OUT)),
}


@cache
def guide() -> list[dict[str, Any]]:
    """Each gesture's group and words, and its frames: one hand (21, 3) each, in millimetres."""
    return [
        {"name": name, "group": group, "words": _WORDS[name], "frames": _frames(name, still=group == "poses")}
        for group, names in GROUPS.items()
        for name in names
    ]


def _frames(name: str, still: bool) -> list[Any]:
    shown = postures(GUIDE_KEYS[name])[slice(1) if still else slice(None, None, FPS // REPLAY_FPS)]
    joints = default_model().joints(shown) @ from_vector(np.array([0, _YAW.get(name, 0.0), 0]))
    return (1000 * joints[:, None]).astype(int).tolist()
