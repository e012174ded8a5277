"""Exact nearest-neighbour search between windows and exemplars, by branch and bound.

The distance is Hamming's, with voxels weighted by their nearness to the window's centre, so that the hand counts for
more than the forearm and the clutter around it. Columns that the window has not seen match anything.

Summing columns in blocks can only shrink an L1 distance, so block sums give lower bounds, and so does the bounding box
of a group of exemplars' block sums. The exemplars are kept in a k-d tree of such boxes.
"""

import numba
import numpy as np

from handspan.core.arrays import Array
from handspan.depth.voxels import OFFSETS, SIDE, UNSEEN

_LEAF, _CELLS = 16, SIDE * SIDE
# Block sums are padded to lengths that suit vector instructions.
_COARSE, _FINE = 32, 112
# Blocks are smallest where the weights are largest. A coarse block is four fine ones.
_BANDS = np.digitize(np.arange(SIDE), [5, 9, 11, 13, 15, 17, 19, 21, 25])
_BLOCKS = (10 * _BANDS[:, None] + _BANDS).ravel()
_GAUSSIAN = np.exp(-0.5 * (OFFSETS / 6) ** 2)
# (cells, count): the weight of a column's filled voxels, in whole numbers.
WEIGHTS = np.rint(60 * np.outer(np.outer(_GAUSSIAN, _GAUSSIAN), np.cumsum([0, *_GAUSSIAN]) / _GAUSSIAN.sum())).astype(
    np.uint8
)
_FARTHEST = int(WEIGHTS[:, -1].sum()) + 1
# The least and the most that a count may weigh.
_LIGHTEST, _HEAVIEST = (WEIGHTS[:, [*range(UNSEEN), unseen]].copy() for unseen in (0, SIDE))


