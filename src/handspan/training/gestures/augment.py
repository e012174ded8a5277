"""Other hands, cameras and trackers, simulated on batches of poses (B, T, 21, 3)."""

import numpy as np
from numpy.typing import NDArray

from handspan.core.skeleton import BONES
from handspan.gestures.features import STEPS_PER_SECOND

_PARENTS = [parent for parent, _ in BONES]
# Row j marks the bones between the wrist and joint j.
_CHAINS = np.zeros((21, 20), np.float32)
for _bone, (_parent, _child) in enumerate(BONES):
    _CHAINS[_child] = _CHAINS[_parent]
    _CHAINS[_child, _bone] = 1


def augment(poses: NDArray[np.float32], random: np.random.Generator, strength: float = 1) -> NDArray[np.float32]:
    """A varied copy of `poses` that shows the same gestures."""
    count, steps = poses.shape[:2]

    def normal(deviation: float, *shape: int) -> NDArray[np.float32]:
        return np.float32(deviation * strength) * random.standard_normal((count, *shape), np.float32)

    wrist = poses[:, :, :1]
    bones = poses[:, :, 1:] - poses[:, :, _PARENTS]
    size = np.sqrt(np.square(bones[:, :, 4:5]).sum(axis=-1, keepdims=True))
    bones = bones * np.exp(normal(0.06, 1, 20, 1) + normal(0.06, 1, 1, 1)) + size * normal(0.015, 1, 20, 3)
    local = _CHAINS @ bones
    local += size * normal(0.012, steps, 21, 3) * random.random((count, 1, 1, 1), np.float32)

    twist = normal(1, 3, 3) * np.array([[0, 0.16, 0.22], [0, 0, 0.2], [0, 0, 0]], np.float32)
    twist -= twist.transpose(0, 2, 1)
    rotation = np.linalg.solve(np.eye(3, dtype=np.float32) + twist / 2, np.eye(3, dtype=np.float32) - twist / 2)
    view = rotation * np.exp(normal(1, 1, 3) * np.array([0.07, 0.07, 0.15], np.float32))
    middle = np.nan_to_num(wrist).sum(axis=1, keepdims=True) / (np.isfinite(wrist).sum(axis=1, keepdims=True) + 1e-6)
    travel = (wrist - middle.astype(np.float32)) * np.exp(normal(0.2, 1, 1, 1))
    varied = ((local + travel).reshape(count, -1, 3) @ view).reshape(poses.shape)
    varied *= np.exp(normal(0.12, 1, 1, 1))
    varied += middle + normal(0.05, 1, 1, 3)
    for sequence in varied:
        _lose_frames(sequence, random)
    return varied


def _lose_frames(poses: NDArray[np.float32], random: np.random.Generator) -> None:
    """A slow camera or a tracker that loses the hand, in place."""
    steps = len(poses)
    if random.random() < 0.15:
        frames = np.arange(0, steps + 2, STEPS_PER_SECOND / random.uniform(9, 14))
        place = np.interp(np.arange(steps), frames, np.arange(len(frames)))
        shot = poses[np.minimum(np.rint(frames).astype(int), steps - 1)]
        low = np.minimum(place.astype(int), len(frames) - 2)
        poses[:] = shot[low] + (place - low)[:, None, None] * (shot[low + 1] - shot[low])
    if random.random() < 0.5:
        for start in random.integers(steps, size=random.integers(1, 2 + steps // 20)):
            poses[start : start + random.geometric(0.45)] = np.nan
