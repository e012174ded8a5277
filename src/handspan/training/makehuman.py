"""Reading MakeHuman's base mesh, rig and shape targets, as MPFB2 lays them out."""

import json
from functools import cached_property
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import error_context
from handspan.core.text import read_text
from handspan.media.images import read_image

_METRES = 0.1


class MakeHuman:
    """The data in `folder`, in metres. Joints are the centres of small cubes among the vertices."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        rows = [line.split() for line in read_text(folder / "3dobjs/base.obj").splitlines() if line.strip()]
        self.vertices: Array = _METRES * np.array([row[1:] for row in rows if row[0] == "v"], float)
        self._groups = json.loads(read_text(folder / "mesh_metadata/basemesh_vertex_groups.json"))
        corners = np.array([[corner.split("/") for corner in row[1:]] for row in rows if row[0] == "f"], int) - 1
        corners = corners[(corners[..., 0] <= self._groups["body"][0][1]).all(axis=1)]
        self.quads: Array = corners[..., 0]
        self._uv = np.array([row[1:] for row in rows if row[0] == "vt"], float)[corners[..., 1]]

    def joint(self, vertices: Array, name: str) -> Array:
        """(..., 3) from a body's vertices (..., V, 3)."""
        [(first, last)] = self._groups[f"joint-{name}"]
        return vertices[..., first : last + 1, :].mean(axis=-2)

    def target(self, name: str) -> Array:
        """(V, 3): a shape's change to every vertex."""
        path, change = self._folder / f"targets/{name}.target.gz", np.zeros_like(self.vertices)
        with error_context(path, "cannot be read", ValueError):
            rows = np.loadtxt(path, ndmin=2)
        change[rows[:, 0].astype(int)] = _METRES * rows[:, 1:]
        return change

    def weights(self, *bones: str) -> Array:
        """(V,): the share of each vertex that these bones of the default rig move."""
        total = np.zeros(len(self.vertices))
        for bone in bones:
            for vertex, weight in self._weights[bone]:
                total[vertex] += weight
        return total

    def nails(self) -> Array:
        """(V,), from 0 for skin to 1 for a fingernail."""
        mask = read_image(self._folder / "textures/mpfb_fingernails.jpg")[::-1].mean(axis=2)
        columns, rows = np.moveaxis(self._uv * (len(mask) - 1), -1, 0).astype(int)
        nails = np.zeros(len(self.vertices))
        np.maximum.at(nails, self.quads, mask[rows, columns] / 255)
        return nails

    @cached_property
    def _weights(self) -> dict[str, list[tuple[int, float]]]:
        return json.loads(read_text(self._folder / "rigs/standard/weights.default.json"))["weights"]
