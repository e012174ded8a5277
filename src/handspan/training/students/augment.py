"""Corruptions of a training crop. The student sees them, and must give the clean crop's features all the same."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from handspan.core.arrays import Array, lengths

# The share of crops that get each corruption.
_RECOLOURED, _NOISY, _COVERED = 0.2, 0.1, 0.04


class MotionBlur(NamedTuple):
    share: float
    longest: float
    """In pixels of the crop."""


def hand_mask(image: Array, distances: Array) -> Array:
    """From 0 to 1: what is near the bones and coloured like them. The arguments are as for `corrupted`."""
    factor = len(image) // len(distances)
    distances = ndimage.uniform_filter(distances.repeat(factor, 0).repeat(factor, 1), factor)
    if not (on_bones := distances < 0.03).any():
        return np.zeros_like(distances)
    chroma = image / (image.sum(axis=2, keepdims=True) + 0.05)
    unlike = lengths(chroma - np.median(chroma[on_bones], axis=0)) / 0.06
    return np.asarray(((0.13 - distances) / 0.03).clip(0, 1) * (2 - unlike).clip(0, 1))


def corrupted(crop: Array, distances: Array, blur: MotionBlur, random: np.random.Generator) -> Array:
    """`crop` is in [0, 1], and `distances` are its `bone_distances`, on a grid that divides it."""
    if random.random() < _RECOLOURED:
        other = recoloured(crop, random)
        # As by coloured light, or by a glove.
        crop = other if random.random() < 0.4 else crop + hand_mask(crop, distances)[..., None] * (other - crop)
    crop = degraded(crop, blur, random)
    if random.random() < _COVERED:
        (top, left), (height, width) = random.integers(len(crop), size=2), random.integers(8, len(crop) // 3, size=2)
        crop[top : top + height, left : left + width] = random.random(3)
    return crop


def degraded(image: Array, blur: MotionBlur, random: np.random.Generator) -> Array:
    """Perhaps blurred, and perhaps as noisy as a dark image that has been brightened."""
    if random.random() < blur.share:
        step = np.exp(1j * random.uniform(0, np.pi)) * random.uniform(2, blur.longest)
        shifts = [(round(shift.real), round(shift.imag)) for shift in np.linspace(-0.5, 0.5, 9) * step]
        image = np.mean([np.roll(image, shift, (0, 1)) for shift in shifts], axis=0)
    if random.random() < _NOISY:
        image = image + random.uniform(0.01, 0.08) * random.standard_normal(image.shape, np.float32)
    return image.clip(0, 1)


def recoloured(image: Array, random: np.random.Generator) -> Array:
    if random.random() < 0.4:
        return image[..., random.permutation(3)]
    return np.asarray(_grey(image) * np.exp(random.normal(0, 0.35, 3)).astype(np.float32))


def gloved(image: Array, mask: Array, random: np.random.Generator) -> Array:
    """The hands of `hand_mask` in any colour, with their shading but without their nails and creases."""
    shading = ndimage.uniform_filter(_grey(image)[..., 0], random.integers(1, 5))
    shading = (shading / (np.vdot(shading, mask) / (mask.sum() + 1e-6) + 0.02)) ** random.uniform(0.4, 1.1)
    shading += 0.1 * random.random() ** 2 * random.standard_normal(shading.shape, np.float32)
    colour = random.uniform(0.1, 1, 3)
    colour = (colour.max() + random.uniform(0, 1.2) * (colour - colour.max())).astype(np.float32)
    cover = np.minimum(1.5 * ndimage.uniform_filter(mask, 3), 1)[..., None]
    return np.asarray(image + cover * (shading[..., None] * colour - image))


def relit(random: np.random.Generator) -> Array:
    """Tone curves (3, 256) for other lighting and skin tones, which the teacher sees too."""
    gamma, gain = np.exp(random.normal(0.05, (0.25, 0.1))[:, None, None] + random.normal(0, 0.04, (2, 3, 1)))
    return np.asarray(240 * gain * np.linspace(0, 1, 256) ** gamma)


def _grey(image: Array) -> Array:
    return np.asarray(image @ np.full((3, 1), 1 / 3, np.float32))
