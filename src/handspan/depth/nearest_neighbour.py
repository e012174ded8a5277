"""Exact nearest-neighbour search between windows and exemplars, by branch and bound.

Summing columns in blocks can only shrink an L1 distance, so block sums give lower bounds, and so does the bounding box
of a group of exemplars' block sums. The exemplars are kept in a k-d tree of such boxes. The best distance so far is
shared by all windows, and most windows are pruned near the root.
"""

import numba
import numpy as np

from handspan.core.arrays import Array
from handspan.depth.voxels import SIDE, padded

_LEAF = 16
# Block sums are padded to lengths that suit vector instructions.
_COARSE, _FINE, _CELLS = 32, 112, SIDE * SIDE
_HALF = SIDE // 2


class Index:
    """Exemplars (N, SIDE, SIDE) in a complete k-d tree, each node split on the block sum of largest variance."""

    def __init__(self, exemplars: Array) -> None:
        count = len(exemplars)
        fine = exemplars.reshape(count, 10, 3, 10, 3).sum(axis=(2, 4), dtype=np.int16)
        coarse = np.pad(
            fine.reshape(count, 5, 2, 5, 2).sum(axis=(2, 4), dtype=np.int16).reshape(count, 25), ((0, 0), (0, 7))
        )
        leaves = 2 ** max(0, int(np.log2(count / _LEAF)))
        starts, self._order = np.arange(leaves + 1) * count // leaves, np.arange(count)
        for nodes in 2 ** np.arange(int(np.log2(leaves))):
            edges, values = starts[:: leaves // nodes], coarse[self._order].astype(np.float32)
            sizes = np.diff(edges)
            variance = (
                np.add.reduceat(values**2, edges[:-1]) - np.add.reduceat(values, edges[:-1]) ** 2 / sizes[:, None]
            )
            along = values[np.arange(count), variance.argmax(axis=1).repeat(sizes)].astype(int)
            self._order = self._order[np.argsort(np.arange(nodes).repeat(sizes) * 2**11 + along, kind="stable")]
        coarse = coarse[self._order]
        # Node n has children 2n and 2n + 1, and the root is 1.
        low, high = (np.zeros((2 * leaves, _COARSE), np.int16) for _ in range(2))
        for boxes, extreme in ((low, np.minimum), (high, np.maximum)):
            boxes[leaves:] = extreme.reduceat(coarse, starts[:-1])
            for nodes in 2 ** np.arange(int(np.log2(leaves)))[::-1]:
                boxes[nodes : 2 * nodes] = extreme(
                    boxes[2 * nodes : 4 * nodes : 2], boxes[2 * nodes + 1 : 4 * nodes : 2]
                )
        fine = np.pad(fine.reshape(count, 100)[self._order], ((0, 0), (0, _FINE - 100)))
        self._parts = (
            low,
            high,
            starts,
            coarse,
            fine,
            self._order,
            np.ascontiguousarray(exemplars).reshape(count, _CELLS),
        )

    def nearest(self, surface: Array, positions: Array, bound: int = SIDE**3 + 1) -> tuple[int, int, int] | None:
        """The distance, the window's index and the exemplar's, or `None` if no pair's distance is below `bound`."""
        # A shuffled order finds a tight bound early.
        window_order = np.random.default_rng(0).permutation(len(positions))
        distance, window, exemplar = _search(
            padded(surface), np.ascontiguousarray(positions, np.int64), window_order, bound, *self._parts
        )
        return (distance, window, exemplar) if window >= 0 else None


@numba.njit(inline="always")
def _l1_distance(one: Array, rows: Array, row: int, length: int) -> int:
    total = np.int32(0)
    for k in range(length):
        total = np.int32(total + abs(np.int32(np.int32(one[k]) - np.int32(rows[row, k]))))
    return int(total)


@numba.njit(inline="always")
def _distance_to_box(sums: Array, low: Array, high: Array, node: int) -> int:
    total = np.int16(0)
    for k in range(_COARSE):
        total = np.int16(total + max(np.int16(low[node, k] - sums[k]), np.int16(sums[k] - high[node, k]), np.int16(0)))
    return int(total)


@numba.njit(cache=True, nogil=True)
def _window_features(surface: Array, position: Array, cells: Array, fine: Array, coarse: Array) -> None:
    """Fill in a window's counts and block sums."""
    back, columns = np.int16(position[2] + _HALF), np.empty(SIDE, np.int16)
    coarse[:] = 0
    for band in range(10):
        columns[:] = 0
        for row in range(3 * band, 3 * band + 3):
            line, filled = surface[position[1] + row, position[0] :], cells[row * SIDE :]
            for k in range(SIDE):
                count = min(max(np.int16(back - line[k]), np.int16(0)), np.int16(SIDE))
                filled[k] = count
                columns[k] += count
        for block in range(10):
            fine[10 * band + block] = columns[3 * block] + columns[3 * block + 1] + columns[3 * block + 2]
            coarse[band // 2 * 5 + block // 2] += fine[10 * band + block]


@numba.njit(cache=True, nogil=True)
def _search(
    surface: Array,
    positions: Array,
    window_order: Array,
    best: int,
    low: Array,
    high: Array,
    starts: Array,
    coarse: Array,
    fine: Array,
    order: Array,
    cells: Array,
) -> tuple[int, int, int]:
    own_cells, own_fine, own_coarse = np.empty(_CELLS, np.uint8), np.zeros(_FINE, np.int16), np.zeros(_COARSE, np.int16)
    leaves, stack, best_window, best_exemplar = len(starts) - 1, np.empty(128, np.int64), -1, -1
    for window in window_order:
        _window_features(surface, positions[window], own_cells, own_fine, own_coarse)
        stack[0], depth = 1, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if _distance_to_box(own_coarse, low, high, node) >= best:
                continue
            if node < leaves:
                stack[depth], stack[depth + 1] = 2 * node, 2 * node + 1
                depth += 2
                continue
            for row in range(starts[node - leaves], starts[node - leaves + 1]):
                if (
                    _distance_to_box(own_coarse, coarse, coarse, row) < best
                    and _l1_distance(own_fine, fine, row, _FINE) < best
                ):
                    distance = _l1_distance(own_cells, cells, order[row], _CELLS)
                    if distance < best:
                        best, best_window, best_exemplar = distance, window, order[row]
    return best, best_window, best_exemplar
