"""Self-collision of a hand, tested between capsules around its bones."""

from itertools import combinations

import numpy as np

from handspan.core.arrays import Array

# Capsules as (from joint, to joint, radius in hand sizes), a little thinner than the skin, which is soft.
_DIGITS = [
    [(first + bone, first + bone + 1, radius) for bone, radius in enumerate(radii) if radius]
    for first, radii in zip(
        range(1, 21, 4),
        [(0, 0.05, 0.043), (0.043, 0.04, 0.035), (0.043, 0.04, 0.035), (0.04, 0.037, 0.033), (0.036, 0.033, 0.03)],
        strict=True,
    )
]
_PALM = [(0, knuckle, 0.055) for knuckle in (5, 9, 13, 17)]
_PAIRS = np.array(
    [
        *((a, b) for one, other in combinations(_DIGITS, 2) for a in one for b in other),
        *((digit[-1], bone) for digit in _DIGITS for bone in _PALM),
        *((digit[-1], (1, 2, 0.06)) for digit in _DIGITS[1:]),
    ]
)
_ENDS, _MIN_DISTANCES = _PAIRS[..., :2].astype(int), _PAIRS[..., 2].sum(axis=1)


def collides(joints: Array) -> Array:
    """Whether each pose (..., 21, 3), of a hand of size 1, intersects itself."""
    (a, b), (c, d) = np.moveaxis(joints[..., _ENDS, :].astype(np.float32), (-3, -2), (0, 1))
    one, other, gap = b - a, d - c, a - c
    uu, uv, vv, ug, vg = (
        np.einsum("...i,...i->...", *pair)
        for pair in ((one, one), (one, other), (other, other), (one, gap), (other, gap))
    )
    # The nearest points of two segments: those of their lines, clamped to one and then the other.
    s = np.clip((uv * vg - vv * ug) / np.maximum(uu * vv - uv**2, 1e-12), 0, 1)
    t = np.clip((uv * s + vg) / vv, 0, 1)
    s = np.clip((uv * t - ug) / uu, 0, 1)
    between = gap + s[..., None] * one - t[..., None] * other
    return (np.einsum("...i,...i->...", between, between) < _MIN_DISTANCES**2).any(axis=-1)
