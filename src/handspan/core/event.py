"""What recognition reports."""

from dataclasses import dataclass
from typing import Literal

from handspan.core.hand import Side

Phase = Literal["begin", "end"]


@dataclass(frozen=True, slots=True)
class Event:
    """A gesture is recognised (`phase` is "begin") or is over ("end")."""

    source: str | None
    """The path or camera index; `None` for a program's own frames."""
    phase: Phase
    gesture: str
    time: float
    """Seconds from the start of the source to the frame that caused the event."""
    start: float
    """An estimate of when the gesture started, on the same clock."""
    hand: int
    """The hand's id."""
    side: Side | None
    score: float
    """Confidence when it was recognised, from 0 to 1."""


@dataclass(frozen=True, slots=True)
class Pointer:
    """Where a hand's index fingertip is, smoothed, as fractions of the picture from its top left corner."""

    source: str | None
    time: float
    hand: int
    side: Side | None
    x: float
    y: float
    gesture: str | None
    """The gesture that the hand is making, if one has begun and not ended."""
