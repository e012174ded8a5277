"""Aligning one set of points to another."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]
_NORM_FLOOR = 1e-8


@dataclass(frozen=True, eq=False)
class Similarity:
    """`points @ linear + offset`, with `linear` (..., 3, 3) a scaled rotation or reflection."""

    linear: Points
    offset: Points

    def __call__(self, points: Points) -> Points:
        return points @ self.linear + self.offset

    @property
    def reflects(self) -> NDArray[np.bool_]:
        return np.linalg.det(self.linear) < 0


def procrustes(moving: Points, fixed: Points) -> Similarity:
    """What brings `moving` (..., N, 3) nearest to `fixed`, as FreiHAND computes it: reflections are allowed."""
    mean = np.full((1, moving.shape[-2]), 1 / moving.shape[-2])
    centres = mean @ moving, mean @ fixed
    source, target = moving - centres[0], fixed - centres[1]
    # The target's norm, which the protocol divides by and restores, cancels.
    norm = np.sqrt(np.einsum("...ij,...ij->...", source, source)) + _NORM_FLOOR
    left, singular, right = np.linalg.svd(source.swapaxes(-1, -2) @ target)
    linear = left @ right * (singular.sum(axis=-1) / norm**2)[..., None, None]
    return Similarity(linear, centres[1] - centres[0] @ linear)
