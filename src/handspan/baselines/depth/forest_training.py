"""Growing forests on images in bytes. A random forest's trees are averaged, and a boosted one's are summed."""

from functools import partial

import numba
import numpy as np
from scipy.special import expit

from handspan.baselines.depth.crops import LEVELS
from handspan.baselines.depth.forest import Forest, Trees, corners, difference, joined
from handspan.core.arrays import Array
from handspan.core.parallel import forked_map

# A node tries this many splits, which are a run of its tree's pool, on a subsample of this size.
_CANDIDATES, _POOL, _SUBSAMPLE, _MAX_DEPTH = 128, 8192, 320, 26
# Boosting: the trees that are grown on one set of gradients, and each one's samples and its least in a leaf.
_TREES_A_ROUND, _BOOSTED_SAMPLES, _BOOSTED_LEAF = 4, 24_000, 60
_RATE, _DAMPING = 0.16, 8
_OUTSIDE = 1000


def train_forest(images: Array, pixels: Array, targets: Array, trees: int, leaf: int, seed: int, workers: int) -> Trees:
    """A random forest. Splits reduce the variance of `targets` (N, D), and each tree sees half the samples.

    With one-hot targets that is the Gini impurity, so it classifies too.
    """
    targets, pixels = np.ascontiguousarray(targets, np.float32), pixels.astype(np.int32)

    def tree(number: int) -> Trees:
        random = np.random.default_rng([seed, number])
        rows = np.flatnonzero(random.random(len(pixels)) < 0.5)
        pool = np.rint(random.normal(size=(_POOL, 4)) * random.uniform(0, 0.3 * images.shape[1], (_POOL, 1)))
        # Some features compare with the pixel itself, and some with the background, which tests the depth alone.
        pool[::4, :2], pool[1::4, :2] = 0, _OUTSIDE
        return _tree(images, pixels, targets, rows if len(rows) else np.arange(len(pixels)), leaf, pool, random)

    return joined(forked_map(tree, range(trees), workers))


