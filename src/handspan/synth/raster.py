"""The rasteriser: which triangle each pixel sees, and how far away it is."""

from dataclasses import dataclass

import numba
import numpy as np

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.mesh import Mesh

NEAREST = 0.01


@dataclass(frozen=True, eq=False)
class Raster:
    """A mesh as a camera sees it. Pixel centres are at whole coordinates."""

    depth: Array
    """(H, W) in metres; infinite where there is nothing."""
    face: Array
    """(H, W); -1 where there is nothing."""
    _faces: Array
    _corners: Array

    def interpolate(self, values: Array) -> Array:
        """Values at the vertices (V, C) as a picture (H, W, C), correct in perspective; zero where there is nothing."""
        return _interpolate(self._corners, self._faces, self.face, np.ascontiguousarray(values, np.float32))


def rasterise(mesh: Mesh, camera: Camera, size: tuple[int, int]) -> Raster:
    """`size` is (width, height). Triangles that face away, or reach nearer than `NEAREST`, are left out."""
    depth, face = np.full(size[::-1], np.inf, np.float32), np.full(size[::-1], -1, np.int32)
    faces = np.ascontiguousarray(mesh.faces if camera.fx * camera.fy > 0 else mesh.faces[:, ::-1], np.int32)
    lens = np.array(camera.values, np.float64)
    corners = _draw(np.ascontiguousarray(mesh.vertices, np.float32), faces, lens, depth, face)
    return Raster(depth, face, faces, corners)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _draw(vertices: Array, faces: Array, lens: Array, depth: Array, seen: Array) -> Array:
    """Fills `depth` and `seen`. Returns each vertex's pixel and inverse depth, which is zero if it is too near."""
    corners = np.zeros((len(vertices), 3))
    for index in range(len(vertices)):
        if vertices[index, 2] > NEAREST:
            corners[index, 2] = 1.0 / vertices[index, 2]
            corners[index, 0] = vertices[index, 0] * corners[index, 2] * lens[0] + lens[2]
            corners[index, 1] = vertices[index, 1] * corners[index, 2] * lens[1] + lens[3]
    height, width = depth.shape
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, bx, by = corners[a, 0], corners[a, 1], corners[b, 0], corners[b, 1]
        cx, cy = corners[c, 0], corners[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if not area < 0 or corners[a, 2] * corners[b, 2] * corners[c, 2] == 0:
            continue
        left, right = max(0.0, np.ceil(min(ax, bx, cx))), min(width - 1.0, np.floor(max(ax, bx, cx)))
        top, bottom = max(0.0, np.ceil(min(ay, by, cy))), min(height - 1.0, np.floor(max(ay, by, cy)))
        if left > right or top > bottom:
            continue
        for y in range(int(top), int(bottom) + 1):
            for x in range(int(left), int(right) + 1):
                near_a = (bx - x) * (cy - y) - (by - y) * (cx - x)
                near_b = (cx - x) * (ay - y) - (cy - y) * (ax - x)
                near_c = (ax - x) * (by - y) - (ay - y) * (bx - x)
                if near_a <= 0 and near_b <= 0 and near_c <= 0:
                    distance = area / (near_a * corners[a, 2] + near_b * corners[b, 2] + near_c * corners[c, 2])
                    if distance < depth[y, x]:
                        depth[y, x], seen[y, x] = distance, face
    return corners


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _interpolate(corners: Array, faces: Array, seen: Array, values: Array) -> Array:
    picture = np.zeros((seen.shape[0], seen.shape[1], values.shape[1]), np.float32)
    for y in range(seen.shape[0]):
        for x in range(seen.shape[1]):
            face = seen[y, x]
            if face >= 0:
                a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
                ax, ay, bx, by = corners[a, 0] - x, corners[a, 1] - y, corners[b, 0] - x, corners[b, 1] - y
                cx, cy = corners[c, 0] - x, corners[c, 1] - y
                near_a = (bx * cy - by * cx) * corners[a, 2]
                near_b = (cx * ay - cy * ax) * corners[b, 2]
                near_c = (ax * by - ay * bx) * corners[c, 2]
                share = 1 / (near_a + near_b + near_c)
                for k in range(values.shape[1]):
                    picture[y, x, k] = (near_a * values[a, k] + near_b * values[b, k] + near_c * values[c, k]) * share
    return picture
