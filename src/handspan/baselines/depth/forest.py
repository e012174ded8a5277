"""The baselines' forests. A node compares the depths at two offsets from a pixel, and a leaf holds a vector."""

from collections.abc import Mapping, Sequence

import numba
import numpy as np

from handspan.baselines.depth.crops import LEVELS
from handspan.core.arrays import Array

Trees = dict[str, Array]


class Forest:
    """Images are crops, in floats or bytes, and `pixels` (N, 3) are each an image, a row and a column."""

    def __init__(self, stored: Mapping[str, Array]) -> None:
        self._values = stored["values"].astype(np.float32).reshape(len(stored["values"]), -1)
        self._links, self._roots = links, roots = stored["links"].astype(int), stored["roots"].astype(int)
        self._offsets = stored["offsets"].astype(np.int16).reshape(len(links), 4)
        self._thresholds = stored["thresholds"].astype(np.float32).reshape(len(links))
        # The compiled traversal checks no bounds, and a file may come from anyone.
        valid = np.where(
            links > 0, (links > np.arange(len(links))) & (links + 1 < len(links)), -links < len(self._values)
        )
        if not (valid.all() and 0 <= roots.min() <= roots.max() < len(links)):
            raise ValueError("its trees are broken")

    def leaves(self, images: Array, pixels: Array) -> Array:
        """(N, trees): the number of the leaf that each pixel reaches."""
        thresholds = self._thresholds * np.float32(LEVELS) if images.dtype == np.uint8 else self._thresholds
        return _leaves(images, pixels.astype(np.int32), self._offsets, thresholds, self._links, self._roots)

    def __call__(self, images: Array, pixels: Array) -> Array:
        """Each tree's prediction (N, trees, D)."""
        return self._values[self.leaves(images, pixels)]

    def sum(self, images: Array, pixels: Array) -> Array:
        """A boosted forest's prediction (N, D)."""
        parts = np.array_split(pixels, 1 + len(pixels) * len(self._roots) // 2**20)
        return np.concatenate([_summed(self._values, self.leaves(images, part)) for part in parts])

    def mean(self, images: Array, pixels: Array) -> Array:
        """A random forest's prediction (N, D)."""
        return self.sum(images, pixels) / len(self._roots)


def corners(tables: Array) -> Array:
    """The pixels for a forest whose offsets are the rows and columns of tables of features."""
    return np.outer(np.arange(len(tables)), (1, 0, 0)).astype(np.int32)


def joined(forests: Sequence[Trees]) -> Trees:
    """One forest of all their trees."""
    nodes, leaves = (np.cumsum([0, *(len(each[key]) for each in forests[:-1])]) for key in ("links", "values"))
    moved = [
        each | {"roots": each["roots"] + node, "links": each["links"] + np.where(each["links"] > 0, node, -leaf)}
        for each, node, leaf in zip(forests, nodes, leaves, strict=True)
    ]
    whole = {key: np.concatenate([each[key] for each in moved]) for key in moved[0]}
    return whole | {"links": whole["links"].astype(np.int32), "values": whole["values"].astype(np.float16)}


@numba.njit(forceinline=True)
def _depth(images: Array, image: int, y: int, x: int) -> np.float32:
    """Outside an image is background."""
    inside = (np.uint64(y) < np.uint64(images.shape[1])) & (np.uint64(x) < np.uint64(images.shape[2]))
    return np.float32(images[np.uint64(image), np.uint64(y * inside), np.uint64(x * inside)] * inside)


@numba.njit(forceinline=True)
def difference(images: Array, pixels: Array, sample: int, offsets: Array, row: int | np.uint64) -> np.float32:
    """The feature that one row of `offsets` gives at one row of `pixels`."""
    image, y, x = pixels[sample, 0], pixels[sample, 1], pixels[sample, 2]
    first = _depth(images, image, y + offsets[row, 0], x + offsets[row, 1])
    return _depth(images, image, y + offsets[row, 2], x + offsets[row, 3]) - first


@numba.njit(cache=True, nogil=True)
def _leaves(images: Array, pixels: Array, offsets: Array, thresholds: Array, links: Array, roots: Array) -> Array:
    """A positive link is the first of two children; any other is minus a leaf's number."""
    found = np.empty((len(pixels), len(roots)), np.int64)
    # A block of pixels goes down a tree in step, so that the processor waits for many loads at once.
    nodes = np.empty(32, np.int64)
    for first in range(0, len(pixels), len(nodes)):
        count = min(len(nodes), len(pixels) - first)
        for tree in range(len(roots)):
            nodes[:], descending = roots[tree], True
            while descending:
                descending = False
                for lane in range(count):
                    node = np.uint64(nodes[lane])
                    child = links[node] + (difference(images, pixels, first + lane, offsets, node) > thresholds[node])
                    descending |= links[node] > 0
                    nodes[lane] = child if links[node] > 0 else nodes[lane]
            for lane in range(count):
                found[first + lane, tree] = -links[nodes[lane]]
    return found


@numba.njit(cache=True, nogil=True)
def _summed(values: Array, leaves: Array) -> Array:
    sums = np.zeros((len(leaves), values.shape[1]), np.float32)
    for sample in range(len(leaves)):
        for leaf in leaves[sample]:
            for column in range(values.shape[1]):
                sums[sample, column] += values[leaf, column]
    return sums
