"""The active hand's track as a landmark file, which training reads."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.core.hand import Hand
from handspan.core.npz import write_arrays
from handspan.core.settings import DEFAULT_FRAME_SIZE
from handspan.gestures.features import in_view
from handspan.media.landmarks import LANDMARK_FPS
from handspan.tracking.active_hand import active_hands

_WIDTH, _HEIGHT = DEFAULT_FRAME_SIZE
_LONGEST_SECONDS = 24 * 3600


def write_landmarks(path: Path, frames: Iterable[Frame], mirrored: bool) -> None:
    """At 30 frames a second and as an unmirrored 640x480 camera would have seen it, whatever the video was."""
    kept = []
    for frame in frames:
        if frame.time > _LONGEST_SECONDS:
            raise HandspanError(f"{path}: would be longer than the limit of {_LONGEST_SECONDS // 3600} hours")
        kept.append(landmarks_only(frame))
    rows: list[Array] = []
    for frame, points in zip(kept, active_points(kept), strict=True):
        pose = in_view(points, frame.size) * (-1 if mirrored else 1, 1, 1)
        fractions = (pose * _HEIGHT / (_WIDTH, _HEIGHT, _WIDTH) + (0.5, 0.5, 0)).astype(np.float16)
        rows += [fractions] * (int(frame.time * LANDMARK_FPS + 1.25) - len(rows))
    write_arrays(path, {"landmarks": np.array(rows)}, signed=True)


def landmarks_only(frame: Frame) -> Frame:
    """Only the landmarks of the hands that the frame shows: small enough to keep for a whole video."""
    small = Frame(None, frame.size, frame.time, frame.index)
    small.hands = [
        Hand(hand.pixels, hand.relative_depth, hand.id, hand.side) for hand in frame.hands if not hand.carried
    ]
    return small


def active_points(frames: Sequence[Frame]) -> Array:
    """The active hand's `points` (T, 21, 3) through one source's frames, NaN where it is not seen."""
    points = np.full((len(frames), 21, 3), np.nan, np.float32)
    for number, hand in active_hands(frames).items():
        points[number] = hand.points
    return points
