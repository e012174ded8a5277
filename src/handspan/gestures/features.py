"""What the gesture network sees of a hand; the same code feeds training and live use.

A pose is (21, 3): x, y and relative depth, as `in_view` gives them, and NaN where there is no hand.
"""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from handspan.core.arrays import Array, lengths
from handspan.core.skeleton import BONES, PALM, THUMB_TIP, TIPS, WRIST

STEPS_PER_SECOND = 15

_SPANS = [
    *BONES,
    *((WRIST, tip) for tip in TIPS),
    *((THUMB_TIP, tip) for tip in TIPS[1:]),
    *pairwise(TIPS[1:]),
]
_FROM, _TO = np.array(_SPANS).T
_BENDS = np.array([bone for bone in range(20) if bone % 4])
_SHAPE_SIZE = 63 + len(_BENDS) + len(_SPANS) - len(BONES)
POSTURE_SIZE = _SHAPE_SIZE + 60
FEATURE_SIZE = POSTURE_SIZE + _SHAPE_SIZE + 7
USUAL_PALM = 0.17


def in_view(pixels: NDArray[np.float32], size: tuple[int, int]) -> NDArray[np.float32]:
    """Joints (..., 3) in pixels of a frame of `size`, measured from its centre in heights of a 4:3 frame like it."""
    return (pixels - np.array([size[0] / 2, size[1] / 2, 0], np.float32)) / np.float32(0.6 * math.hypot(*size))


def palm_size(poses: Array) -> Array:
    """The mean distance from the wrist to the knuckles: (..., 21, 3) to (...)."""
    return lengths(poses[..., PALM[1:], :] - poses[..., :1, :]).mean(axis=-1)


def seen(poses: Array) -> Array:
    """Those of `poses` (T, 21, 3) that show a hand."""
    return poses[np.isfinite(poses[:, 0, 0])]


def describe(poses: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each pose's shape and bone directions, then its palm's x, y and size: (N, 21, 3) to (N, D)."""
    joints = np.ascontiguousarray(poses.transpose(2, 1, 0))
    centre = joints[:, PALM].mean(axis=1, keepdims=True)
    joints = joints - centre
    size = 2 * np.sqrt(np.square(joints[:, PALM]).sum(axis=0).mean(axis=0)) + 1e-9
    joints /= size
    spans = joints[:, _TO] - joints[:, _FROM]
    lengths = np.sqrt(np.square(spans).sum(axis=0)) + 1e-6
    directions = spans[:, :20] / lengths[:20]
    bends = (directions[:, _BENDS] * directions[:, _BENDS - 1]).sum(axis=0)
    parts = [joints.reshape(63, -1), bends - 0.7, 2 * lengths[20:] - 2, directions.reshape(60, -1)]
    return np.ascontiguousarray(np.concatenate([*parts, centre[:2, 0], size[None]]).T)


def features(now: NDArray[np.float32], before: NDArray[np.float32]) -> NDArray[np.float32]:
    """The network's input, from descriptions (..., D) of this step and of the last step with a hand."""
    size = (now[..., -1:] + before[..., -1:]) / 2
    change = np.concatenate(
        [
            2 * (now[..., :_SHAPE_SIZE] - before[..., :_SHAPE_SIZE]),
            4 * (now[..., -3:] - before[..., -3:]) / size,
        ],
        axis=-1,
    )
    # Tracking glitches are huge jumps; squashing keeps them from drowning real movement.
    change *= 3 / (1 + np.abs(change))
    present = np.isfinite(now[..., -1:]).astype(np.float32)
    # Clipped, so that an unusual view looks like the edge of the usual ones.
    place = np.clip(np.concatenate([3 * now[..., -3:-1], 2 * np.log(now[..., -1:] / USUAL_PALM)], axis=-1), -2, 2)
    result = np.concatenate([now[..., :POSTURE_SIZE], change, place, present], axis=-1)
    result[np.isnan(result)] = 0
    return result


def sequence_features(poses: NDArray[np.float32]) -> NDArray[np.float32]:
    """`features` for whole sequences at once: (B, T, 21, 3) to (B, T, FEATURE_SIZE)."""
    count, steps = poses.shape[:2]
    now = describe(poses.reshape(-1, 21, 3)).reshape(count, steps, -1)
    last_seen = np.maximum.accumulate(np.where(np.isfinite(now[..., -1]), np.arange(steps), 0), axis=1)
    before = now[np.arange(count)[:, None], np.roll(last_seen, 1, axis=1)]
    before[:, 0] = np.nan
    return features(now, before)
