"""A hand's static pose and pinch, from the landmarks of one frame.

A small classifier names the hand's shape, whatever its size, side and rotation in the image. Rules then bring in the
rotation: where the thumb points, and whether the hand just hangs.
"""

import math
from functools import cache, cached_property
from itertools import combinations
from pathlib import Path
from typing import Protocol

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.npz import read_arrays
from handspan.core.skeleton import BONES, INDEX_TIP, THUMB_TIP, TIPS, WRIST
from handspan.core.vocabulary import POSES

WEIGHTS = Path(__file__).parents[1] / "weights" / "static_poses.npz"
SHAPES = ("none", "thumb", *(pose for pose in POSES if not pose.startswith("thumbs")))
"""The classifier's classes. Its next output is the log-odds that the index finger is curled into the palm."""
CURLED = len(SHAPES)

_PAIRS = [
    *BONES,
    *((WRIST, tip) for tip in TIPS),
    *((tip - 3, tip) for tip in TIPS),
    *combinations(TIPS, 2),
    *((THUMB_TIP, joint) for joint in (5, 6, 7, 9, 10, 13, 14, 17)),
]
_DIFFERENCES = np.array([np.eye(21)[end] - np.eye(21)[start] for start, end in _PAIRS], np.float32)
# The sum of the bones' lengths, in lengths from the wrist to the middle fingertip.
_ALL_BONES = 4.45
_FEATURE_SCALE = 2
FEATURES = 63 + 3 * len(BONES) + len(_PAIRS)

_MIN_PROBABILITY = 0.5
RESTING = ("fist", "open_palm", "one", "four", "thumbs_down")
"""A resting hand can have these shapes by chance, so they do not count while it hangs."""
_HANGING, _UPRIGHT = math.cos(math.radians(45)), math.cos(math.radians(50))
# From the thumb's tip to the index finger's, in hand lengths. Tips that touch are a finger's width apart.
_TOUCHING, _APART = 0.1, 0.5
# The landmark networks put touching tips about this far apart in depth.
_DEPTH_ERROR = 0.08
# Log-odds. A real pinch lies far below zero, and a loose fist near it.
_CURLED_FROM = -2


class Landmarks(Protocol):
    @property
    def points(self) -> Array: ...


def pose_of(hand: Landmarks) -> str | None:
    """One of `POSES`, or `None` for any other shape and for a relaxed hand."""
    return StaticPose(hand.points).name


def pinch_of(hand: Landmarks) -> float:
    """From 0, for thumb and index finger wide apart or for a fist, to 1 for fingertips that touch."""
    return StaticPose(hand.points).pinch


class StaticPose:
    """What the classifier makes of landmarks (21, 3), in pixels."""

    def __init__(self, points: Array) -> None:
        self._points, state = points, pose_features(points)
        joints = state[:63].reshape(21, 3)
        x, y, z = ((joints[INDEX_TIP] - joints[THUMB_TIP]) / _FEATURE_SCALE).tolist()
        self._gap = math.hypot(x, y, max(abs(z) - _DEPTH_ERROR, 0))
        *hidden, last = _layers()
        for layer in hidden:
            state = np.maximum(state @ layer[:-1] + layer[-1], 0)
        self._logits = state @ last[:-1] + last[-1]

    @cached_property
    def best(self) -> tuple[str | None, float]:
        """The likeliest pose, however unsure, and its probability."""
        logits = self._logits[:CURLED]
        index = int(logits.argmax())
        return self._oriented(SHAPES[index]), 1 / float(np.exp(logits - logits[index]).sum())

    @property
    def name(self) -> str | None:
        name, probability = self.best
        return name if probability >= _MIN_PROBABILITY else None

    @property
    def closeness(self) -> float:
        """Of the thumb's tip and the index finger's, from 0 to 1, even in a fist."""
        return min(max((_APART - self._gap) / (_APART - _TOUCHING), 0), 1)

    @property
    def index_curled(self) -> bool:
        return bool(self._logits[CURLED] > _CURLED_FROM)

    @property
    def pinch(self) -> float:
        return self.closeness * (1 - math.tanh(float(self._logits[CURLED]) - _CURLED_FROM)) / 2

    def _oriented(self, shape: str) -> str | None:
        points, name = self._points, None if shape == "none" else shape
        if shape == "thumb":
            downward = _downward(points[THUMB_TIP, :2] - points[2, :2])
            name = "thumbs_down" if downward > _UPRIGHT else "thumbs_up" if downward < -_UPRIGHT else None
        return None if name in RESTING and _downward(points[9] - points[WRIST]) > _HANGING else name


def pose_features(points: Array) -> Array:
    """Landmarks (..., 21, 3) as (..., FEATURES): the same for any place, size, side or rotation in the image."""
    points = points - points[..., :1, :]
    flat = points[..., 0] + 1j * points[..., 1]
    flat = flat * np.exp(-1j * np.angle(flat[..., 9:10]))
    points[..., 0], points[..., 1] = flat.real, np.where(flat.imag[..., 5:6] < flat.imag[..., 17:18], -1, 1) * flat.imag
    spans = _DIFFERENCES @ points
    distances = lengths(spans) + 1e-6
    size = distances[..., : len(BONES)].sum(axis=-1, keepdims=True) / _ALL_BONES
    directions = spans[..., : len(BONES), :] / distances[..., : len(BONES), None]
    batch = points.shape[:-2]
    parts = [
        points.reshape(*batch, -1) * (_FEATURE_SCALE / size),
        directions.reshape(*batch, -1),
        distances * (4 / size) - 2,
    ]
    return np.concatenate(parts, axis=-1)


def _downward(direction: Array) -> float:
    return float(direction[1]) / (math.hypot(*direction) + 1e-9)


@cache
def _layers() -> list[Array]:
    """Each is (inputs + 1, outputs), with the bias in the last row."""
    return [layer.astype(np.float32) for layer in read_arrays(WEIGHTS).values()]
