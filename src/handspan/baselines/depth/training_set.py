"""What every learned method is trained on, so that they all see the same."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from handspan.baselines.depth.crops import REACH, Scene
from handspan.baselines.depth.forest import grow
from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.depth.windows import Windows
from handspan.training.depth.examples import Examples, Places, Report, headings

Stored = dict[str, Any]
"""A trained method: arrays, and dictionaries like this one."""
# A pixel further than this many metres from every joint is not of the hand.
_PART = 0.03
# Metres: how far off a hand the detector usually puts its centre.
_DETECTOR_SLIP = 0.01


@dataclass(frozen=True, eq=False)
class TrainingSet:
    frames: Examples
    close_ups: Examples
    steps: int
    seed: int
    workers: int
    work: Path
    """A folder for checkpoints."""
    report: Report

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def anew(self) -> "TrainingSet":
        """With its random numbers from the start, so that a method does not depend on what was trained before it."""
        return replace(self)

    def count(self, most: int) -> int:
        """How many crops to take: a few of each hand."""
        return min(most, 4 * len(self.close_ups.hands) + 100)

    def scene(self, index: int) -> Scene:
        return Scene(self.frames.arrays["depth"][index], Camera(*self.frames.arrays["camera"][index].tolist()))

    def hands(
        self, count: int, side: int, slip: float, upright: bool, random: np.random.Generator, whole: bool = False
    ) -> tuple[Array, Array]:
        """Crops about `slip` metres off a right hand, and its local joints. In `upright` ones it points roughly up.

        `whole` takes them from whole frames. Close-ups end abruptly, which would give a hand away to a detector.
        """
        examples = self.frames if whole else self.close_ups
        chosen = examples.some_hands(random, count)
        joints, centres = examples.arrays["joints"][chosen], examples.centres[chosen]
        up = headings(joints) * upright + random.normal(0, 0.25, (count, 3))
        windows = Windows.facing(
            centres + random.normal(0, slip, (count, 3)), REACH, up, examples.arrays["left"][chosen]
        )
        return examples.pictures(chosen[0], windows, side)[..., 0], windows.to_local(joints).astype(np.float32)

    def upright(self, count: int, side: int, random: np.random.Generator) -> tuple[Array, Array]:
        """Hands as the detector crops them."""
        return self.hands(count, side, _DETECTOR_SLIP, True, random)

    def others(self, places: Places, count: int, side: int, random: np.random.Generator) -> Array:
        """Crops at some of `places`; empty ones if the frames show nothing but hands."""
        if not len(some := places.some(random, count)):
            return np.zeros((count, side, side), np.float32)
        windows = Windows.facing(some.point + random.normal(0, 0.01, (count, 3)), REACH, random.normal(size=(count, 3)))
        return self.frames.pictures(some.frame, windows, side)[..., 0]

    def forest(self, pictures: Array, pixels: Array, targets: Array, trees: int, leaf: int) -> Stored:
        return grow(pictures, pixels, targets, trees, leaf, self.seed, self.workers)


def centred(joints: Array) -> Array:
    """Poses (N, 21, 3) as rows (N, 63), each about its own centre."""
    return (joints - joints.mean(axis=1, keepdims=True)).reshape(-1, 63)


def parts(points: Array, joints: Array) -> Array:
    """The nearest of `joints` (..., 21, 3) to each of `points` (..., 3), or 21 for none."""
    apart = lengths(joints - points[..., None, :])
    return np.where(apart.min(axis=-1) < _PART / REACH, apart.argmin(axis=-1), 21)


def clusters(rows: Array, count: int, random: np.random.Generator) -> Array:
    """K-means centres. Few rows give repeated ones."""
    centres = rows[random.integers(len(rows), size=count)].copy()
    for _ in range(10):
        members = nearest(rows, centres)
        for index in np.unique(members):
            centres[index] = rows[members == index].mean(axis=0)
    return centres


def nearest(rows: Array, centres: Array) -> Array:
    return ((centres**2).sum(axis=1) - 2 * rows @ centres.T).argmin(axis=1)
