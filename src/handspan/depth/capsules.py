"""A hand's skin as tapered capsules between its joints, which is within about a millimetre of the model's mesh."""

from dataclasses import dataclass

import numpy as np

from handspan.core.arrays import Array, lengths, unit

# Radii in hand sizes, at each digit's four joints and at the two ends of the palm. They are the mesh's, and about a
# millimetre more, since sensors fatten outlines.
_THUMB, _FINGER, _PALM = np.array([0.089, 0.074, 0.059, 0.052]), np.array([0.074, 0.053, 0.049, 0.043]), (0.131, 0.075)
_DIGITS = [_THUMB, _FINGER, _FINGER, 0.96 * _FINGER, 0.86 * _FINGER]
# Each knuckle, and how far towards the thumb its capsule starts beside the wrist, in widths of the palm.
_METACARPALS = {5: 0.2, 9: 0.08, 13: -0.08, 17: -0.14}


def _capsules() -> list[Array]:
    """Each capsule's two ends, as weights (C, 21) of the joints, and its radii there."""
    joint = np.eye(21)
    rows = [
        (joint[1 + 4 * digit + bone], joint[2 + 4 * digit + bone], radii[bone], radii[bone + 1])
        for digit, radii in enumerate(_DIGITS)
        for bone in range(3)
    ]
    heel = 0.93 * joint[0] + 0.07 * joint[9]
    rows += [(heel + aside * (joint[5] - joint[17]), joint[knuckle], *_PALM) for knuckle, aside in _METACARPALS.items()]
    return [np.array(column, np.float32) for column in zip(*rows, strict=True)]


_STARTS, _ENDS, _START_RADII, _END_RADII = _capsules()
_SPANS, _TAPERS = _ENDS - _STARTS, _END_RADII - _START_RADII
DIGIT_POINTS = np.concatenate([_ENDS[:15], _ENDS[:15] - _SPANS[:15] / 2])
"""(30, 21): the middle and far end of each phalanx, as weights of the joints."""


@dataclass(frozen=True, eq=False)
class Correspondences:
    """For each of N points, the nearest skin that faces the camera."""

    weights: Array
    """(N, 21): the joints that carry that skin."""
    gaps: Array
    """(N, 3), from the skin to the point."""
    distances: Array

    def __getitem__(self, rows: Array) -> "Correspondences":
        return Correspondences(self.weights[rows], self.gaps[rows], self.distances[rows])


def nearest_skin(points: Array, joints: Array, size: float) -> Correspondences:
    # In hand sizes about the middle knuckle, single precision is enough to choose each point's capsule.
    near, own = (((each - joints[9]) / size).astype(np.float32) for each in (points, joints))
    starts, spans = _STARTS @ own, _SPANS @ own
    span_squares = np.vecdot(spans, spans)[:, None] + 1e-12
    along = spans @ near.T - np.vecdot(starts, spans)[:, None]
    shares = np.minimum(np.maximum(along / span_squares, 0), 1)
    squares = np.vecdot(starts, starts)[:, None] - 2 * starts @ near.T + np.vecdot(near, near)
    squares += shares * (shares * span_squares - 2 * along)
    radii = _START_RADII[:, None] + shares * _TAPERS[:, None]
    chosen = capsule, _ = (np.sqrt(np.abs(squares)) - radii).argmin(axis=0), np.arange(len(points))
    weights = _STARTS.take(capsule, axis=0) + shares[chosen][:, None] * _SPANS.take(capsule, axis=0)
    offsets, sight = size * (near - weights @ own), unit(joints[9])
    # A point behind a capsule's axis is nearest to its outline.
    outwards = unit(offsets - np.maximum(offsets @ sight, 0)[:, None] * sight + 1e-9)
    gaps = offsets - size * radii[chosen][:, None] * outwards
    return Correspondences(weights, gaps, lengths(gaps))
