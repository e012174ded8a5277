"""Labelled depth frames in memory, and the windows that the networks learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array, lengths, unit
from handspan.core.errors import HandspanError
from handspan.depth.windows import Windows, places_to_look
from handspan.model.anatomy import DEFAULT_HAND_SIZE
from handspan.synth.shard_files import number_and_frames, read_shard

_MIN_VISIBLE = 6
# In hand sizes from a hand's centre: a place is on the hand, or clear of it.
ON_HAND, CLEAR = 0.45, 0.85
# The same for the baselines' detectors: a place is off the hand, and perhaps on its arm.
_OFF_HAND, _ARM = 0.7, 2.4
Report = Callable[[str, int, int, float], None]
"""Takes a network's name, its steps in all and done, and its recent loss."""


@dataclass(frozen=True, eq=False)
class Places:
    """Points in some frames."""

    frame: Array
    point: Array

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Array | slice) -> "Places":
        return Places(self.frame[rows], self.point[rows])

    def some(self, random: np.random.Generator, count: int) -> "Places":
        return self[random.integers(len(self), size=count)] if len(self) else self


class Examples:
    """Frames of one size, with the arrays that `synth` writes."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays
        self.centres = arrays["joints"].mean(axis=2)
        self.usable = arrays["visible"].sum(axis=2) >= _MIN_VISIBLE

    @classmethod
    def read(cls, shards: Sequence[Path]) -> "Examples":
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
        """(H, 2): the frame and the slot of each hand that shows."""
        return np.argwhere(self.usable)

    @cached_property
    def places(self) -> Places:
        found = [
            places_to_look(*pair).astype(np.float32)
            for pair in zip(self.arrays["depth"], self.arrays["camera"], strict=True)
        ]
        return Places(np.arange(len(found), dtype=np.int32).repeat(list(map(len, found))), np.concatenate(found))

    @cached_property
    def off_hands(self) -> Places:
        """Places off every hand. Arms are few among them and the most like hands, so they are repeated."""
        apart = self.nearest_hand(self.places)[1]
        return self.places[np.repeat(np.arange(len(apart)), np.where(apart < _ARM, 12, 1) * (apart > _OFF_HAND))]

    def some_hands(self, random: np.random.Generator, count: int) -> tuple[Array, ...]:
        """Their frames and their slots, to index `arrays` with."""
        if not len(self.hands):
            raise HandspanError("frames: none shows enough of a hand; use more with --frames")
        return tuple(random.choice(self.hands, count).T)

    def nearest_hand(self, places: Places) -> tuple[Array, Array]:
        """Each place's nearest hand: its slot, and its distance in hand sizes, which is infinite if there is none."""
        apart = lengths(self.centres[places.frame] - places.point[:, None]) / self.arrays["size"][places.frame]
        apart = np.nan_to_num(apart, nan=np.inf)
        return apart.argmin(axis=1), apart.min(axis=1)

    def pictures(self, frames: Array, windows: Windows, side: int) -> Array:
        return windows.pictures(self.arrays["depth"], self.arrays["camera"], frames, side)


def headings(joints: Array) -> Array:
    """(N, 3): the way that each hand points, from its wrist to its middle knuckle."""
    return unit(joints[:, 9] - joints[:, 0])


def any_way_up(points: Array, reach: Array | float, random: np.random.Generator) -> Windows:
    """Windows of about that reach in usual hand sizes, mirrored half the time. Most are nearly upright."""
    count = len(points)
    up = unit(random.normal(size=(count, 3)) * (1, 1, 0) + np.outer(random.random(count) < 0.6, (0, -6, 0)))
    reach = DEFAULT_HAND_SIZE * reach * np.exp(random.normal(0, 0.04, count))
    return Windows.facing(points.astype(float), reach, up, random.random(count) < 0.5)
