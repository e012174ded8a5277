"""Where a hand is in a crop, from its joints."""

from collections.abc import Sequence

import numpy as np

from handspan.core.arrays import Array
from handspan.core.skeleton import CONNECTIONS


def bone_distances(joints: Array, cells: int, bones: Sequence[tuple[int, int]] = CONNECTIONS) -> Array:
    """(..., cells, cells): from each cell to the nearest bone. It and `joints` (..., 21, 2) are in crop sides."""
    points = (joints[..., 0] + 1j * joints[..., 1]).astype(np.complex64)
    starts, ends = (points[..., list(column), None, None] for column in zip(*bones, strict=True))
    along = (np.arange(cells, dtype=np.float32) + 0.5) / cells
    offsets, spans = along + 1j * along[:, None] - starts, ends - starts + 1e-6
    return np.asarray(np.abs(offsets - (offsets / spans).real.clip(0, 1) * spans).min(axis=-3))
