"""The live page's guide: how each gesture is made."""

from functools import cache
from typing import Any

from handspan.model.hand_model import default_model
from handspan.synth.gesture_keys import KEYS
from handspan.synth.performance import FPS, postures

_WORDS = {
    "point_one_finger": "Hold up your index finger",
    "point_two_fingers": "Hold up two fingers",
    "click_one_finger": "Press once",
    "click_two_fingers": "Press once with two",
    "throw_up": "Fling it open, upwards",
    "throw_down": "Fling it open, downwards",
    "throw_left": "Fling it open, to your left",
    "throw_right": "Fling it open, to your right",
    "open_twice": "Open your fist twice",
    "double_click_one_finger": "Press twice",
    "double_click_two_fingers": "Press twice with two",
    "zoom_in": "Spread from a pinch",
    "zoom_out": "Close to a pinch",
}


@cache
def guide() -> list[dict[str, Any]]:
    """Each gesture's words, and its joints (T, 21, 3) in millimetres."""
    joints = {name: (1000 * default_model().joints(postures(keys))).astype(int).tolist() for name, keys in KEYS.items()}
    return [{"name": name, "words": words, "fps": FPS, "joints": joints[name]} for name, words in _WORDS.items()]
