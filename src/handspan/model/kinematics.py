"""Forward kinematics and its derivatives, for any batch of postures.

A point on the hand is a sum of segments, one for each bone between it and the wrist, each rotated as its bone is.
So a set of points is an array of segments (B, 3, J), and posing it is one product.
"""

import numpy as np

from handspan.core.arrays import Array
from handspan.core.rotations import IDENTITY, cross_matrix
from handspan.model.anatomy import ANGLE_BONES, ANGLE_MOVEMENTS, ANGLES, AXES, BONES, DESCENDANTS, PARENTS
from handspan.model.posture import Posture

_SLOTS = 3 * ANGLE_BONES + ANGLE_MOVEMENTS
_SPREAD = np.eye(3 * len(BONES))[_SLOTS]
_CROSS = cross_matrix(AXES)
_SQUARED = _CROSS @ _CROSS
_DEPTHS = DESCENDANTS.sum(axis=0)
_LEVELS = [(level := np.flatnonzero(depth == _DEPTHS), PARENTS[level]) for depth in range(2, int(_DEPTHS.max()) + 1)]
# The whole hand rotates about the camera's three axes.
_MOVED = np.concatenate([np.ones((3, len(BONES))), DESCENDANTS[ANGLE_BONES]])
_ANGLE_AXES = AXES[ANGLE_BONES, ANGLE_MOVEMENTS][..., None]
ROTATIONS = 3 + len(ANGLES)


class Skeletal:
    """The bones of `posture`, posed."""

    def __init__(self, posture: Posture) -> None:
        self.posture = posture
        angles = (posture.angles @ _SPREAD).reshape(*posture.angles.shape[:-1], len(BONES), 3, 1, 1)
        self._partial = rotations = IDENTITY + np.sin(angles) * _CROSS + (1 - np.cos(angles)) * _SQUARED
        rotations[..., 1, :, :] = rotations[..., 0, :, :] @ rotations[..., 1, :, :]
        self.local: Array = rotations[..., 1, :, :] @ rotations[..., 2, :, :]
        """(..., B, 3, 3): each bone's rotation against its parent, as in a right hand."""
        self._mirror = posture.mirror
        self.placed: Array = np.empty_like(self.local)
        """(..., B, 3, 3): from the right hand at zero angles to the camera's axes; a reflection for a left hand."""
        self.placed[..., 0, :, :] = posture.rotation * self._mirror[..., None, :]
        for bones, parents in _LEVELS:
            self.placed[..., bones, :, :] = self.placed[..., parents, :, :] @ self.local[..., bones, :, :]

    @property
    def relative(self) -> Array:
        """(..., B, 3, 3): each bone's rotation against its parent, for this side; the wrist's against the camera."""
        rotations = self.local * self._mirror[..., None, :, None] * self._mirror[..., None, None, :]
        rotations[..., 0, :, :] = self.posture.rotation
        return rotations

    def rotated(self, segments: Array) -> Array:
        """Segments (..., B, 3, J) in hand sizes, as metres along the camera's axes."""
        return self.placed @ segments * self.posture.size[..., None, None, None]

    def points(self, segments: Array) -> Array:
        """(..., J, 3), in the camera's frame."""
        return self.rotated(segments).sum(axis=-3).swapaxes(-1, -2) + self.posture.position[..., None, :]

    def rotation_derivatives(self, rotated: Array) -> Array:
        """(..., ROTATIONS, 3, J): how points move as the hand rotates about the camera's axes, and with each angle."""
        batch, count = rotated.shape[:-3], rotated.shape[-1]
        # A movement leaves its own axis unchanged, so that axis is carried by the rotations up to and including it.
        own = self._partial[..., ANGLE_BONES, np.minimum(ANGLE_MOVEMENTS, 1), :, :] @ _ANGLE_AXES
        axes = np.empty((*batch, ROTATIONS, 3))
        axes[..., :3, :] = IDENTITY
        axes[..., 3:, :] = (self.placed[..., PARENTS[ANGLE_BONES], :, :] @ own)[..., 0] * self._mirror[..., None, :1]
        levers = _MOVED @ rotated.reshape(*batch, len(BONES), 3 * count)
        return cross_matrix(axes) @ levers.reshape(*batch, ROTATIONS, 3, count)

    def shape_derivatives(self, directions: Array) -> Array:
        """(..., K, 3, J): how points move with each shape, given its change to their segments (K, B, 3, J)."""
        shapes, bones, _, count = directions.shape
        batch = self.placed.shape[:-3]
        flat = self.placed.swapaxes(-2, -3).reshape(*batch, 1, 3, 3 * bones)
        return flat @ directions.reshape(shapes, 3 * bones, count) * self.posture.size[..., None, None, None]
