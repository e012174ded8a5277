"""Depth as windows of voxels, after section 4.3 of Supančič and others (2015).

Everything behind a surface counts as filled, so a volume is known from how many voxels of each column are filled, and
the Hamming distance between two volumes is the sum of the differences of those counts. A column is a ray from the
camera, so that a shadow is filled too. With parallel columns it would be empty, and cut walls into hand-sized pieces.
"""

from dataclasses import dataclass

import numba
import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.rotations import IDENTITY, between, from_vector

VOXEL, SIDE = 0.01, 30
# In place of the count of a column that is out of the frame.
UNSEEN = SIDE + 1
# Of the middle of each voxel, in voxels from the window's centre.
OFFSETS = np.arange(SIDE) - (SIDE - 1) / 2
# Of each column, in metres.
_X, _Y = (VOXEL * axis.ravel() for axis in np.meshgrid(OFFSETS, OFFSETS))
_IN_DISC = np.hypot(_X, _Y) < (SIDE / 2 - 1) * VOXEL
# In metres: the paper's scene is a cube in front of the camera.
_SCENE, _NEAREST = 2.0, 0.1
# Readings that cover less of a cell's face than this are speckle.
_MIN_COVER = 0.2
# In metres: how far a hand's surface may be from its centre.
_REACH = 0.08


@dataclass(frozen=True, eq=False)
class Windows:
    counts: Array
    """(N, SIDE, SIDE), by y and x: the filled voxels in each column, or `UNSEEN`."""
    centres: Array
    axes: Array
    """(N, 3, 3): the rotations from the windows' frames to the camera's."""

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: Array) -> "Windows":
        return Windows(self.counts[rows], self.centres[rows], self.axes[rows])

    @classmethod
    def cut(
        cls, frame: Array, camera: Camera, centres: Array, rolls: Array | float = 0, facing: bool = True
    ) -> "Windows":
        """Windows that are turned upright, and then by `rolls`. They face the camera, or else along its axis."""
        axes = between(IDENTITY[2], centres) if facing else np.tile(IDENTITY, (len(centres), 1, 1))
        intrinsics = np.array(camera.values, np.float64)
        axes = axes @ about_z(upright_rolls(_counts(frame, intrinsics, centres, axes)) + rolls)
        return cls(_counts(frame, intrinsics, centres, axes), centres, axes)

    def as_exemplars(self) -> Array:
        """The counts, with unseen columns empty."""
        return self.counts * (self.counts != UNSEEN)

    def to_camera(self, points: Array) -> Array:
        """Each window's own points (N, M, 3), in the camera's frame."""
        return points @ self.axes.swapaxes(1, 2) + self.centres[:, None]


def about_z(angles: Array) -> Array:
    return from_vector(angles[:, None] * IDENTITY[2])


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _counts(frame: Array, intrinsics: Array, centres: Array, axes: Array) -> Array:
    counts, (height, width) = np.empty((len(centres), SIDE * SIDE), np.uint8), frame.shape
    fx, fy, cx, cy = intrinsics
    pixels, inverses, readings = np.empty(SIDE * SIDE, np.int32), np.empty(SIDE * SIDE, np.float32), frame.ravel()
    for n in range(len(centres)):
        (px, py, pz), (ax, ay, az), (bx, by, bz) = centres[n], axes[n, :, 0], axes[n, :, 1]
        ahead = np.float32((px * axes[n, 0, 2] + py * axes[n, 1, 2] + pz * axes[n, 2, 2]) / VOXEL)
        # Projected in a loop of its own, which vectorises.
        for k in range(SIDE * SIDE):
            inverse = 1 / (pz + az * _X[k] + bz * _Y[k])
            u = (px + ax * _X[k] + bx * _Y[k]) * inverse * fx + cx + 0.5
            v = (py + ay * _X[k] + by * _Y[k]) * inverse * fy + cy + 0.5
            seen = (inverse > 0) & (u >= 0) & (u < width) & (v >= 0) & (v < height)
            pixels[k], inverses[k] = np.int32(v) * width + np.int32(u) if seen else -1, inverse * 0.001
        for k in range(SIDE * SIDE):
            depth = readings[np.uint32(max(pixels[k], 0))]
            filled = np.int32(np.float32((SIDE + 1) / 2) + ahead - ahead * np.float32(depth) * inverses[k])
            counts[n, k] = UNSEEN if pixels[k] < 0 else min(max(filled, 0), SIDE) * (depth > 0)
    return counts.reshape(-1, SIDE, SIDE)


@numba.njit(cache=True, nogil=True, fastmath=True)
def upright_rolls(counts: Array) -> Array:
    """The angle that turns each window's y axis to its mass, which for a hand is towards the forearm."""
    rolls, flat = np.empty(len(counts)), counts.reshape(-1, SIDE * SIDE)
    for n in range(len(counts)):
        x = y = 0.0
        for k in range(SIDE * SIDE):
            # Surfaces at the centre's depth weigh most. What is out of the frame may be the forearm.
            mass = 0.15 if flat[n, k] == UNSEEN else max(1 - abs(flat[n, k] - 16.0) / 15, 0.1)
            mass *= (flat[n, k] > 0) & _IN_DISC[k]
            x, y = x + mass * _X[k], y + mass * _Y[k]
        rolls[n] = np.arctan2(-x, y)
    return rolls


def surface_points(frame: Array, camera: Camera, spacing: float) -> Array:
    """(N, 3): a reading from each cell of the scene that a surface passes through."""
    return _thinned(frame, np.array(camera.values, np.float64), np.array([0, 0, _SCENE / 2]), _SCENE / 2, spacing)


def points_around(frame: Array, camera: Camera, centre: Array) -> Array:
    """(N, 3): surface points a voxel apart that could belong to a hand at `centre`, the nearest first."""
    points = _thinned(frame, np.array(camera.values, np.float64), centre.astype(float), _REACH, VOXEL)
    distances = lengths(points - centre)
    return points[np.argsort(distances)[: np.count_nonzero(distances < _REACH)]]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _thinned(frame: Array, intrinsics: Array, middle: Array, half: float, spacing: float) -> Array:
    """Of the readings in a cube, the one nearest to the middle of each cell."""
    fx, fy, cx, cy = intrinsics
    side, found = int(2 * half / spacing) + 1, 0
    slots, most = np.zeros((side, side, side), np.int32), min(frame.size, side**3) + 1
    points, cover, nearest = np.empty((most, 3)), np.zeros(most), np.ones(most)
    for v in range(frame.shape[0]):
        for u in range(frame.shape[1]):
            z = frame[v, u] * 0.001
            if z < _NEAREST or not abs(z - middle[2]) < half:
                continue
            x, y = (u - cx) / fx * z, (v - cy) / fy * z
            if not (abs(x - middle[0]) < half and abs(y - middle[1]) < half):
                continue
            i, j, k = (
                (x - middle[0] + half) / spacing,
                (y - middle[1] + half) / spacing,
                (z - middle[2] + half) / spacing,
            )
            if not slots[int(i), int(j), int(k)]:
                slots[int(i), int(j), int(k)] = found = found + 1
            slot, off = slots[int(i), int(j), int(k)], (i - int(i) - 0.5) ** 2 + (j - int(j) - 0.5) ** 2
            off += (k - int(k) - 0.5) ** 2
            cover[slot] += z * z
            if off < nearest[slot]:
                nearest[slot], points[slot, 0], points[slot, 1], points[slot, 2] = off, x, y, z
    return points[np.flatnonzero(cover[: found + 1] > _MIN_COVER * spacing**2 * abs(fx * fy))]
