"""Rotation matrices (..., 3, 3), which rotate column vectors. SciPy has these, but takes 0.3 s to import."""

import numpy as np

from handspan.core.arrays import Array, lengths, unit

IDENTITY = np.eye(3)
_CROSS = np.cross(IDENTITY[:, None], IDENTITY).swapaxes(1, 2).reshape(3, 9)


def cross_matrix(vectors: Array) -> Array:
    """The matrices that take the cross product with `vectors` (..., 3)."""
    return (vectors @ _CROSS).reshape(*vectors.shape, 3)


def from_vector(vectors: Array) -> Array:
    """Rotations about `vectors` (..., 3), by their lengths in radians."""
    angle = np.maximum(lengths(vectors), 1e-12)[..., None, None]
    cross = cross_matrix(vectors) / angle
    return IDENTITY + np.sin(angle) * cross + (1 - np.cos(angle)) * (cross @ cross)


def between(start: Array, end: Array) -> Array:
    """The least rotation from one direction (..., 3) to another, which must not be its opposite."""
    start, end = unit(start), unit(end)
    cross = cross_matrix((cross_matrix(start) @ end[..., None])[..., 0])
    return IDENTITY + cross + cross @ cross / (1 + (start * end).sum(axis=-1))[..., None, None]


def from_axes(y: Array, towards_x: Array) -> Array:
    """The frame whose second column is along `y`, and whose first is as near `towards_x` as that allows."""
    y = unit(y)
    x = unit(towards_x - y * np.vecdot(towards_x, y)[..., None])
    return np.concatenate([x[..., None], y[..., None], cross_matrix(x) @ y[..., None]], axis=-1)


def nearest_rotation(matrices: Array) -> Array:
    """Never a reflection."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def at_random(random: np.random.Generator, count: int) -> Array:
    """(count, 3, 3), uniform over all rotations."""
    return from_axes(*random.normal(size=(2, count, 3)))


def quaternions(matrices: Array) -> Array:
    """(..., 4) as x, y, z, w, with w not negative."""
    trace = np.einsum("...ii->...", matrices)
    # This is 4 q q', so each row is a multiple of q, and the one with the largest diagonal is the most exact.
    outer = np.empty((*trace.shape, 4, 4))
    outer[..., :3, :3] = matrices + matrices.swapaxes(-1, -2) + (1 - trace)[..., None, None] * IDENTITY
    outer[..., 3, :3] = outer[..., :3, 3] = matrices.reshape(*trace.shape, 9) @ _CROSS.T
    outer[..., 3, 3] = 1 + trace
    best = np.einsum("...ii->...i", outer).argmax(axis=-1)
    found = unit(np.take_along_axis(outer, best[..., None, None], axis=-2)[..., 0, :])
    return np.where(found[..., 3:] < 0, -found, found)


def to_vector(rotations: Array) -> Array:
    """(..., 3, 3) to (..., 3): the axis, times the angle in radians. The inverse of `from_vector`."""
    quaternion = quaternions(rotations)
    axis = quaternion[..., :3]
    return unit(axis) * 2 * np.arctan2(lengths(axis), quaternion[..., 3])[..., None]
