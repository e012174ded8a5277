"""F-scores between point clouds."""

import numpy as np

from handspan.core.geometry import Points
from handspan.scoring.score import Floats

_BLOCK = 200_000
# Single precision gives a squared distance to within this share of the points' squared distances from the origin.
_ROUNDING = 2e-6


def f_scores(truth: Points, found: Points, radii: Floats) -> Floats:
    """For each radius, the harmonic mean of the shares of each cloud that lie strictly nearer to the other."""
    if not (len(truth) and len(found)):
        return np.zeros(len(radii))
    ones, others = truth - truth[0], found - truth[0]
    lengths = [np.einsum("ij,ij->i", cloud, cloud) for cloud in (ones, others)]
    # At a mesh's size, every pair as one matrix product is several times quicker than two k-d trees.
    rows = np.column_stack([others, lengths[1], np.ones(len(others))]).astype(np.float32)
    columns = np.vstack([-2 * ones.T, np.ones(len(ones)), lengths[0]]).astype(np.float32)
    from_truth, from_found = np.full(len(ones), np.inf, np.float32), np.empty(len(others), np.float32)
    step = max(1, _BLOCK // len(ones))
    for start in range(0, len(others), step):
        squared = rows[start : start + step] @ columns
        np.minimum(from_truth, squared.min(axis=0), out=from_truth)
        squared.min(axis=1, out=from_found[start : start + step])

    margin = _ROUNDING * (lengths[0].max() + radii.max() ** 2)
    recall = _shares_within(from_truth.astype(float), ones, others, radii**2, margin)
    precision = _shares_within(from_found.astype(float), others, ones, radii**2, margin)
    return 2 * recall * precision / np.maximum(recall + precision, 1e-300)


def _shares_within(squared: Floats, points: Points, others: Points, limits: Floats, margin: float) -> Floats:
    """The few distances that rounding could put on the wrong side of a limit are measured again exactly."""
    for index in np.flatnonzero((np.abs(squared - limits[:, None]) < margin).any(axis=0)):
        offsets = others - points[index]
        squared[index] = np.einsum("ij,ij->i", offsets, offsets).min()
    return (squared < limits[:, None]).sum(axis=1) / len(points)
