"""A network's guess at a hand, and the inverse kinematics that fit the model to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from handspan.core.arrays import Array
from handspan.core.rotations import IDENTITY, between, from_axes
from handspan.core.skeletons import HANDSPAN
from handspan.model.anatomy import HAND_ANGLES, HIGHEST, LOWEST, USUAL
from handspan.model.hand_model import HandModel
from handspan.model.posture import Posture
from handspan.model.solver import Prior, Targets, refine

_PRECISION = np.diag((12 / (HIGHEST - LOWEST)) ** 2)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A hand of size 1 in the camera's frame, or a batch of them. Its joints need not agree with its angles."""

    joints: Array
    rotation: Array
    angles: Array

    @classmethod
    def from_outputs(cls, joints: Array, axes: Array, angles: Array, to_camera: Array, left: Array) -> "Estimate":
        """From a network that sees only right hands: their x and y `axes` (N, 6), and `angles` less the usual ones."""
        rotation = to_camera @ from_axes(axes[:, 3:], axes[:, :3])
        rotation[left, :, 0] *= -1
        whole = np.tile(USUAL, (len(joints), 1))
        whole[:, : len(HAND_ANGLES)] += angles
        return cls(joints, rotation, whole.clip(LOWEST, HIGHEST))

    def __getitem__(self, index: Any) -> "Estimate":
        return Estimate(self.joints[index], self.rotation[index], self.angles[index])

    @classmethod
    def stack(cls, estimates: "Sequence[Estimate]") -> "Estimate":
        return cls(*map(np.array, zip(*(vars(estimate).values() for estimate in estimates), strict=True)))


def inverse_kinematics(
    model: HandModel, estimates: Estimate, left: Array, errors: Array, shapes: Array | None, steps: int = 2
) -> Posture:
    """The nearest hands of size 1 that the model can make to N estimates. Their shapes are fitted too, unless given.

    `errors` (3,) are the joints', across and along the line of sight.
    """
    sight, ones = between(IDENTITY[2], estimates.joints.mean(axis=1)), np.ones(len(left))
    joints, first = estimates.joints @ sight, np.zeros((len(left), model.shapes)) if shapes is None else shapes
    start = Posture(sight.swapaxes(1, 2) @ estimates.rotation, joints[:, 0], estimates.angles, first, ones, left)
    prior = Prior(estimates.angles, _PRECISION, 1, size_spread=0, shape_spread=float(shapes is None))
    found = refine(model, Targets(HANDSPAN, joints, errors), start, prior, steps)[0]
    position = (sight @ found.position[..., None])[..., 0]
    return Posture(sight @ found.rotation, position, found.angles, found.shape, ones, left)
