"""Primitive meshes and human bodies, from which scenes are built."""

from functools import cache
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.mesh import Mesh
from handspan.core.npz import read_arrays

BODIES = Path(__file__).parents[1] / "weights" / "bodies.npz"


def triangles(quads: Array) -> Array:
    """Faces (N, 4) as (2N, 3)."""
    return np.concatenate([quads[:, :3], quads[:, [0, 2, 3]]])


def _grid(points: Array) -> Mesh:
    """A sheet through points (rows, columns, 3)."""
    index = np.arange(points.size // 3).reshape(points.shape[:2])
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1).reshape(-1, 4)
    return Mesh(points.reshape(-1, 3).astype(np.float32), triangles(quads).astype(np.int32))


def _revolved(profile: list[tuple[float, float]] | Array, sides: int = 10) -> Mesh:
    """A surface of revolution about y, from a profile of (radius, y) that runs from the bottom up."""
    (radius, y), angle = np.transpose(profile)[..., None], (np.arange(sides + 1) + 0.5) * 2 * np.pi / sides
    return _grid(np.stack(np.broadcast_arrays(radius * np.cos(angle), y, radius * np.sin(angle)), axis=-1))


_ARC, _STEPS = np.linspace(0, np.pi, 8), np.linspace(-1, 1, 9)
# Each reaches 1 from its centre along every axis.
BOX = _revolved([(0, -1), (2**0.5, -1), (2**0.5, 1), (0, 1)], 4)
CYLINDER = _revolved([(0, -1), (1, -1), (1, 1), (0, 1)])
BALL = _revolved(np.column_stack([np.sin(_ARC), -np.cos(_ARC)]))
LIMB = _revolved([(0, -1.25), (0.6, -1.18), (0.85, -1), (1, 0), (1, 1), (0.6, 1.2), (0, 1.25)])
BOTTLE = _revolved([(0, -1), (1, -1), (1, 0.3), (0.35, 0.65), (0.35, 1), (0, 1)])
BOWL = _revolved([(0, -1), (0.7, -1), (1, 1), (0.9, 1), (0.6, -0.8), (0, -0.8)])
RING = _revolved(np.column_stack([0.8 + 0.2 * np.sin(2 * _ARC), -0.2 * np.cos(2 * _ARC)]))
OBJECTS = (BOX, BOX, CYLINDER, BALL, BOTTLE, BOWL, RING)
SHEET = _grid(np.stack(np.broadcast_arrays(_STEPS[None], 0, _STEPS[:, None]), axis=-1))
"""A square that faces +y. It has many triangles, since those that cross the near plane are culled."""


def placed(mesh: Mesh, linear: Array, centre: Array) -> Mesh:
    return Mesh(mesh.vertices @ linear.T.astype(np.float32) + centre.astype(np.float32), mesh.faces)


def joined(meshes: list[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)]).tolist()
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(faces))


@cache
def _bodies() -> tuple[Array, Array]:
    arrays = read_arrays(BODIES)
    return arrays["vertices"].astype(np.float32), arrays["faces"].astype(np.int32)


def random_body(random: np.random.Generator) -> Mesh:
    """A body without arms, y up and facing z. Its last two vertices are the shoulders, with the origin between."""
    vertices, faces = _bodies()
    first, second = random.integers(len(vertices), size=2)
    return Mesh(vertices[first] + np.float32(random.random()) * (vertices[second] - vertices[first]), faces)
