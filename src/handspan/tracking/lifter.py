"""From landmarks to 3D, by a small network that has learned how the landmark networks see rendered hands."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from handspan.core.arrays import Array
from handspan.core.npz import read_arrays
from handspan.core.rotations import from_axes
from handspan.model.anatomy import DEFAULT_HAND_SIZE, HAND_ANGLES
from handspan.model.estimate import Estimate

WEIGHTS = Path(__file__).parents[1] / "weights" / "lifter.npz"
INPUTS = 66
# The outputs, for a right hand of size 1 in a `View`.
SHIFTS, DEPTHS, NEARNESS, LOG_UNCERTAINTY, AXES = slice(42), slice(42, 63), 63, 64, slice(65, 71)
ANGLES = slice(71, 71 + len(HAND_ANGLES))
OUTPUTS = ANGLES.stop
_USUAL_SPREAD, _NEAREST = 0.24, 0.1
# World landmarks were learned from photos and err in other ways, so their depths are averaged in. Where the two differ
# by much more than this, in hand sizes, they show different poses, and the lifter's is the likelier.
_SAME_POSE = 0.06


class View:
    """Landmarks as a camera would see them if it looked straight at the hand, upright, and saw a right one.

    `points` (N, 21, 3) are x and y at unit distance, beside the relative depth on the same scale.
    """

    def __init__(self, points: Array, left: Array) -> None:
        self.mirror = np.where(left[:, None], (-1.0, 1.0, 1.0), 1.0)[:, None]
        rays = points * self.mirror
        rays[..., 2] = 1
        # The nudge gives a direction to a hand whose wrist hides its knuckle exactly.
        self.frame = from_axes(rays.mean(axis=1), rays[:, 9] - rays[:, 0] + 1e-9)[..., [2, 0, 1]]
        """(N, 3, 3), from this view to the mirrored camera."""
        local = rays @ self.frame
        flat = local[..., :2] / local[..., 2:]
        self.spread = np.sqrt((flat**2).sum(axis=2).mean(axis=1) + 1e-12)[:, None]
        self.flat = flat / self.spread[..., None]
        self._depths = (
            (points[..., 2] - points[..., 2].mean(axis=1, keepdims=True)) * self.frame[:, 2, 2:] / self.spread
        )

    def features(self, handedness: Array, lite: Array) -> Array:
        """(N, INPUTS). `handedness` is the landmark network's belief, or 0; `lite` says which network it was."""
        # Off the camera's axis the points are not quite centred, which the network has never seen.
        centred = self.flat - self.flat.mean(axis=1, keepdims=True)
        columns = [centred.reshape(-1, 42), self._depths, 10 * self.spread.clip(max=0.25)]
        return np.column_stack([*columns, handedness * self.mirror[:, 0, 0], lite]).astype(np.float32)


def joints_in_view(outputs: Any, flat: Any, spread: Any, library: Any = np) -> Any:
    """(N, 21, 3). `library` is NumPy or PyTorch."""
    depth = (_USUAL_SPREAD / spread * library.exp(0.3 * outputs[:, NEARNESS, None]) + 0.2 * outputs[:, DEPTHS])[
        ..., None
    ]
    rays = (flat + 0.2 * outputs[:, SHIFTS].reshape(-1, 21, 2)) * spread[..., None]
    return library.concatenate([rays * depth, depth], axis=2)


def lift(
    points: Array, left: Array, handedness: Array, lite: Array, world_depths: Sequence[Array | None] = ()
) -> tuple[Estimate, Array]:
    """The hands behind N sets of landmarks, which are as `View` takes them, and how far off each is expected to be.

    `world_depths` has each one's `Landmarks.world_depth`.
    """
    view = View(points, left)
    outputs = _run(view.features(handedness, lite)).astype(float)
    to_camera = view.frame * view.mirror.swapaxes(1, 2)
    # No hand fills more than a right angle of the view.
    joints = joints_in_view(outputs, view.flat, view.spread.clip(max=0.5))
    for hand, world in zip(joints, world_depths, strict=False):
        if world is not None and np.isfinite(world).all():
            change, depths = world / DEFAULT_HAND_SIZE - hand[:, 2], np.maximum(hand[:, 2], _NEAREST)
            share = 0.5 / (1 + change.var() / _SAME_POSE**2)
            # Each joint moves along its ray, so it stays where the image shows it.
            hand *= (1 + share * (change - change.mean()) / depths)[:, None]
    joints = joints @ to_camera.swapaxes(1, 2)
    joints[..., 2] = np.maximum(joints[..., 2], _NEAREST)
    estimate = Estimate.from_outputs(joints, outputs[:, AXES], outputs[:, ANGLES], to_camera, left)
    return estimate, np.exp(outputs[:, LOG_UNCERTAINTY] - 3)


def _run(features: Array) -> Array:
    (weight, bias), *blocks, (last_weight, last_bias) = _layers()
    # Row by row, so that a hand's result does not depend on how many are lifted with it.
    state = features[:, None] @ weight + bias
    for (up, up_bias), (down, down_bias) in zip(blocks[::2], blocks[1::2], strict=True):
        hidden = state @ up + up_bias
        state += hidden * (0.5 + 0.5 * np.tanh(0.5 * hidden)) @ down + down_bias
    return (state @ last_weight + last_bias)[:, 0]


@cache
def _layers() -> list[tuple[Array, Array]]:
    arrays = [array.astype(np.float32) for array in read_arrays(WEIGHTS).values()]
    return list(zip(arrays[::2], arrays[1::2], strict=True))
