"""A network's guess at a hand, and settling the model on it."""

from dataclasses import dataclass

import numpy as np

from handspan.core.rotations import IDENTITY, Array, between, from_axes
from handspan.core.skeletons import HANDSPAN
from handspan.model.anatomy import HAND_ANGLES, HIGHEST, LOWEST, USUAL
from handspan.model.hand_model import HandModel
from handspan.model.posture import Posture
from handspan.model.solver import Evidence, Prior, refine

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

    def __getitem__(self, index: int) -> "Estimate":
        return Estimate(self.joints[index], self.rotation[index], self.angles[index])


def settle(
    model: HandModel, estimate: Estimate, left: bool, errors: Array, shape: Array | None, steps: int = 2
) -> Posture:
    """The nearest hand of size 1 that the model can make. Its shape is fitted too, unless one is given.

    `errors` (3,) are the joints', across and along the line of sight.
    """
    sight = between(IDENTITY[2], estimate.joints.mean(axis=0))
    joints, first = estimate.joints @ sight, np.zeros(model.shapes) if shape is None else shape
    start = Posture(sight.T @ estimate.rotation, joints[0], estimate.angles, first, np.array(1.0), np.array(left))[None]
    prior = Prior(estimate.angles, _PRECISION, 1, size_spread=0, shape_spread=float(shape is None))
    found = refine(model, Evidence(HANDSPAN, joints[None], errors), start, prior, steps)[0][0]
    return Posture(sight @ found.rotation, sight @ found.position, found.angles, found.shape, np.array(1.0), found.left)
