"""Depth as voxels, after section 4.3 of Supančič and others (2015).

Everything behind a surface counts as filled, so a volume is known from how many voxels of each column are filled, and
the Hamming distance between two volumes is the sum of the differences of those counts.
"""

import numba
import numpy as np

from handspan.core.arrays import Array
from handspan.core.camera import Camera

VOXEL, SCENE, SIDE = 0.01, 200, 30
_HALF = SIDE // 2
# A window is searched if its centre is within this many voxels of the surface in its column.
_DEPTH_TOLERANCE = 2
# And if this many metres around its centre are in view. An arm that the frame cuts off looks like a fist.
_IN_VIEW = 0.06
_ORIGIN = np.array([-SCENE / 2, -SCENE / 2, 0]) * VOXEL


def surface(frame: Array, camera: Camera) -> Array:
    """(SCENE, SCENE), by y and x: the nearest voxel with a reading, or SCENE + SIDE if the column has none."""
    return _surface(frame, np.array(camera.values, np.float64))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _surface(frame: Array, intrinsics: Array) -> Array:
    nearest = np.full((SCENE, SCENE), SCENE + SIDE, np.int16)
    for v in range(frame.shape[0]):
        for u in range(frame.shape[1]):
            z = frame[v, u] / (1000 * VOXEL)
            x = (u - intrinsics[2]) / intrinsics[0] * z + SCENE / 2
            y = (v - intrinsics[3]) / intrinsics[1] * z + SCENE / 2
            if 0 < z < SCENE and 0 <= x < SCENE and 0 <= y < SCENE:
                nearest[int(y), int(x)] = min(nearest[int(y), int(x)], int(z))
    return nearest


def occupied_windows(nearest: Array, camera: Camera, size: tuple[int, int]) -> Array:
    """(N, 3): the centre voxels, as x, y, z, of the windows whose centre is neither empty, occluded nor out of view."""
    y, x = np.nonzero(nearest < SCENE)
    points = centres(np.column_stack([x, y, nearest[y, x] + 0.5]))
    pixels, margin = camera.project(points), _IN_VIEW * camera.fy / points[:, 2:]
    x, y = (axis[((pixels >= margin) & (pixels + margin <= size)).all(axis=1)] for axis in (x, y))
    z = nearest[y, x][:, None] + np.arange(-_DEPTH_TOLERANCE, _DEPTH_TOLERANCE + 1)
    return np.stack(np.broadcast_arrays(x[:, None], y[:, None], z), axis=-1).reshape(-1, 3)


def padded(nearest: Array) -> Array:
    """So that the window centred on (x, y) starts at [y, x]."""
    return np.pad(nearest, _HALF, constant_values=SCENE + SIDE)


def counts(nearest: Array, positions: Array) -> Array:
    """(N, SIDE, SIDE): the filled voxels in each column of each window."""
    views = np.lib.stride_tricks.sliding_window_view(padded(nearest), (SIDE, SIDE))[positions[:, 1], positions[:, 0]]
    return (positions[:, 2, None, None].astype(np.int16) + _HALF - views).clip(0, SIDE).astype(np.uint8)


def occupancy(counts: Array) -> Array:
    """(N, 3): each window's filled columns: in all, on its border, and in its central 7x7 at about its own depth."""
    filled, middle = counts > 0, counts[:, _HALF - 3 : _HALF + 4, _HALF - 3 : _HALF + 4]
    parts = filled, filled[:, 1:-1, 1:-1], (middle > _HALF - 7) & (middle < _HALF + 7)
    whole, inner, solid = (part.reshape(len(part), part[:1].size).sum(axis=1, dtype=np.int16) for part in parts)
    return np.column_stack([whole, whole - inner, solid])


def centres(positions: Array) -> Array:
    """The centres, in metres, of the windows at those voxels."""
    return positions * VOXEL + _ORIGIN


def window_on(nearest: Array, point: Array) -> Array | None:
    """The position of the window on the surface voxel nearest to `point`, if that is within 8 cm."""
    y, x = np.nonzero(nearest < SCENE)
    positions = np.column_stack([x, y, nearest[y, x]])
    squared_distances = ((centres(positions) - point) ** 2).sum(axis=1)
    return positions[squared_distances.argmin()] if len(positions) and squared_distances.min() < 0.08**2 else None
