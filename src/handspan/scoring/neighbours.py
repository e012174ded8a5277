"""F-scores between point clouds."""

import numpy as np
from numpy.typing import NDArray

from handspan.core.geometry import Points
from handspan.scoring.score import Floats

_BLOCK = 200
_CROSS_TERMS = np.array([[-2], [-2], [-2], [1], [1]], np.float32)
# Single precision gives a squared distance to within this share of the points' squared distances from the origin.
_ROUNDING = 2e-6


def f_scores(truth: Points, found: Points, radii: Floats) -> Floats:
    """For each radius, the harmonic mean of the shares of each cloud that lie strictly nearer to the other.

    At a mesh's size, measuring pairs by matrix product is several times quicker than two k-d trees.
    """
    if not (len(truth) and len(found)):
        return np.zeros(len(radii))
    # Sorted along the hand, each block of points need only meet the slab of the other cloud within reach.
    axis = int(np.ptp(truth[::16], axis=0).argmax())
    ones, others = (cloud.take(cloud[:, axis].argsort(), axis=0) - truth[0] for cloud in (truth, found))
    rows, columns = _terms(others), _terms(ones)[[0, 1, 2, 4, 3]] * _CROSS_TERMS
    from_truth, from_found = np.full(len(ones), np.inf, np.float32), np.full(len(others), np.inf, np.float32)
    reach, starts = 1.001 * radii.max(), np.arange(0, len(others), _BLOCK)
    lows = np.searchsorted(ones[:, axis], others[starts, axis] - reach)
    highs = np.searchsorted(ones[:, axis], others[np.minimum(starts + _BLOCK, len(others)) - 1, axis] + reach)
    for start, low, high in zip(starts.tolist(), lows.tolist(), highs.tolist(), strict=True):
        if low < high:
            squared = rows[:, start : start + _BLOCK].T @ columns[:, low:high]
            np.minimum(from_truth[low:high], squared.min(axis=0), out=from_truth[low:high])
            squared.min(axis=1, out=from_found[start : start + _BLOCK])

    margin = _ROUNDING * (float(columns[4].max()) + reach**2)
    recall = _shares_within(from_truth.astype(float), ones, others, radii**2, margin)
    precision = _shares_within(from_found.astype(float), others, ones, radii**2, margin)
    return 2 * recall * precision / np.maximum(recall + precision, 1e-300)


def _terms(points: Points) -> NDArray[np.float32]:
    """Rows of x, y, z, the squared length, and 1."""
    terms = np.ones((5, len(points)), np.float32)
    terms[:3], terms[3] = points.T, np.einsum("ij,ij->i", points, points)
    return terms


def _shares_within(squared: Floats, points: Points, others: Points, limits: Floats, margin: float) -> Floats:
    """The few distances that rounding could put on the wrong side of a limit are measured again exactly."""
    for index in np.flatnonzero((np.abs(squared - limits[:, None]) < margin).any(axis=0)):
        offsets = others - points[index]
        squared[index] = np.einsum("ij,ij->i", offsets, offsets).min()
    return (squared < limits[:, None]).sum(axis=1) / len(points)
