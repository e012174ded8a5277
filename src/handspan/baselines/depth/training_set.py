"""The training set that all the learned baselines share."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from handspan.baselines.depth.crops import HALF_SIDE, DepthView
from handspan.baselines.depth.forest import train_forest
from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.depth.windows import Windows
from handspan.training.depth.labelled_frames import LabelledFrames, Locations, Report, hand_directions

Stored = dict[str, Any]
"""A trained method: arrays, and dictionaries like this one."""
# A pixel further than this many metres from every joint is background.
_PART_RADIUS = 0.03
# Metres: the detector's typical error in the hand's centre.
_DETECTOR_JITTER = 0.01


@dataclass(frozen=True, eq=False)
class TrainingSet:
    frames: LabelledFrames
    close_ups: LabelledFrames
    steps: int
    seed: int
    workers: int
    work: Path
    """A folder for checkpoints."""
    report: Report

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def reseeded(self) -> "TrainingSet":
        """With its random generator reset, so that a method does not depend on what was trained before it."""
        return replace(self)

    def count(self, most: int) -> int:
        """How many crops to take: a few of each hand."""
        return min(most, 4 * len(self.close_ups.hands) + 100)

    def view(self, index: int) -> DepthView:
        return DepthView(self.frames.arrays["depth"][index], Camera(*self.frames.arrays["camera"][index].tolist()))

    def hands(
        self, count: int, side: int, jitter: float, upright: bool, random: np.random.Generator, whole: bool = False
    ) -> tuple[Array, Array]:
        """Crops about `jitter` metres off a right hand, and its local joints. In `upright` ones it points roughly up.

        `whole` takes them from whole frames. A close-up's border is a cue that a detector must not learn.
        """
        examples = self.frames if whole else self.close_ups
        chosen = examples.sample_hands(random, count)
        joints, centres = examples.arrays["joints"][chosen], examples.centres[chosen]
        up = hand_directions(joints) * upright + random.normal(0, 0.25, (count, 3))
        windows = Windows.facing(
            centres + random.normal(0, jitter, (count, 3)), HALF_SIDE, up, examples.arrays["left"][chosen]
        )
        return examples.images(chosen[0], windows, side)[..., 0], windows.to_local(joints).astype(np.float32)

    def upright(self, count: int, side: int, random: np.random.Generator) -> tuple[Array, Array]:
        """Hands as the detector crops them."""
        return self.hands(count, side, _DETECTOR_JITTER, True, random)

    def negative_crops(self, locations: Locations, count: int, side: int, random: np.random.Generator) -> Array:
        """Negative crops at some of `locations`; empty ones if the frames show nothing but hands."""
        if not len(chosen := locations.sample(random, count)):
            return np.zeros((count, side, side), np.float32)
        windows = Windows.facing(
            chosen.point + random.normal(0, 0.01, (count, 3)), HALF_SIDE, random.normal(size=(count, 3))
        )
        return self.frames.images(chosen.frame, windows, side)[..., 0]

    def forest(self, images: Array, pixels: Array, targets: Array, trees: int, leaf: int) -> Stored:
        return train_forest(images, pixels, targets, trees, leaf, self.seed, self.workers)


def centred(joints: Array) -> Array:
    """Poses (N, 21, 3) as rows (N, 63), each about its own centre."""
    return (joints - joints.mean(axis=1, keepdims=True)).reshape(-1, 63)


def parts(points: Array, joints: Array) -> Array:
    """The nearest of `joints` (..., 21, 3) to each of `points` (..., 3), or 21 for none."""
    distances = lengths(joints - points[..., None, :])
    return np.where(distances.min(axis=-1) < _PART_RADIUS / HALF_SIDE, distances.argmin(axis=-1), 21)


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
