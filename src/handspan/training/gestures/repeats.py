"""Halves of the repeated gestures.

IPN Hand has no single opening, so a network could call the first one `open_twice`. Cutting one cycle out of
such a gesture gives examples that differ from it only in the count, which the network then has to learn.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from handspan.core.skeleton import PALM, TIPS, WRIST
from handspan.core.vocabulary import NO_GESTURE, Segment
from handspan.datasets.annotations import FRAME_RATE
from handspan.datasets.ipn import Recording

# What half of each is, the fingertips that make it, and whether they reach out (1) or draw in (-1).
_HALVES = {
    "open_twice": (NO_GESTURE, TIPS[1:], 1),
    "double_click_one_finger": ("click_one_finger", TIPS[1:2], -1),
    "double_click_two_fingers": ("click_two_fingers", TIPS[1:3], -1),
}
_CYCLE_SECONDS = (0.15, 1.5)


def halved(video: Recording, segment: Segment) -> Recording | None:
    """A recording of that segment with its movement made once, or `None` unless it clearly shows two."""
    if segment.gesture not in _HALVES:
        return None
    gesture, tips, direction = _HALVES[segment.gesture]
    poses = video.poses[round(segment.start * FRAME_RATE) : round(segment.end * FRAME_RATE)]
    rows = np.flatnonzero(np.isfinite(poses[:, 0, 0]))
    if len(rows) < max(0.8 * len(poses), 10):
        return None
    from_wrist = np.linalg.norm(poses[rows] - poses[rows, WRIST, None], axis=-1)
    strokes = rows[_rises(direction * from_wrist[:, tips].mean(axis=1) / np.median(from_wrist[:, PALM[1:]]))]
    if len(strokes) != 2 or not _CYCLE_SECONDS[0] < (strokes[1] - strokes[0]) / FRAME_RATE < _CYCLE_SECONDS[1]:
        return None
    first, second = strokes
    once = np.concatenate([poses[:first], poses[second:] + poses[first, WRIST] - poses[second, WRIST]])
    return replace(video, poses=once, segments=[Segment(gesture, 0, len(once) / FRAME_RATE)])


def _rises(signal: NDArray[np.float32]) -> NDArray[np.intp]:
    """Where `signal` reaches the top part of its range after being in the bottom part."""
    low, high = np.percentile(signal, [3, 97])
    zones = np.digitize(signal, [low + 0.35 * (high - low), low + 0.6 * (high - low)])
    decided = np.flatnonzero(zones != 1)
    rises: NDArray[np.intp] = decided[1:][np.diff(zones[decided]) > 0]
    return rises
