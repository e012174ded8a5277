"""The rasteriser: which triangle each pixel sees, and how far away it is."""

from dataclasses import dataclass

import numba
import numpy as np

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.frame import Image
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
    _projected: Array

    def interpolate(self, values: Array) -> Array:
        """Vertex values (V, C) as an image (H, W, C), interpolated with perspective correction; zero off the mesh."""
        image = np.zeros((*self.face.shape, values.shape[1]), np.float32)
        _interpolate(self._projected, self._faces, self.face, np.ascontiguousarray(values, np.float32), image)
        return image

    def paint(self, image: Image, colours: Array) -> None:
        """Draw the mesh over `image`, from its vertices' colours (V, 3), which run from 0 to 255."""
        _interpolate(self._projected, self._faces, self.face, np.ascontiguousarray(colours + 0.5, np.float32), image)


def rasterise(mesh: Mesh, camera: Camera, size: tuple[int, int]) -> Raster:
    """`size` is (width, height). Back faces, and triangles that come nearer than `NEAREST`, are culled."""
    depth, face = np.full(size[::-1], np.inf, np.float32), np.full(size[::-1], -1, np.int32)
    faces = np.ascontiguousarray(mesh.faces if camera.fx * camera.fy > 0 else mesh.faces[:, ::-1], np.int32)
    intrinsics = np.array(camera.values, np.float64)
    projected = _draw(np.ascontiguousarray(mesh.vertices, np.float32), faces, intrinsics, depth, face)
    return Raster(depth, face, faces, projected)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _draw(vertices: Array, faces: Array, intrinsics: Array, depth: Array, face_ids: Array) -> Array:
    """Fills the z-buffer `depth` and `face_ids`. Returns each vertex's pixel and inverse depth, zero if too near."""
    projected = np.zeros((len(vertices), 3))
    for index in range(len(vertices)):
        if vertices[index, 2] > NEAREST:
            projected[index, 2] = 1.0 / vertices[index, 2]
            projected[index, 0] = vertices[index, 0] * projected[index, 2] * intrinsics[0] + intrinsics[2]
            projected[index, 1] = vertices[index, 1] * projected[index, 2] * intrinsics[1] + intrinsics[3]
    height, width = depth.shape
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, bx, by = projected[a, 0], projected[a, 1], projected[b, 0], projected[b, 1]
        cx, cy = projected[c, 0], projected[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if not area < 0 or projected[a, 2] * projected[b, 2] * projected[c, 2] == 0:
            continue
        left, right = max(0.0, np.ceil(min(ax, bx, cx))), min(width - 1.0, np.floor(max(ax, bx, cx)))
        top, bottom = max(0.0, np.ceil(min(ay, by, cy))), min(height - 1.0, np.floor(max(ay, by, cy)))
        if left > right or top > bottom:
            continue
        for y in range(int(top), int(bottom) + 1):
            for x in range(int(left), int(right) + 1):
                weight_a = (bx - x) * (cy - y) - (by - y) * (cx - x)
                weight_b = (cx - x) * (ay - y) - (cy - y) * (ax - x)
                weight_c = (ax - x) * (by - y) - (ay - y) * (bx - x)
                if weight_a <= 0 and weight_b <= 0 and weight_c <= 0:
                    distance = area / (
                        weight_a * projected[a, 2] + weight_b * projected[b, 2] + weight_c * projected[c, 2]
                    )
                    if distance < depth[y, x]:
                        depth[y, x], face_ids[y, x] = distance, face
    return projected


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _interpolate(projected: Array, faces: Array, face_ids: Array, values: Array, image: Array) -> None:
    for y in range(face_ids.shape[0]):
        for x in range(face_ids.shape[1]):
            face = face_ids[y, x]
            if face >= 0:
                a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
                ax, ay, bx, by = projected[a, 0] - x, projected[a, 1] - y, projected[b, 0] - x, projected[b, 1] - y
                cx, cy = projected[c, 0] - x, projected[c, 1] - y
                weight_a = (bx * cy - by * cx) * projected[a, 2]
                weight_b = (cx * ay - cy * ax) * projected[b, 2]
                weight_c = (ax * by - ay * bx) * projected[c, 2]
                scale = 1 / (weight_a + weight_b + weight_c)
                for k in range(values.shape[1]):
                    image[y, x, k] = (
                        weight_a * values[a, k] + weight_b * values[b, k] + weight_c * values[c, k]
                    ) * scale


@numba.njit(cache=True, nogil=True)
def draw_line(image: Array, ends: Array, colour: Array, width: int) -> None:
    """Draw a line with round ends between two pixels (2, 2), as x and y, on an image (H, W, C)."""
    x, y, dx, dy, radius = ends[0, 0], ends[0, 1], ends[1, 0] - ends[0, 0], ends[1, 1] - ends[0, 1], (width + 1) / 2
    inverse, reach = 1 / max(dx * dx + dy * dy, 1), radius * np.hypot(dx, dy) / abs(dy) if dy else np.inf
    for row in range(max(0, int(y + min(dy, 0) - radius)), min(len(image), int(y + max(dy, 0) + radius) + 1)):
        middle = x + dx * (row - y) / dy if dy else 0.0
        for column in range(int(max(0.0, middle - reach)), int(min(image.shape[1], middle + reach + 1))):
            along = min(max(((column - x) * dx + (row - y) * dy) * inverse, 0.0), 1.0)
            if (column - x - along * dx) ** 2 + (row - y - along * dy) ** 2 < radius**2:
                for channel in range(image.shape[2]):
                    image[row, column, channel] = colour[channel]
