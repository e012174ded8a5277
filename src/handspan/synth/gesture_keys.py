"""Keyframes that animate the hand model through each gesture."""

import math
from typing import NamedTuple

from handspan.core.arrays import Array
from handspan.model.anatomy import angle_vector


class Key(NamedTuple):
    seconds: float
    """The time since the previous keyframe."""
    angles: Array
    x: float = -0.03
    y: float = 0.09
    """The wrist's position, in metres."""
    lean: float = 0.0
    """Roll: radians, clockwise in the image."""
    bow: float = 0.0
    """Pitch: radians, towards the camera."""


def pose(straight: tuple[str, ...], **degrees: float) -> Array:
    """A fist with the thumb across it, but for the `straight` fingers and the angles named."""
    thumb = {"cmc_flexion": 24, "cmc_abduction": 24, "cmc_twist": 22, "mcp_flexion": 34, "ip_flexion": 30}
    angles = {"mcp_flexion": 72, "pip_flexion": 98, "dip_flexion": 50} | {f"thumb_{k}": v for k, v in thumb.items()}
    angles |= {f"{finger}_{joint}_flexion": 7 for finger in straight for joint in ("mcp", "pip", "dip")}
    return angle_vector(**angles | degrees)


FIST, ONE, TWO = pose(()), pose(("index",)), pose(("index", "middle"), index_mcp_abduction=6)
OPEN = angle_vector(pip_flexion=6, index_mcp_abduction=12, ring_mcp_abduction=-12, little_mcp_abduction=-28)
_INDEX_DOWN = {"index_mcp_flexion": 55, "index_pip_flexion": 40, "index_dip_flexion": 20}
_ONE_DOWN = pose((), **_INDEX_DOWN)
_BOTH_DOWN = _INDEX_DOWN | {name.replace("index", "middle"): angle for name, angle in _INDEX_DOWN.items()}
_TWO_DOWN = pose((), **_BOTH_DOWN)
_PINCH = pose((), **_BOTH_DOWN, thumb_cmc_flexion=12, thumb_cmc_abduction=34, thumb_mcp_flexion=14, thumb_ip_flexion=12)
_SPREAD = pose(
    ("index", "middle"), thumb_cmc_flexion=-20, thumb_cmc_abduction=20, thumb_mcp_flexion=0, thumb_ip_flexion=-10
)
_PATH = [(0.3, -0.06, 0.085, 0), (0.9, 0.04, 0.07, 0.15), (0.8, 0, 0.11, 0), (0.8, -0.08, 0.075, -0.1)]
_OPENINGS = zip((0.4, 0.2, 0.2, 0.15, 0.2, 0.1, 0.2, 0.9), (FIST, FIST, OPEN, OPEN) * 2, strict=True)


def _clicks(up: Array, down: Array, times: int) -> list[Key]:
    return [Key(0.3, up), Key(0.5, up), *[Key(0.17, down, bow=0.12), Key(0.2, up)] * times, Key(0.8, up)]


def _change(start: Key, end: Key) -> list[Key]:
    return [start._replace(seconds=0.4), start, end, end._replace(seconds=0.9)]


KEYS: dict[str, list[Key]] = {
    "point_one_finger": [Key(seconds, ONE, *place) for seconds, *place in _PATH],
    "point_two_fingers": [Key(seconds, TWO, *place) for seconds, *place in _PATH],
    "click_one_finger": _clicks(ONE, _ONE_DOWN, 1),
    "click_two_fingers": _clicks(TWO, _TWO_DOWN, 1),
    "throw_up": _change(Key(0.3, FIST, y=0.12, bow=0.7), Key(0.3, OPEN, y=0.06, bow=-0.1)),
    "throw_down": [
        Key(0.4, FIST, y=0.02),
        Key(0.3, FIST, y=0.02),
        Key(0.25, OPEN, y=0.04, bow=0.7 * math.pi),
        Key(0.4, OPEN, y=0.04, bow=0.7 * math.pi),
        Key(0.4, FIST),
        Key(0.5, FIST),
    ],
    "throw_left": [
        Key(0.4, FIST, -0.07, 0.085, -0.1),
        Key(0.3, FIST, -0.085, 0.085, -0.2),
        Key(0.35, OPEN, 0.01, 0.06, 1.0),
        Key(0.9, OPEN, 0.02, 0.06, 1.1),
    ],
    "throw_right": _change(Key(0.3, FIST, 0.06, 0.085, 0.3), Key(0.35, OPEN, -0.01, 0.06, -1.0)),
    "open_twice": [Key(seconds, angles, -0.04) for seconds, angles in _OPENINGS],
    "double_click_one_finger": _clicks(ONE, _ONE_DOWN, 2),
    "double_click_two_fingers": _clicks(TWO, _TWO_DOWN, 2),
    "zoom_in": _change(Key(0.4, _PINCH), Key(0.4, _SPREAD)),
    "zoom_out": _change(Key(0.4, _SPREAD), Key(0.4, _PINCH)),
}
