"""Random poses."""

from functools import cache
from pathlib import Path

import numpy as np

from handspan.core.arrays import read_arrays
from handspan.core.rotations import Array
from handspan.model.anatomy import HAND_ANGLES, HIGHEST, LOWEST

BANK = Path(__file__).parents[1] / "weights" / "poses.npz"


@cache
def _bank() -> Array:
    return np.radians(read_arrays(BANK)["degrees"].astype(float))


def natural_angles(random: np.random.Generator, count: int) -> Array:
    """(count, A): poses that people make, or pass through between two of them."""
    first, second = random.choice(_bank(), (2, count))
    onward = random.uniform(-1.5, 0.5, (count, 1)).clip(0)
    angles = first + onward * (second - first) + random.normal(0, 0.02, first.shape) * (HIGHEST - LOWEST)
    angles[:, len(HAND_ANGLES) :] = random.normal((-0.15, -0.05), (0.4, 0.2), (count, 2))
    return np.clip(angles, LOWEST, HIGHEST)
