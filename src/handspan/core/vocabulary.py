"""The gestures, and a stretch of time that holds one."""

from dataclasses import dataclass

POINTING = ("point_one_finger", "point_two_fingers")
ACTIONS = (
    "click_one_finger",
    "click_two_fingers",
    "throw_up",
    "throw_down",
    "throw_left",
    "throw_right",
    "open_twice",
    "double_click_one_finger",
    "double_click_two_fingers",
    "zoom_in",
    "zoom_out",
)
GESTURES = POINTING + ACTIONS
"""IPN Hand's 13, which are recognised by default."""
SWIPES = ("swipe_left", "swipe_right", "swipe_up", "swipe_down")
PINCH = "pinch"
POSES = (
    "fist",
    "open_palm",
    "one",
    "victory",
    "three",
    "four",
    "thumbs_up",
    "thumbs_down",
    "ok",
    "call",
    "rock",
    "love_you",
)
GROUPS = {"ipn": GESTURES, "swipes": SWIPES, "pinch": (PINCH,), "poses": POSES}
DEFAULT_SENSITIVITY = 0.5
NO_GESTURE = "no_gesture"
IN_A_MIRROR = {"throw_left": "throw_right", "throw_right": "throw_left"}


@dataclass(frozen=True, slots=True)
class Segment:
    """A labelled stretch of a recording, from `start` up to `end`, in seconds."""

    gesture: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Detection:
    """A method's claim that it recognised `gesture` at `time` seconds."""

    gesture: str
    time: float
    segment: Segment | None = None
    """Set if the method gave a stretch of time instead, whose middle `time` then is."""

    @classmethod
    def of(cls, segment: Segment) -> "Detection":
        return cls(segment.gesture, (segment.start + segment.end) / 2, segment)