class Index:
    """Exemplars (N, SIDE, SIDE) in a complete k-d tree, each node split on the block sum of largest variance."""

    def __init__(self, exemplars: Array) -> None:
        count = len(exemplars)
        cells, fine, coarse = _features(np.ascontiguousarray(exemplars), _LIGHTEST)
        leaves = 2 ** max(0, int(np.log2(count / _LEAF)))
        starts, order = np.arange(leaves + 1) * count // leaves, np.arange(count)
        for nodes in 2 ** np.arange(int(np.log2(leaves))):
            edges, values = starts[:: leaves // nodes], coarse[order].astype(np.float32)
            sizes = np.diff(edges)
            variance = (
                np.add.reduceat(values**2, edges[:-1]) - np.add.reduceat(values, edges[:-1]) ** 2 / sizes[:, None]
            )
            along = values[np.arange(count), variance.argmax(axis=1).repeat(sizes)].astype(int)
            order = order[np.argsort(np.arange(nodes).repeat(sizes) * _FARTHEST + along, kind="stable")]
        coarse = coarse[order]
        # Node n has children 2n and 2n + 1, and the root is 1.
        low, high = (np.zeros((2 * leaves, _COARSE), np.int16) for _ in range(2))
        for boxes, extreme in ((low, np.minimum), (high, np.maximum)):
            boxes[leaves:] = extreme.reduceat(coarse, starts[:-1])
            for nodes in 2 ** np.arange(int(np.log2(leaves)))[::-1]:
                boxes[nodes : 2 * nodes] = extreme(
                    boxes[2 * nodes : 4 * nodes : 2], boxes[2 * nodes + 1 : 4 * nodes : 2]
                )
        self._parts = (low, high, starts, order, cells, fine[order], coarse)
        self._all = np.ones(count, bool)

    def nearest_to_each(self, windows: "Queries", count: int) -> tuple[Array, Array]:
        """The distances and the exemplars (N, count) of each window's nearest, of which there must be that many."""
        matches = np.full((len(windows), count, 3), _FARTHEST)
        _search(windows.least, windows.most, *self._parts, self._all, matches)
        return matches[..., 0], matches[..., 2]

    def nearest_pairs(self, windows: "Queries", count: int, allowed: Array | None = None) -> Array:
        """(3, up to count): the distances, windows and exemplars of the nearest pairs. `allowed` marks exemplars."""
        matches = np.full((1, count, 3), _FARTHEST)
        _search(windows.least, windows.most, *self._parts, self._all if allowed is None else allowed, matches)
        return matches[0, matches[0, :, 0] < _FARTHEST].T


class Queries:
    """Windows (N, SIDE, SIDE), prepared once for any number of indices."""

    def __init__(self, counts: Array) -> None:
        self.least, self.most = (_features(np.ascontiguousarray(counts), table) for table in (_LIGHTEST, _HEAVIEST))
        self.unseen = (self.most[2] - self.least[2]).sum(axis=1) / _FARTHEST
        """Each window's share of weight that is out of the frame."""

    def __len__(self) -> int:
        return len(self.unseen)


@numba.njit(cache=True, nogil=True)
def _features(counts: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The weighted columns, and their sums in fine and coarse blocks."""
    count, flat = len(counts), counts.reshape(-1, _CELLS)
    cells = np.empty((count, _CELLS), np.uint8)
    fine, coarse = np.zeros((count, _FINE), np.int16), np.zeros((count, _COARSE), np.int16)
    for n in range(count):
        for k in range(_CELLS):
            cells[n, k] = weight = weights[k, flat[n, k]]
            fine[n, _BLOCKS[k]] += weight
        for k in range(100):
            coarse[n, k // 20 * 5 + k % 10 // 2] += fine[n, k]
    return cells, fine, coarse


@numba.njit(inline="always")
def _distance(least: Array, most: Array, window: int, cells: Array, row: int) -> int:
    total = np.int32(0)
    for k in range(_CELLS):
        nearest = min(max(cells[row, k], least[window, k]), most[window, k])
        total = np.int32(total + abs(np.int32(np.int32(cells[row, k]) - np.int32(nearest))))
    return int(total)


@numba.njit(inline="always")
def _gap(least: Array, most: Array, window: int, low: Array, high: Array, row: int, length: int) -> int:
    """The L1 distance between two boxes of block sums."""
    total = np.int16(0)
    for k in range(length):
        above = np.int16(low[row, k] - most[window, k])
        below = np.int16(least[window, k] - high[row, k])
        total = np.int16(total + max(above, below, np.int16(0)))
    return int(total)


@numba.njit(cache=True, nogil=True)
def _search(
    least: tuple[Array, Array, Array],
    most: tuple[Array, Array, Array],
    low: Array,
    high: Array,
    starts: Array,
    order: Array,
    cells: Array,
    fine: Array,
    coarse: Array,
    allowed: Array,
    matches: Array,
) -> None:
    """Keep each window's best matches sorted in its own row of `matches`, or all windows' in its only row."""
    (least_cells, least_fine, least_coarse), (most_cells, most_fine, most_coarse) = least, most
    leaves, stack = len(starts) - 1, np.empty((64, 2), np.int64)
    for window in range(len(least_cells)):
        best = matches[window % len(matches)]
        stack[0, 0], stack[0, 1], depth, bound = 1, 0, 1, best[-1, 0]
        while depth:
            depth -= 1
            node = stack[depth, 0]
            if stack[depth, 1] >= bound:
                continue
            if node < leaves:
                one = _gap(least_coarse, most_coarse, window, low, high, 2 * node, _COARSE)
                other = _gap(least_coarse, most_coarse, window, low, high, 2 * node + 1, _COARSE)
                # The nearer child is searched first, which tightens the bound early.
                stack[depth, 0], stack[depth, 1] = 2 * node + (one <= other), max(one, other)
                stack[depth + 1, 0], stack[depth + 1, 1] = 2 * node + (one > other), min(one, other)
                depth += 2
                continue
            for row in range(starts[node - leaves], starts[node - leaves + 1]):
                if _gap(least_coarse, most_coarse, window, coarse, coarse, row, _COARSE) >= bound:
                    continue
                if _gap(least_fine, most_fine, window, fine, fine, row, _FINE) >= bound:
                    continue
                distance = _distance(least_cells, most_cells, window, cells, order[row])
                if distance < bound and allowed[order[row]]:
                    rank = len(best) - 1
                    while rank and best[rank - 1, 0] > distance:
                        for k in range(3):
                            best[rank, k] = best[rank - 1, k]
                        rank -= 1
                    best[rank, 0], best[rank, 1], best[rank, 2] = distance, window, order[row]
                    bound = best[-1, 0]
