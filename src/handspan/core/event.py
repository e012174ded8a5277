"""What recognition reports."""

from dataclasses import dataclass
from typing import Literal

from handspan.core.hand import Side

Phase = Literal["begin", "end"]


@dataclass(frozen=True, slots=True)
class Event:
    """A gesture is recognised, or is over.

    Attributes:
        source: The path or camera index; `None` for a program's own frames.
        phase: "begin" or "end". Every begin gets its end, and a hand makes one gesture at a time.
        gesture: Its name.
        time: Seconds from the start of the source to the frame that caused the event.
        start: An estimate of when the gesture started, on the same clock.
        hand: The hand's id.
        side: "left", "right", or `None` if unknown.
        score: Confidence when it was recognised, from 0 to 1.

    Example:
        >>> for event in handspan.recognize(0, gestures="pinch", ends=True):
        ...     print("pressed" if event.phase == "begin" else "released", event.time)
    """

    source: str | None
    phase: Phase
    gesture: str
    time: float
    start: float
    hand: int
    side: Side | None
    score: float


@dataclass(frozen=True, slots=True)
class Pointer:
    """Where a hand's index fingertip is, smoothed. With the pinch chosen, bending the finger does not move it.

    Attributes:
        source: As for `Event`, and so are `time`, `hand` and `side`.
        x: The fraction of the image's width from its left edge.
        y: The fraction of its height from the top.
        gesture: The gesture that the hand is making, if one has begun and not ended.

    Example:
        >>> recognizer.update(image, seconds)
        >>> for pointer in recognizer.pointers:
        ...     print(1 - pointer.x, pointer.y)
    """

    source: str | None
    time: float
    hand: int
    side: Side | None
    x: float
    y: float
    gesture: str | None