def boost_forest(tables: Array, labels: Array, logits: Array, trees: int, seed: int, workers: int) -> Trees:
    """Trees to add to the `logits` (N,) of `labels`, by Newton boosting. Each grows on samples drawn by their errors.

    A sample is a table of features, (rows, columns) in bytes. A node tests an entry, or its difference from another.
    """
    pixels, signs, grown = corners(tables), (2 * labels - 1).astype(np.float32)[:, None], []

    def tree(cumulative: Array, number: int) -> Trees:
        random, count = np.random.default_rng([seed, number]), min(_BOOSTED_SAMPLES, len(pixels))
        rows = cumulative.searchsorted((np.arange(count) + random.random(count)) * cumulative[-1] / count)
        entries = random.integers(tables.shape[1:], size=(_POOL, 2))
        pool = np.column_stack([entries + random.integers((-1, -9), (2, 10), (_POOL, 2)), entries])
        pool[::2, :2] = _OUTSIDE
        leaf = max(2, _BOOSTED_LEAF * count // _BOOSTED_SAMPLES)
        return _tree(tables, pixels, signs, rows.clip(0, len(pixels) - 1), leaf, pool, random)

    for first in range(0, trees, _TREES_A_ROUND):
        shares = expit(logits)
        grow = partial(tree, (np.abs(labels - shares) + 1e-9).cumsum(dtype=float))
        forest = joined(forked_map(grow, range(first, first + _TREES_A_ROUND), workers))
        leaves = Forest(forest).leaves(tables, pixels)
        gradients, curvatures = (
            np.bincount(leaves.ravel(), each.repeat(_TREES_A_ROUND), len(forest["values"]))
            for each in (labels - shares, shares * (1 - shares))
        )
        forest["values"] = (_RATE * gradients / (curvatures + _DAMPING)).astype(np.float16)[:, None]
        logits = logits + forest["values"][:, 0].astype(np.float32)[leaves] @ np.ones(_TREES_A_ROUND, np.float32)
        grown.append(forest)
    return joined(grown)


def _tree(
    images: Array, pixels: Array, targets: Array, rows: Array, leaf: int, pool: Array, random: np.random.Generator
) -> Trees:
    nudges = (np.rint(random.normal(0, 0.05 * LEVELS, _POOL)) + 0.5).astype(np.float32)
    offsets, thresholds, links, values = _grow(
        images, pixels, targets, rows, leaf, pool.astype(np.int16), nudges, int(random.integers(2**32))
    )
    return {
        "roots": np.zeros(1, int),
        "offsets": offsets,
        "thresholds": thresholds / np.float32(LEVELS),
        "links": links,
        "values": values,
    }


@numba.njit(cache=True, fastmath=True)
def _features(images: Array, pixels: Array, rows: Array, tests: Array) -> Array:
    """(rows, tests): `difference`, an image at a time, so that each is fetched from memory once."""
    height, width, count = np.uint32(images.shape[1]), np.uint32(images.shape[2]), len(tests)
    down, across = (np.concatenate((tests[:, 0], tests[:, 2])), np.concatenate((tests[:, 1], tests[:, 3])))
    places, inside, depths = (
        np.empty(2 * count, np.uint32),
        np.empty(2 * count, np.uint8),
        np.empty(2 * count, np.uint8),
    )
    flat, features = images.reshape(len(images), -1), np.empty((len(rows), count), np.float32)
    for index, row in enumerate(rows):
        image, top, left = np.uint64(pixels[row, 0]), pixels[row, 1], pixels[row, 2]
        for n in range(2 * count):
            y, x = np.uint32(top + down[n]), np.uint32(left + across[n])
            within = (y < height) & (x < width)
            inside[n], places[n] = within, np.uint32(y * width + x) * within
        for n in range(2 * count):
            depths[n] = flat[image, places[n]]
        for n in range(count):
            second = np.uint64(count + n)
            features[index, n] = np.float32(depths[second] * inside[second]) - np.float32(depths[n] * inside[n])
    return features


@numba.njit(cache=True, fastmath=True)
def _best_split(features: Array, targets: Array, nudges: Array, leaf: int) -> tuple[int, float, float]:
    """The column of `features` whose split explains most of the variance of `targets`, its threshold, and that gain."""
    samples, count = features.shape
    thresholds, counts = np.empty(count, np.float32), np.zeros(count, np.float32)
    start = np.random.randint(0, samples)
    for n in range(count):
        thresholds[n] = features[np.uint32(start + 101 * n) % np.uint32(samples), n] + nudges[n]
    for index in range(samples):
        for n in range(count):
            features[index, n] = np.float32(features[index, n] > thresholds[n])
            counts[n] += features[index, n]
    sums, totals, gains = targets.T @ features, targets.sum(axis=0), np.zeros(count, np.float32)
    for column in range(len(sums)):
        mean = totals[column] / np.float32(samples)
        for n in range(count):
            gains[n] += (sums[column, n] - mean * counts[n]) ** 2
    for n in range(count):
        gains[n] = gains[n] / (counts[n] * (samples - counts[n])) if leaf <= counts[n] <= samples - leaf else 0
    best = int(gains.argmax())
    return best, thresholds[best], gains[best] - 1e-6


@numba.njit(cache=True)
def _grow(
    images: Array, pixels: Array, targets: Array, rows: Array, leaf: int, pool: Array, nudges: Array, seed: int
) -> tuple[Array, Array, Array, Array]:
    np.random.seed(seed)
    capacity = 4 * len(rows) // leaf + 3
    offsets = np.zeros((capacity, 4), np.int16)
    thresholds = np.zeros(capacity, np.float32)
    links = np.zeros(capacity, np.int32)
    values, nodes, leaves, stack = np.zeros((capacity // 2 + 1, targets.shape[1]), np.float32), 1, 0, [(0, 0, rows)]
    while stack:
        node, depth, rows = stack.pop()
        if len(rows) >= 2 * leaf and depth < _MAX_DEPTH and nodes + 2 <= capacity:
            some = rows if len(rows) <= _SUBSAMPLE else rows[np.random.randint(0, len(rows), _SUBSAMPLE)]
            first = np.random.randint(0, _POOL - _CANDIDATES)
            features = _features(images, pixels, some, pool[first : first + _CANDIDATES])
            best, threshold, gain = _best_split(
                features, targets[some], nudges[first:], max(1, leaf * len(some) // len(rows))
            )
            if gain > 0:
                above = np.empty(len(rows), np.bool_)
                for index, row in enumerate(rows):
                    above[index] = difference(images, pixels, row, pool, first + best) > threshold
                offsets[node], thresholds[node], links[node], nodes = pool[first + best], threshold, nodes, nodes + 2
                stack += [(nodes - 2, depth + 1, rows[~above]), (nodes - 1, depth + 1, rows[above])]
                continue
        links[node], values[leaves], leaves = -leaves, targets[rows].sum(axis=0) / len(rows), leaves + 1
    return offsets[:nodes].copy(), thresholds[:nodes].copy(), links[:nodes].copy(), values[:leaves].copy()
