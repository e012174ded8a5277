"""The baselines' random forest. A node compares the depths at two offsets from a pixel; a leaf holds a mean target."""

from collections.abc import Mapping

import numba
import numpy as np

from handspan.core.arrays import Array
from handspan.core.parallel import forked_map

_CANDIDATES, _SUBSAMPLE, _MAX_DEPTH = 96, 384, 26


def train_forest(
    images: Array, pixels: Array, targets: Array, trees: int, leaf: int, seed: int, workers: int
) -> dict[str, Array]:
    """Train a forest. `pixels` (N, 3) are an image, row and column. Splits reduce the variance of `targets` (N, D).

    With one-hot targets that is the Gini impurity, so it classifies too. Each tree sees half the samples.
    """
    targets, pixels = np.ascontiguousarray(targets, np.float32), pixels.astype(np.int32)

    def tree(number: int) -> tuple[Array, Array, Array, Array]:
        rows = np.flatnonzero(np.random.default_rng([seed, number]).random(len(pixels)) < 0.5)
        return _grow(images, pixels, targets, rows if len(rows) else np.arange(len(pixels)), leaf, seed * 1000 + number)

    offsets, thresholds, links, values = zip(*forked_map(tree, range(trees), workers), strict=True)
    roots, leaves = (np.cumsum([0, *map(len, parts[:-1])]) for parts in (links, values))
    joined = [np.where(own > 0, own + root, own - first) for own, root, first in zip(links, roots, leaves, strict=True)]
    parts = {
        "offsets": offsets,
        "thresholds": thresholds,
        "links": joined,
        "values": [v.astype(np.float16) for v in values],
    }
    return {"roots": roots, **{name: np.concatenate(part) for name, part in parts.items()}}


class Forest:
    def __init__(self, stored: Mapping[str, Array]) -> None:
        self._values = stored["values"].astype(np.float32)
        links = stored["links"].astype(int)
        roots = stored["roots"].astype(int)
        self._nodes = (
            stored["offsets"].astype(np.int16).reshape(len(links), 4),
            stored["thresholds"].astype(np.float32).reshape(len(links)),
            links,
            roots,
        )
        # The compiled traversal checks no bounds, and a file may come from anyone.
        valid = np.where(
            links > 0, (links > np.arange(len(links))) & (links + 1 < len(links)), -links < len(self._values)
        )
        if not (valid.all() and 0 <= roots.min() <= roots.max() < len(links)):
            raise ValueError("its trees are broken")

    def __call__(self, images: Array, pixels: Array) -> Array:
        """Each tree's prediction (N, trees, D)."""
        return self._values[_leaves(images, pixels.astype(np.int32), *self._nodes)]


@numba.njit(forceinline=True)
def _depth(images: Array, image: int, y: int, x: int) -> float:
    """Outside an image is background."""
    inside = (y >= 0) & (y < images.shape[1]) & (x >= 0) & (x < images.shape[2])
    return images[image, y * inside, x * inside] * inside


@numba.njit(forceinline=True)
def _difference(images: Array, pixels: Array, sample: int, offsets: Array, row: int) -> float:
    image, y, x = pixels[sample, 0], pixels[sample, 1], pixels[sample, 2]
    first = _depth(images, image, y + offsets[row, 0], x + offsets[row, 1])
    return _depth(images, image, y + offsets[row, 2], x + offsets[row, 3]) - first


@numba.njit(cache=True, nogil=True)
def _leaves(images: Array, pixels: Array, offsets: Array, thresholds: Array, links: Array, roots: Array) -> Array:
    """A positive link is the first of two children; any other is minus a leaf's number."""
    found = np.empty((len(pixels), len(roots)), np.int64)
    for tree in range(len(roots)):
        for sample in range(len(pixels)):
            node = roots[tree]
            while links[node] > 0:
                node = links[node] + (_difference(images, pixels, sample, offsets, node) > thresholds[node])
            found[sample, tree] = -links[node]
    return found


@numba.njit(cache=True, fastmath=True)
def _gain(
    images: Array, pixels: Array, rows: Array, centred: Array, test: Array, threshold: float, min_leaf: int
) -> float:
    """In proportion to the variance that a split explains; none if a side would have fewer than `min_leaf`."""
    count, above = 0, np.zeros(centred.shape[1], np.float32)
    for index in range(len(rows)):
        if _difference(images, pixels, rows[index], test, 0) > threshold:
            count += 1
            for column in range(len(above)):
                above[column] += centred[index, column]
    if count < min_leaf or len(rows) - count < min_leaf:
        return 0.0
    return float(np.sum(above * above)) / (count * (len(rows) - count))


@numba.njit(cache=True)
def _best_split(images: Array, pixels: Array, targets: Array, rows: Array, leaf: int) -> tuple[Array, float, float]:
    """The best random split's offsets, threshold and gain, evaluated on a subsample of `rows`."""
    subsample = rows if len(rows) <= _SUBSAMPLE else rows[np.random.randint(0, len(rows), _SUBSAMPLE)]
    centred, min_leaf = targets[subsample], max(1, leaf * len(subsample) // len(rows))
    centred -= centred.sum(axis=0) / np.float32(len(subsample))
    tests, thresholds, gains = np.zeros((_CANDIDATES, 4), np.int16), np.zeros(_CANDIDATES), np.zeros(_CANDIDATES)
    for n in range(_CANDIDATES):
        spread = images.shape[1] * 0.3 * np.random.random()
        for axis in range(4):
            tests[n, axis] = np.rint(np.random.normal(0.0, spread))
        # Some features compare with the pixel itself, and some with the background, which tests the depth alone.
        if n % 4 < 2:
            tests[n, :2] = 1000 * (n % 4)
        thresholds[n] = _difference(images, pixels, subsample[np.random.randint(0, len(subsample))], tests, n)
        thresholds[n] += np.random.normal(0.0, 0.05)
        gains[n] = _gain(images, pixels, subsample, centred, tests[n:], thresholds[n], min_leaf)
    best = gains.argmax()
    return tests[best], thresholds[best], gains[best] - 1e-6


@numba.njit(cache=True)
def _grow(
    images: Array, pixels: Array, targets: Array, rows: Array, leaf: int, seed: int
) -> tuple[Array, Array, Array, Array]:
    np.random.seed(seed % 2**32)
    capacity = 4 * len(rows) // leaf + 3
    offsets = np.zeros((capacity, 4), np.int16)
    thresholds = np.zeros(capacity, np.float32)
    links = np.zeros(capacity, np.int32)
    values, nodes, leaves, stack = np.zeros((capacity // 2 + 1, targets.shape[1]), np.float32), 1, 0, [(0, 0, rows)]
    while stack:
        node, depth, rows = stack.pop()
        if len(rows) >= 2 * leaf and depth < _MAX_DEPTH and nodes + 2 <= capacity:
            offsets[node], thresholds[node], gain = _best_split(images, pixels, targets, rows, leaf)
            above = np.array([_difference(images, pixels, row, offsets, node) > thresholds[node] for row in rows])
            if gain > 0 and 0 < above.sum() < len(rows):
                links[node], nodes = nodes, nodes + 2
                stack += [(nodes - 2, depth + 1, rows[~above]), (nodes - 1, depth + 1, rows[above])]
                continue
        links[node], values[leaves], leaves = -leaves, targets[rows].sum(axis=0) / len(rows), leaves + 1
    return offsets[:nodes], thresholds[:nodes], links[:nodes], values[:leaves]
