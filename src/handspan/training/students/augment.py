"""Corruptions of a training crop. The student sees them, and must give the clean crop's features all the same."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from handspan.core.arrays import Array, lengths
from handspan.core.skeleton import CONNECTIONS

# The share of crops that get each corruption.
_RECOLOURED, _NOISY, _COVERED = 0.2, 0.1, 0.04


class MotionBlur(NamedTuple):
    share: float
    longest: float
    """In pixels of the crop."""


def bone_distances(joints: Array, cells: int) -> Array:
    """(..., cells, cells): from each cell to the nearest bone. It and `joints` (..., 21, 2) are in crop sides."""
    points = (joints[..., 0] + 1j * joints[..., 1]).astype(np.complex64)
    starts, ends = (points[..., list(column), None, None] for column in zip(*CONNECTIONS, strict=True))
    along = (np.arange(cells, dtype=np.float32) + 0.5) / cells
    offsets, bones = along + 1j * along[:, None] - starts, ends - starts + 1e-6
    return np.asarray(np.abs(offsets - (offsets / bones).real.clip(0, 1) * bones).min(axis=-3))


def corrupted(crop: Array, distances: Array, blur: MotionBlur, random: np.random.Generator) -> Array:
    """`crop` is in [0, 1], and `distances` are its `bone_distances`, on a grid that divides it."""
    if random.random() < _RECOLOURED:
        crop = _recoloured(crop, distances, random)
    if random.random() < blur.share:
        step = np.exp(1j * random.uniform(0, np.pi)) * random.uniform(2, blur.longest)
        shifts = [(round(shift.real), round(shift.imag)) for shift in np.linspace(-0.5, 0.5, 9) * step]
        crop = np.mean([np.roll(crop, shift, (0, 1)) for shift in shifts], axis=0)
    if random.random() < _NOISY:
        crop = crop + random.uniform(0.01, 0.08) * random.standard_normal(crop.shape, np.float32)
    if random.random() < _COVERED:
        (top, left), (height, width) = random.integers(len(crop), size=2), random.integers(8, len(crop) // 3, size=2)
        crop = crop.copy()
        crop[top : top + height, left : left + width] = random.random(3)
    return crop.clip(0, 1)


def _recoloured(crop: Array, distances: Array, random: np.random.Generator) -> Array:
    """As by coloured light or, where it is near the bones and coloured like them, by a glove."""
    if random.random() < 0.4:
        other = crop[..., random.permutation(3)]
    else:
        other = crop.mean(axis=2, keepdims=True) * np.exp(random.normal(0, 0.35, 3)).astype(np.float32)
    factor = len(crop) // len(distances)
    distances = ndimage.uniform_filter(distances.repeat(factor, 0).repeat(factor, 1), factor)
    if random.random() < 0.4 or not (on_bones := distances < 0.03).any():
        return other
    chroma = crop / (crop.sum(axis=2, keepdims=True) + 0.05)
    unlike = lengths(chroma - np.median(chroma[on_bones], axis=0)) / 0.06
    mask = ((0.13 - distances) / 0.03).clip(0, 1) * (2 - unlike).clip(0, 1)
    return np.asarray(crop + mask[..., None] * (other - crop))
