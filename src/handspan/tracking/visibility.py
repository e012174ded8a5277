"""Which joints the camera saw, and which are guesses. A hand is taken as capsules around its bones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.hand import Hand
from handspan.core.skeleton import BONES

_STARTS, _ENDS = np.array([*BONES, (2, 5)]).T
# In palm lengths.
_RADII = np.where((_STARTS <= 1) | (_ENDS == 5), 0.17, 0.1)
_OCCLUSION_MARGIN, _SOFTNESS = 0.15, 0.08
_ELSEWHERE = (np.arange(21)[:, None] != _STARTS) & (np.arange(21)[:, None] != _ENDS)
# What is left of a joint's visibility where another hand overlaps it, and may or may not be in front.
_BEHIND, _IN_FRONT = 0.2, 0.7


def with_visibility(hands: Sequence[Hand], size: tuple[int, int]) -> list[Hand]:
    """One image's hands, most confident first. Where two overlap, the more confident is taken to be in front."""
    points = [hand.points for hand in hands]
    results = []
    for index, (hand, own) in enumerate(zip(hands, points, strict=True)):
        if hand.carried:
            results.append(hand)
            continue
        palm = palm_length(own)
        inside = np.minimum(own[:, :2], size - own[:, :2]).min(axis=1) / palm
        cover, depth = _cover(own, own, palm)
        hidden = (cover * _ramp((own[:, 2:] - depth) / palm - _OCCLUSION_MARGIN) * _ELSEWHERE).max(axis=1)
        visibility = _ramp(inside - _SOFTNESS) * (1 - 0.9 * hidden) * (1 if hand.score is None else hand.score)
        for rank, other in enumerate(points):
            if rank != index and lengths(other[9, :2] - own[9, :2]) < 3 * palm:
                remaining = _BEHIND if rank < index else _IN_FRONT
                visibility *= 1 - (1 - remaining) * _cover(own, other, palm_length(other))[0].max(axis=1)
        results.append(replace(hand, visibility=visibility.astype(np.float32)))
    return results


def palm_length(points: Array) -> float:
    """In pixels, from landmarks (21, 3), however the hand is foreshortened."""
    along, across = lengths(points[[9, 5]] - points[[0, 17]]).tolist()
    return max(along, 1.4 * across, 1)


def _cover(joints: Array, hand: Array, palm: float) -> tuple[Array, Array]:
    """How far each of `hand`'s capsules covers each joint, and its depth there: both (joints, capsules)."""
    bones, offsets = hand[_ENDS] - hand[_STARTS], joints[:, None, :2] - hand[_STARTS, :2]
    along = ((offsets * bones[:, :2]).sum(axis=2) / ((bones[:, :2] ** 2).sum(axis=1) + 1e-6)).clip(0, 1)
    apart = lengths(offsets - along[..., None] * bones[:, :2])
    return _ramp(_RADII - apart / palm), hand[_STARTS, 2] + along * bones[:, 2]


def _ramp(excess: Array) -> Array:
    return (0.5 + excess / (2 * _SOFTNESS)).clip(0, 1)
