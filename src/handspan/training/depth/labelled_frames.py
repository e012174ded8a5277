"""Labelled depth frames in memory, and the locations in them at which training windows are cut."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array, lengths, unit
from handspan.core.errors import HandspanError
from handspan.depth.windows import Windows, candidate_points
from handspan.model.anatomy import DEFAULT_HAND_SIZE
from handspan.synth.shard_files import number_and_frames, read_shard

_MIN_VISIBLE = 6
# In hand sizes from a hand's centre: a location is a positive within the first, and a negative beyond the second.
POSITIVE_RADIUS, NEGATIVE_RADIUS = 0.45, 0.85
# For the baselines' detectors: a location is a negative beyond the first, and may be on the arm within the second.
_BASELINE_NEGATIVE_RADIUS, _ARM_RADIUS = 0.7, 2.4
Report = Callable[[str, int, int, float], None]
"""Takes a network's name, its steps in all and done, and its recent loss."""


@dataclass(frozen=True, eq=False)
class Locations:
    """Points (N, 3), each with the index (N,) of its frame."""

    frame: Array
    point: Array

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Array | slice) -> "Locations":
        return Locations(self.frame[rows], self.point[rows])

    def sample(self, random: np.random.Generator, count: int) -> "Locations":
        return self[random.integers(len(self), size=count)] if len(self) else self


class LabelledFrames:
    """Frames of one size, with the arrays that `synth` writes."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays
        self.centres = arrays["joints"].mean(axis=2)
        self.usable = arrays["visible"].sum(axis=2) >= _MIN_VISIBLE

    @classmethod
    def read(cls, shards: Sequence[Path]) -> "LabelledFrames":
        """Filled in place, since joining them would need twice the memory."""
        arrays: dict[str, Array] = {}
        total, start = sum(number_and_frames(shard)[1] for shard in shards), 0
        for shard in shards:
            stored = {name: part for name, part in read_shard(shard).items() if name != "version"}
            arrays = arrays or {name: np.empty((total, *part.shape[1:]), part.dtype) for name, part in stored.items()}
            for name, part in stored.items():
                arrays[name][start : start + len(part)] = part
            start += len(part)
        return cls(arrays)

    @cached_property
    def hands(self) -> Array:
        """(H, 2): the frame and the slot of each hand that has enough visible joints."""
        return np.argwhere(self.usable)

    @cached_property
    def locations(self) -> Locations:
        found = [
            candidate_points(*pair).astype(np.float32)
            for pair in zip(self.arrays["depth"], self.arrays["camera"], strict=True)
        ]
        return Locations(np.arange(len(found), dtype=np.int32).repeat(list(map(len, found))), np.concatenate(found))

    @cached_property
    def arm_weighted_negatives(self) -> Locations:
        """Negative locations. Those on arms are few and the hardest, so they are oversampled."""
        distances = self.nearest_hand(self.locations)[1]
        repeats = np.where(distances < _ARM_RADIUS, 12, 1) * (distances > _BASELINE_NEGATIVE_RADIUS)
        return self.locations[np.repeat(np.arange(len(distances)), repeats)]

    def sample_hands(self, random: np.random.Generator, count: int) -> tuple[Array, ...]:
        """The frames and slots of `count` random hands, to index `arrays` with."""
        if not len(self.hands):
            raise HandspanError("frames: none shows enough of a hand; use more with --frames")
        return tuple(random.choice(self.hands, count).T)

    def nearest_hand(self, locations: Locations) -> tuple[Array, Array]:
        """Each location's nearest hand: its slot, and its distance in hand sizes, infinite if there is none."""
        distances = (
            lengths(self.centres[locations.frame] - locations.point[:, None]) / self.arrays["size"][locations.frame]
        )
        distances = np.nan_to_num(distances, nan=np.inf)
        return distances.argmin(axis=1), distances.min(axis=1)

    def images(self, frames: Array, windows: Windows, side: int) -> Array:
        return windows.images(self.arrays["depth"], self.arrays["camera"], frames, side)


def hand_directions(joints: Array) -> Array:
    """(N, 3): each hand's direction, from its wrist to its middle knuckle."""
    return unit(joints[:, 9] - joints[:, 0])


def augmented_windows(points: Array, half_side: Array | float, random: np.random.Generator) -> Windows:
    """Windows of about that half side, in default hand sizes, randomly rotated and mirrored. Most are near upright."""
    count = len(points)
    up = unit(random.normal(size=(count, 3)) * (1, 1, 0) + np.outer(random.random(count) < 0.6, (0, -6, 0)))
    half_side = DEFAULT_HAND_SIZE * half_side * np.exp(random.normal(0, 0.04, count))
    return Windows.facing(points.astype(float), half_side, up, random.random(count) < 0.5)
