"""Cubes of a depth frame as small pictures, in which a hand looks the same at any distance and through any lens."""

from dataclasses import dataclass

import numba
import numpy as np

from handspan.core.rotations import Array, from_axes, lengths

NEAREST, FARTHEST = 0.1, 2.2
# Places to look are the centres of what each cell of a grid holds, if that is more than a speck.
_CELL, _SPECK = 0.1, 6e-4
_CELLS = 64


@dataclass(frozen=True, eq=False)
class Windows:
    """N cubes, each facing the camera. Local coordinates run from -1 to 1, with x and y in perspective."""

    centres: Array
    """(N, 3)"""
    reach: Array
    """(N,): half the side, in metres."""
    axes: Array
    """(N, 3, 3): right, down and away, as columns. A reflection gives a mirror image."""

    @classmethod
    def facing(cls, centres: Array, reach: Array | float, up: Array, mirrored: Array | bool = False) -> "Windows":
        axes = from_axes(centres, np.broadcast_to(-up, centres.shape))[..., [2, 0, 1]]
        axes[..., 0] *= np.where(mirrored, -1, 1)[..., None]
        return cls(centres, np.broadcast_to(reach, len(centres)), axes)

    def to_local(self, points: Array) -> Array:
        """Points (N, J, 3) in the camera's frame."""
        local, distance = (points - self.centres[:, None]) @ self.axes, lengths(self.centres)[:, None, None]
        local[..., :2] /= 1 + local[..., 2:] / distance
        return local / self.reach[:, None, None]

    def to_camera(self, local: Array) -> Array:
        local = local * self.reach[:, None, None]
        local[..., :2] *= 1 + local[..., 2:] / lengths(self.centres)[:, None, None]
        return local @ self.axes.swapaxes(1, 2) + self.centres[:, None]

    def pictures(self, frames: Array, lenses: Array, which: Array, side: int) -> Array:
        """(N, side, side, 1), from 0 at the back of the cube, or for no reading, to 2 at its front.

        `frames` (F, H, W) are millimetres, `lenses` (F, 4) their intrinsics, and `which` (N,) each window's frame.
        """
        table = np.column_stack([self.centres, self.reach, self.axes.reshape(-1, 9), lenses[which]]).astype(np.float32)
        return _cut(frames, which.astype(np.int64), table, side)[..., None]


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _cut(frames: Array, which: Array, table: Array, side: int) -> Array:
    pictures = np.empty((len(table), side, side), np.float32)
    height, width = frames.shape[1:]
    one, half = np.float32(1), np.float32(0.5)
    steps = (np.arange(side).astype(np.float32) + half) * np.float32(2 / side) - one
    places, scales = np.empty(side, np.int32), np.empty(side, np.float32)
    for n in range(len(table)):
        x, y, z, reach, rx, dx, _, ry, dy, _, rz, dz, _, fx, fy, cx, cy = table[n]
        distance, frame = np.sqrt(x * x + y * y + z * z), frames[which[n]].ravel()
        for row in range(side):
            down = reach * steps[row]
            for column in range(side):
                right = reach * steps[column]
                inverse = one / max(z + right * rz + down * dz, np.float32(0.01))
                u = (x + right * rx + down * dx) * inverse * fx + cx + half
                v = (y + right * ry + down * dy) * inverse * fy + cy + half
                inside = (u >= 0) & (u < width) & (v >= 0) & (v < height)
                places[column] = np.int32(v) * width + np.int32(u) if inside else 0
                scales[column] = inverse * np.float32(0.001) if inside else 0
            for column in range(side):
                # How much further the surface is than the cube's middle plane, along this ray.
                ratio = frame[places[column]] * scales[column]
                nearness = min(max(one - (ratio - one) * distance / reach, np.float32(0)), np.float32(2))
                pictures[n, row, column] = nearness if ratio > 0 else 0
    return pictures


@numba.njit(cache=True, nogil=True, error_model="numpy")
def places_to_look(frame: Array, lens: Array) -> Array:
    """(N, 3): points about 10 cm apart on every surface of a frame in millimetres that is within range."""
    fx, fy, cx, cy = lens
    step = max(1, int(abs(fx) / 110))
    slots, sums, count = np.zeros((_CELLS, _CELLS, int(FARTHEST / _CELL) + 1), np.int32), np.zeros((8192, 5)), 0
    for v in range(0, frame.shape[0], step):
        for u in range(0, frame.shape[1], step):
            z = frame[v, u] * 0.001
            x, y = (u - cx) / fx * z, (v - cy) / fy * z
            if NEAREST < z < FARTHEST and max(abs(x), abs(y)) < (_CELLS // 2 - 1) * _CELL:
                i, j, k = int(x / _CELL + _CELLS // 2), int(y / _CELL + _CELLS // 2), int(z / _CELL)
                if slots[i, j, k] == 0 and count + 1 < len(sums):
                    count += 1
                    slots[i, j, k] = count
                slot = slots[i, j, k]
                sums[slot, 0] += x
                sums[slot, 1] += y
                sums[slot, 2] += z
                sums[slot, 3] += 1
                sums[slot, 4] += (step * z) ** 2 / abs(fx * fy)
    places, kept = np.empty((count, 3)), 0
    for slot in range(1, count + 1):
        if sums[slot, 4] > _SPECK:
            for axis in range(3):
                places[kept, axis] = sums[slot, axis] / sums[slot, 3]
            kept += 1
    return places[:kept]
