"""A surface."""

from typing import NamedTuple

import numpy as np

from handspan.core.arrays import Array, unit


class Mesh(NamedTuple):
    """A triangle mesh, as `Hand.mesh` and `HandModel.mesh` give it.

    Example:
        >>> vertices, faces = hand.mesh()
    """

    vertices: Array
    """(V, 3), in metres."""
    faces: Array
    """(F, 3), anticlockwise from outside."""

    def normals(self) -> Array:
        """Unit vertex normals (V, 3), outwards."""
        first, second, third = self.vertices[self.faces.T]
        areas = np.cross(second - first, third - first)
        sums = [np.bincount(self.faces.ravel(), axis.repeat(3), len(self.vertices)) for axis in areas.T]
        return unit(np.stack(sums, axis=1))
