"""Other hands, cameras and trackers, simulated on batches of poses (B, T, 21, 3).

The variations are far larger than life: with only 37 people to learn from, milder ones let the network
recognise the person instead of the movement.
"""

import numpy as np
from numpy.typing import NDArray

from handspan.core.skeleton import BONES
from handspan.gestures.features import POSTURE_SIZE, STEPS_PER_SECOND, sequence_features

Floats = NDArray[np.float32]

_PARENTS = [parent for parent, _ in BONES]
# Row j marks the bones between the wrist and joint j.
_CHAINS = np.zeros((21, 20), np.float32)
for _bone, (_parent, _child) in enumerate(BONES):
    _CHAINS[_child] = _CHAINS[_parent]
    _CHAINS[_child, _bone] = 1
# Radians. Roll is the least, since it turns one throw into another.
_TURNS = np.array([[0, 0.3, 0.56], [0, 0, 0.52], [0, 0, 0]], np.float32)
_SLOW_STEPS = 6


def varied_features(poses: Floats, random: np.random.Generator) -> Floats:
    """The network's input for a varied copy of `poses` that shows the same gestures."""
    varied = _other_view(_other_hand(_other_vigour(poses, random), random), poses[:, :, :1], random)
    for sequence in varied:
        _lose_frames(sequence, random)
        _misread(sequence, random)
    return _other_posture(sequence_features(varied), random)


def _normal(random: np.random.Generator, deviation: float | Floats, *shape: int) -> Floats:
    return np.asarray(deviation, np.float32) * random.standard_normal(shape, np.float32)


def _mean_where_seen(values: Floats, seen: Floats, weights: Floats) -> Floats:
    """Weighted means (B, N, D) over the steps of `values` (B, T, D) that are `seen` (B, T, 1)."""
    return np.divide(weights @ np.nan_to_num(values), weights @ seen + 1e-6)


def _other_vigour(poses: Floats, random: np.random.Generator) -> Floats:
    """Joints relative to the wrist, with their quick movements larger or smaller."""
    count, steps = poses.shape[:2]
    local = (poses - poses[:, :, :1]).reshape(count, steps, -1)
    apart = np.subtract.outer(np.arange(steps), np.arange(steps)) / _SLOW_STEPS
    nearness = np.exp(-np.minimum(apart**2 / 2, 30)).astype(np.float32)
    slow = _mean_where_seen(local, np.isfinite(local[..., :1]).astype(np.float32), nearness)
    vigour = np.exp(_normal(random, 0.25, count, 1, 1)).clip(0.55, 1.35)
    return (slow + vigour * (local - slow)).reshape(poses.shape)


def _other_hand(local: Floats, random: np.random.Generator) -> Floats:
    count, steps = local.shape[:2]
    bones = local[:, :, 1:] - local[:, :, _PARENTS]
    size = np.linalg.norm(bones[:, :, 4:5], axis=-1, keepdims=True)
    lengths = np.exp(_normal(random, 0.15, count, 1, 20, 1) + _normal(random, 0.15, count, 1, 1, 1))
    jitter = _normal(random, 0.03, count, steps, 21, 3) * random.random((count, 1, 1, 1), np.float32)
    return _CHAINS @ (bones * lengths + size * _normal(random, 0.04, count, 1, 20, 3)) + size * jitter


def _other_view(local: Floats, wrist: Floats, random: np.random.Generator) -> Floats:
    count, steps = local.shape[:2]
    seen = np.isfinite(wrist[..., 0]).astype(np.float32)
    middle = _mean_where_seen(wrist[:, :, 0], seen, np.ones((1, steps), np.float32))[:, None]
    travel = (wrist - middle) * np.exp(_normal(random, 0.5, count, 1, 1, 1))
    twist = _normal(random, 0.5, count, 3, 3) * _TURNS
    twist = twist - twist.transpose(0, 2, 1)
    rotation = np.linalg.solve(np.eye(3, dtype=np.float32) + twist, np.eye(3, dtype=np.float32) - twist)
    stretch = _normal(random, np.array([0.18, 0.18, 0.39], np.float32), count, 1, 3) + _normal(random, 0.3, count, 1, 1)
    turned = (local + travel).reshape(count, -1, 3) @ (rotation * np.exp(stretch))
    return turned.reshape(local.shape) + middle + _normal(random, 0.13, count, 1, 1, 3)


def _lose_frames(poses: Floats, random: np.random.Generator) -> None:
    """A slow camera or a tracker that loses the hand, in place."""
    steps = len(poses)
    if random.random() < 0.15:
        frames = np.arange(0, steps + 2, STEPS_PER_SECOND / random.uniform(9, 14))
        place = np.interp(np.arange(steps), frames, np.arange(len(frames)))
        shot = poses[np.minimum(np.rint(frames).astype(int), steps - 1)]
        low = np.minimum(place.astype(int), len(frames) - 2)
        poses[:] = shot[low] + (place - low)[:, None, None] * (shot[low + 1] - shot[low])
    gaps = random.choice([0, 1 + steps // 20, 1 + steps // 8], p=[0.4, 0.45, 0.15])
    for start in random.integers(steps, size=random.integers(gaps + 1)):
        poses[start : start + random.geometric(0.42)] = np.nan


def _misread(poses: Floats, random: np.random.Generator) -> None:
    """A tracker that briefly takes a finger or the whole hand for how it was at another time, in place."""
    for _ in range(random.poisson(3 if random.random() < 0.85 else 9)):
        start, other = random.integers(len(poses)), poses[random.integers(len(poses))].copy()
        wrong = poses[start : start + random.geometric(0.5)]
        if random.random() < 0.3:
            wrong[:] = other if random.random() < 0.6 else other - other[:1] + wrong[:, :1]
        else:
            base = 1 + 4 * random.integers(5)
            wrong[:, base + 1 : base + 4] = wrong[:, base : base + 1] + other[base + 1 : base + 4] - other[base]
        wrong[np.isnan(wrong).any(axis=(1, 2))] = np.nan


def _other_posture(features: Floats, random: np.random.Generator) -> Floats:
    """Shifts how each hand is held, by noise and by the difference between two other hands, but not how it moves."""
    count, steps = features.shape[:2]
    posture, seen = features[..., :POSTURE_SIZE], features[..., -1:]
    usual = _mean_where_seen(posture, seen, np.ones((1, steps), np.float32))
    shift = (random.permutation(usual) - random.permutation(usual)) * random.random((count, 1, 1), np.float32) / 2
    posture += seen * (shift + _normal(random, 0.3, count, 1, POSTURE_SIZE) * (random.random((count, 1, 1)) < 0.25))
    return features
