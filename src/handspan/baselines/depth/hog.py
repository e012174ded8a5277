"""Histograms of oriented gradients (HOG) of depth: for `cascades`, `epm` and the shared detector's verifier."""

import numba
import numpy as np

from handspan.baselines.depth.crops import in_floats
from handspan.core.arrays import Array

CELL, _DIRECTIONS, _LAYERS = 4, 8, 6
FEATURES = _DIRECTIONS + _LAYERS


@numba.njit(cache=True, nogil=True, fastmath=True)
def hog_features(images: Array) -> Array:
    """(N, FEATURES, side / CELL, side / CELL): each cell's gradients by direction, and its pixels by depth."""
    count, side = images.shape[:2]
    cells = np.zeros((count, FEATURES, side // CELL, side // CELL), np.float32)
    for n in range(count):
        for y in range(side):
            for x in range(side):
                row, column, nearness = y // CELL, x // CELL, images[n, y, x]
                if nearness > 0:
                    cells[n, _DIRECTIONS + min(int(nearness * _LAYERS / 2), _LAYERS - 1), row, column] += 1 / CELL**2
                across = images[n, y, min(x + 1, side - 1)] - images[n, y, max(x - 1, 0)]
                down = images[n, min(y + 1, side - 1), x] - images[n, max(y - 1, 0), x]
                if across or down:
                    direction = 4 * (down > 0) + 2 * (across > 0) + (abs(across) > abs(down))
                    cells[n, direction, row, column] += min(abs(across) + abs(down), 0.3) / CELL
    return np.sqrt(cells)


def hog_tables(images: Array) -> Array:
    """(N, FEATURES, cells) in bytes, for a forest."""
    tables = np.empty((len(images), FEATURES, (images.shape[1] // CELL) ** 2), np.uint8)
    for start in range(0, len(images), 256):
        part = tables[start : start + 256]
        part[:] = 200 * hog_features(in_floats(images[start : start + 256])).reshape(part.shape)
    return tables
