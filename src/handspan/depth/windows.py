"""Normalised depth crops of metric cubes, in which a hand looks the same at any distance and focal length."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.rotations import from_axes

NEAREST, FARTHEST = 0.1, 2.2
# Candidate points are the centroids of the occupied cells of a grid. The cell's side, in metres, and the least area of
# surface in it, in square metres.
_CELL, _MIN_AREA = 0.1, 6e-4
_CELL_NUMBERS, _MAX_OFFSET = np.array([2**5, 2**14, 1], np.float32), 3.1
_SAMPLES = 2**15


@dataclass(frozen=True, eq=False)
class Windows:
    """N cubes, each facing the camera. Local coordinates run from -1 to 1, with x and y in perspective."""

    centres: Array
    """(N, 3)"""
    half_side: Array
    """(N,): half the side, in metres."""
    axes: Array
    """(N, 3, 3): right, down and away, as columns. A reflection gives a mirror image."""

    @classmethod
    def facing(cls, centres: Array, half_side: Array | float, up: Array, mirrored: Array | bool = False) -> "Windows":
        axes = from_axes(centres, -up).take((2, 0, 1), axis=-1)
        axes[..., 0] *= 1 - 2 * np.asarray(mirrored)[..., None]
        return cls(centres, np.full(len(centres), half_side), axes)

    def __getitem__(self, rows: Array) -> "Windows":
        return Windows(self.centres[rows], self.half_side[rows], self.axes[rows])

    def mirrored(self) -> "Windows":
        return Windows(self.centres, self.half_side, self.axes * (-1, 1, 1))

    def to_local(self, points: Array) -> Array:
        """Points (N, J, 3) in the camera's frame."""
        local, distance = (points - self.centres[:, None]) @ self.axes, lengths(self.centres)[:, None, None]
        local[..., :2] /= 1 + local[..., 2:] / distance
        return local / self.half_side[:, None, None]

    def to_camera(self, local: Array) -> Array:
        local = local * self.half_side[:, None, None]
        local[..., :2] *= 1 + local[..., 2:] / lengths(self.centres)[:, None, None]
        return local @ self.axes.swapaxes(1, 2) + self.centres[:, None]

    def images(self, frames: Array, intrinsics: Array, which: Array, side: int) -> Array:
        """The depth crops (N, side, side, 1), from 0 at the back of the cube, or for no reading, to 2 at its front.

        `frames` (F, H, W) are millimetres, `intrinsics` (F, 4) their cameras', and `which` (N,) each window's frame.
        """
        images = np.empty((len(self.centres), side, side, 1), np.float32)
        rows, grid = images.reshape(len(images), side * side), _grid(side)
        # Each window's homography, from its grid to a frame's pixels; and where the cube's front and back are.
        homographies = np.concatenate(
            [self.axes[..., :2] * self.half_side[:, None, None], self.centres[..., None]], axis=2
        )
        homographies[:, :2] = (
            intrinsics[which, :2, None] * homographies[:, :2] + intrinsics[which, 2:, None] * homographies[:, 2:]
        )
        homographies = np.ascontiguousarray(homographies.swapaxes(0, 1), np.float32)
        slopes = (lengths(self.centres) / self.half_side).astype(np.float32)[:, None]
        for frame, part in _runs(which, _SAMPLES // side**2):
            projected = homographies[:, part] @ grid
            pixels, inverse = projected[:2], projected[2]
            pixels *= np.divide(1, inverse.clip(0.01, np.inf, out=inverse), out=inverse)
            readings = _nearest_pixels(frames[frame], pixels)
            # The surface's distance from the cube's centre plane, along each ray, gives the crop's value.
            inverse *= readings
            inverse *= slopes[part] / -1000
            inverse += 1 + slopes[part]
            np.multiply(inverse.clip(0, 2, out=inverse), readings > 0, out=rows[part])
        return images


def _nearest_pixels(frame: Array, pixels: Array) -> Array:
    """The frame at `pixels` (2, ...), which are overwritten, and zero outside it."""
    # As unsigned numbers, negative ones are too large.
    x, y = np.rint(pixels, out=pixels).astype(np.int32).view(np.uint32)
    inside = (x < frame.shape[1]) & (y < frame.shape[0])
    y *= frame.shape[1]
    y += x
    readings = frame.take(y, mode="clip")
    readings *= inside
    return readings


@cache
def _grid(side: int) -> Array:
    """(3, side * side): x and y from -1 to 1, and ones."""
    y, x = (np.indices((side, side)).reshape(2, -1) + 0.5) * (2 / side) - 1
    return np.array([x, y, np.ones_like(x)], np.float32)


def _edges(values: Array) -> Array:
    """Where each run of equal values starts, and then where the last one ends."""
    return np.concatenate([[0], (values[1:] != values[:-1]).nonzero()[0] + 1, [len(values)]])


def _runs(which: Array, most: int) -> Iterator[tuple[int, slice]]:
    """Batches of windows in one frame, each small enough to stay in the processor's cache."""
    for first, last in pairwise(_edges(which).tolist()):
        for start in range(first, last, most):
            yield which[first], slice(start, min(start + most, last))


def sum_by_cell(values: Array, cells: Array) -> Array:
    """(C, K + 1): for each distinct number in `cells` (N,), the sums of its `values` (K, N), and their count."""
    # Neighbouring pixels mostly share a cell, so summing each run of them first leaves little to sort.
    edges = _edges(cells)
    starts = edges[:-1][: len(cells)]
    runs = *np.add.reduceat(values, starts, axis=1), np.diff(edges)[: len(cells)]
    owners = np.unique(cells[starts], return_inverse=True)[1]
    return np.array([np.bincount(owners, run) for run in runs]).T


def candidate_points(frame: Array, intrinsics: Array) -> Array:
    """(N, 3): points about 10 cm apart on every surface of a frame in millimetres that is within range."""
    fx, fy, cx, cy = intrinsics.tolist()
    step = max(1, int(abs(fx) / 110))
    across = (np.arange(0, frame.shape[1], step, dtype=np.float32) - cx) / fx
    down = (np.arange(0, frame.shape[0], step, dtype=np.float32) - cy) / fy
    # In cells: x, y and z, then the square of z, which gives a pixel's area.
    x, y, z, squares = terms = np.empty((4, len(down), len(across)), np.float32)
    z[:] = frame[::step, ::step]
    z /= 1000 * _CELL
    z *= (z > NEAREST / _CELL) & (z < FARTHEST / _CELL)
    for term, factor in ((x, across), (y, down[:, None]), (squares, z)):
        np.multiply(z, factor, out=term)
    sums = sum_by_cell(terms.reshape(4, -1), _CELL_NUMBERS @ np.floor(terms[:3].reshape(3, -1)))
    sums = sums[sums[:, 3] * (step * _CELL) ** 2 / abs(fx * fy) > _MIN_AREA]
    points = _CELL * sums[:, :3] / sums[:, 4:]
    return points[abs(points[:, :2]).max(axis=1) < _MAX_OFFSET]
