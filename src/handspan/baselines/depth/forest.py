"""The one forest. A node compares the depths at two offsets from a pixel, and a leaf holds its samples' mean."""

from collections.abc import Mapping

import numba
import numpy as np

from handspan.core.arrays import Array
from handspan.core.parallel import forked_map

_CANDIDATES, _JUDGES, _DEEPEST = 96, 384, 26


def grow(
    pictures: Array, pixels: Array, targets: Array, trees: int, leaf: int, seed: int, workers: int
) -> dict[str, Array]:
    """`pixels` (N, 3) are a picture, row and column. Splits lessen the variance of `targets` (N, D).

    With one-hot targets that is the Gini impurity, so it classifies too. Each tree sees half the samples.
    """
    targets, pixels = np.ascontiguousarray(targets, np.float32), pixels.astype(np.int32)

    def tree(number: int) -> tuple[Array, Array, Array, Array]:
        rows = np.flatnonzero(np.random.default_rng([seed, number]).random(len(pixels)) < 0.5)
        return _grow(
            pictures, pixels, targets, rows if len(rows) else np.arange(len(pixels)), leaf, seed * 1000 + number
        )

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
        # The compiled walk checks nothing, and a file may come from anyone.
        sound = np.where(
            links > 0, (links > np.arange(len(links))) & (links + 1 < len(links)), -links < len(self._values)
        )
        if not (sound.all() and 0 <= roots.min() <= roots.max() < len(links)):
            raise ValueError("its trees are broken")

    def __call__(self, pictures: Array, pixels: Array) -> Array:
        """Each tree's answer (N, trees, D)."""
        return self._values[_leaves(pictures, pixels.astype(np.int32), *self._nodes)]


@numba.njit(forceinline=True)
def _depth(pictures: Array, picture: int, y: int, x: int) -> float:
    """Outside a picture is background."""
    inside = (y >= 0) & (y < pictures.shape[1]) & (x >= 0) & (x < pictures.shape[2])
    return pictures[picture, y * inside, x * inside] * inside


@numba.njit(forceinline=True)
def _difference(pictures: Array, pixels: Array, sample: int, offsets: Array, row: int) -> float:
    picture, y, x = pixels[sample, 0], pixels[sample, 1], pixels[sample, 2]
    first = _depth(pictures, picture, y + offsets[row, 0], x + offsets[row, 1])
    return _depth(pictures, picture, y + offsets[row, 2], x + offsets[row, 3]) - first


@numba.njit(cache=True, nogil=True)
def _leaves(pictures: Array, pixels: Array, offsets: Array, thresholds: Array, links: Array, roots: Array) -> Array:
    """A positive link is the first of two children; any other is minus a leaf's number."""
    found = np.empty((len(pixels), len(roots)), np.int64)
    for tree in range(len(roots)):
        for sample in range(len(pixels)):
            node = roots[tree]
            while links[node] > 0:
                node = links[node] + (_difference(pictures, pixels, sample, offsets, node) > thresholds[node])
            found[sample, tree] = -links[node]
    return found


@numba.njit(cache=True, fastmath=True)
def _gain(
    pictures: Array, pixels: Array, rows: Array, centred: Array, test: Array, threshold: float, least: int
) -> float:
    """In proportion to the variance that a split explains; none if a side would have fewer than `least`."""
    count, above = 0, np.zeros(centred.shape[1], np.float32)
    for index in range(len(rows)):
        if _difference(pictures, pixels, rows[index], test, 0) > threshold:
            count += 1
            for column in range(len(above)):
                above[column] += centred[index, column]
    if count < least or len(rows) - count < least:
        return 0.0
    return float(np.sum(above * above)) / (count * (len(rows) - count))


@numba.njit(cache=True)
def _best_split(pictures: Array, pixels: Array, targets: Array, rows: Array, leaf: int) -> tuple[Array, float, float]:
    """Offsets, threshold and gain, judged on a few of `rows`."""
    judges = rows if len(rows) <= _JUDGES else rows[np.random.randint(0, len(rows), _JUDGES)]
    centred, least = targets[judges], max(1, leaf * len(judges) // len(rows))
    centred -= centred.sum(axis=0) / np.float32(len(judges))
    tests, thresholds, gains = np.zeros((_CANDIDATES, 4), np.int16), np.zeros(_CANDIDATES), np.zeros(_CANDIDATES)
    for n in range(_CANDIDATES):
        spread = pictures.shape[1] * 0.3 * np.random.random()
        for axis in range(4):
            tests[n, axis] = np.rint(np.random.normal(0.0, spread))
        # Some compare with the pixel itself, and some with nothing, which asks for the depth.
        if n % 4 < 2:
            tests[n, :2] = 1000 * (n % 4)
        thresholds[n] = _difference(pictures, pixels, judges[np.random.randint(0, len(judges))], tests, n)
        thresholds[n] += np.random.normal(0.0, 0.05)
        gains[n] = _gain(pictures, pixels, judges, centred, tests[n:], thresholds[n], least)
    best = gains.argmax()
    return tests[best], thresholds[best], gains[best] - 1e-6


@numba.njit(cache=True)
def _grow(
    pictures: Array, pixels: Array, targets: Array, rows: Array, leaf: int, seed: int
) -> tuple[Array, Array, Array, Array]:
    np.random.seed(seed % 2**32)
    room = 4 * len(rows) // leaf + 3
    offsets, thresholds, links = np.zeros((room, 4), np.int16), np.zeros(room, np.float32), np.zeros(room, np.int32)
    values, nodes, leaves, waiting = np.zeros((room // 2 + 1, targets.shape[1]), np.float32), 1, 0, [(0, 0, rows)]
    while waiting:
        node, depth, rows = waiting.pop()
        if len(rows) >= 2 * leaf and depth < _DEEPEST and nodes + 2 <= room:
            offsets[node], thresholds[node], gain = _best_split(pictures, pixels, targets, rows, leaf)
            above = np.array([_difference(pictures, pixels, row, offsets, node) > thresholds[node] for row in rows])
            if gain > 0 and 0 < above.sum() < len(rows):
                links[node], nodes = nodes, nodes + 2
                waiting += [(nodes - 2, depth + 1, rows[~above]), (nodes - 1, depth + 1, rows[above])]
                continue
        links[node], values[leaves], leaves = -leaves, targets[rows].sum(axis=0) / len(rows), leaves + 1
    return offsets[:nodes], thresholds[:nodes], links[:nodes], values[:leaves]
