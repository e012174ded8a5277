"""The training set that all the learned baselines share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from handspan.baselines.depth.crops import HALF_SIDE, DepthView
from handspan.baselines.depth.examples import Examples, Score, cut, negatives, turned_hands, upright_hands
from handspan.baselines.depth.files import Stored, read_stored, write_stored
from handspan.baselines.depth.forest_training import boost_forest, train_forest
from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.parallel import forked_map
from handspan.training.depth.labelled_frames import LabelledFrames, Locations, Report

# A pixel further than this many metres from every joint is background.
_PART_RADIUS = 0.03
# In hand sizes: a detection further than this from every hand's centre is false.
_FALSE_BEYOND = 0.55
# Hard negatives are the highest scoring of this many times as many.
_MINED_FROM = 4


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

    def shared(self, name: str, train: Callable[["TrainingSet"], Stored]) -> Stored:
        """A part of several methods, which is trained once and kept in the folder for the next."""
        if not (path := self.work / f"{name}.npz").exists():
            write_stored(path, name, train(self.reseeded()))
        return read_stored(path, name)

    def count(self, most: int) -> int:
        """How many crops to take: a few of each hand."""
        return min(most, 8 * len(self.close_ups.hands) + 100)

    def hands(self, kind: Callable[..., Examples], count: int) -> list[Examples]:
        """Positives for a detector. A third are from whole frames, whose hands may be small or cut by the border."""
        return [kind(self.close_ups, count - count // 3, self.random), kind(self.frames, count // 3, self.random)]

    def upright(self, count: int, side: int, random: np.random.Generator) -> tuple[Array, Array]:
        """The crops, in bytes, and local joints of hands as a detector finds them."""
        return cut([upright_hands(self.close_ups, count, random)], side)

    def negatives(self, locations: Locations, count: int, side: int, score: Score | None = None) -> Examples:
        """With a `score`, hard ones."""
        found = negatives(self.frames, locations, count * (_MINED_FROM if score else 1), self.random)
        return found.hardest(count, score, side)

    def upright_or_not(self, false: Locations, count: int, side: int, score: Score | None) -> tuple[Array, Array]:
        """The crops and joints of `count` upright hands, then of negatives: turned hands, and some of `false`.

        Distinct hands and false detections are few, so all are rescaled at random. With a `score`, negatives are hard.
        """
        random, hands = self.random, self.hands(upright_hands, count)
        turned = turned_hands(self.close_ups, count if score else count // 2, random).rescaled(random)
        others = negatives(self.frames, false, 3 * count if score else count, random).rescaled(random)
        hard = [turned.hardest(count // 3, score, side), others.hardest(count, score, side)]
        return cut([*(group.rescaled(random) for group in hands), *hard], side)

    def false_detections(self, detect: Callable[[DepthView], Array]) -> Locations:
        """Of the centres (N, 3) that `detect` gives in each whole frame, those that are on no hand."""
        depths, cameras = self.frames.arrays["depth"], self.frames.arrays["camera"].tolist()

        def in_frames(indices: Array) -> list[Array]:
            return [detect(DepthView(depths[index], Camera(*cameras[index]))) for index in indices]

        batches = np.array_split(np.arange(len(depths)), self.workers)
        found = [centres for batch in forked_map(in_frames, batches, self.workers) for centres in batch]
        locations = Locations(np.arange(len(found)).repeat(list(map(len, found))), np.concatenate(found))
        return locations[self.frames.nearest_hand(locations)[1] > _FALSE_BEYOND]

    def forest(self, images: Array, pixels: Array, targets: Array, trees: int, leaf: int) -> Stored:
        return train_forest(images, pixels, targets, trees, leaf, self._next_seed(), self.workers)

    def boosted(self, tables: Array, labels: Array, logits: Array, trees: int) -> Stored:
        return boost_forest(tables, labels, logits, trees, self._next_seed(), self.workers)

    def _next_seed(self) -> int:
        return int(self.random.integers(2**32))


def centred(joints: Array) -> Array:
    """Poses (N, 21, 3) as rows (N, 63), each about its own centre."""
    return (joints - joints.mean(axis=1, keepdims=True)).reshape(-1, 63)


def parts(points: Array, joints: Array) -> Array:
    """(N, P): the nearest of each crop's `joints` (N, 21, 3) to each of its `points` (N, P, 3), or 21 for none."""
    found = []
    for rows in np.array_split(np.arange(len(points)), 1 + points.size // 2**16):
        squares = (joints[rows] ** 2).sum(axis=2)[:, None] - 2 * points[rows] @ joints[rows].swapaxes(1, 2)
        nearest = squares.argmin(axis=2)
        apart = lengths(points[rows] - joints[rows[:, None], nearest])
        found.append(np.where(apart < _PART_RADIUS / HALF_SIDE, nearest, 21))
    return np.concatenate(found)


def clusters(rows: Array, count: int, random: np.random.Generator) -> Array:
    """K-means centres. Few rows give repeated ones."""
    centres = rows[random.integers(len(rows), size=count)].copy()
    for _ in range(10):
        members = nearest(rows, centres)
        for index in np.unique(members):
            centres[index] = rows[members == index].mean(axis=0)
    return centres


def nearest(rows: Array, centres: Array) -> Array:
    squares = (centres**2).sum(axis=1)
    batches = np.array_split(rows, 1 + len(rows) // 2**12)
    return np.concatenate([(squares - 2 * batch @ centres.T).argmin(axis=1) for batch in batches])
