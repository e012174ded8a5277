"""Detection and pose estimation by the nearest neighbours between an exemplar bank and the scene's windows."""

from collections.abc import Iterator, Sequence

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.rotations import nearest_rotation
from handspan.depth import voxels
from handspan.depth.bank import Bank
from handspan.depth.detection import DepthDetection
from handspan.depth.nearest_neighbour import Queries
from handspan.depth.synthetic_bank import with_negatives
from handspan.depth.voxels import Windows
from handspan.depth.window_classifier import NOISE, SPACING, WindowClassifier
from handspan.model.estimate import Estimate

# The windows that are compared with the whole bank.
_SHORTLIST = 60
# In metres: how far apart votes for one hand are, and two hands.
_VOTE_SPREAD, _MIN_SEPARATION = 0.03, 0.15
# The logarithm of the votes that the first hand needs, and each further one.
_FIRST_HAND, _FURTHER_HANDS = 0.5, 2.0
# The pose is searched for at this many centres and rolls, since clutter can turn a window the wrong way up.
# A small bank has few views of each pose, so it is searched more finely.
_SPARSE, _DENSE, _SMALL_BANK = (12, 8), (40, 24), 10_000
# The matches that are averaged. One's weight falls by e for each such share that its distance is over the least.
_MATCHES, _TOLERANCE = 32, 0.15


class Exemplars:
    def __init__(self, bank: Bank) -> None:
        self._bank = bank = bank if len(bank.negatives) else with_negatives(bank)
        self._rough = WindowClassifier.rough(bank.counts, bank.negatives)
        self._classifier = WindowClassifier(bank.counts, bank.negatives)
        self._centres = bank.joints.mean(axis=1, dtype=np.float32)

    def __call__(
        self, frame: Array, camera: Camera, limit: int, previous: Sequence[DepthDetection], handedness_prior: float
    ) -> list[DepthDetection]:
        """Frames are independent."""
        allowed = self._bank.left == (handedness_prior < 0) if handedness_prior else None
        found: list[DepthDetection] = []
        for centre, evidence in self._peaks(frame, camera):
            if len(found) == limit or evidence < (_FURTHER_HANDS if found else _FIRST_HAND):
                break
            score = float(1 / (1 + np.exp(_FURTHER_HANDS - evidence)))
            if hand := self._pose(frame, camera, centre, allowed, score):
                found.append(hand)
        return found

    def _peaks(self, frame: Array, camera: Camera) -> Iterator[tuple[Array, float]]:
        """Each window votes with its odds for the centre that its exemplars give. The peaks, with their log-votes."""
        points = voxels.surface_points(frame, camera, SPACING)
        windows = Windows.cut(frame, camera, points, facing=self._bank.facing)
        windows = self._rough.likeliest(windows, _SHORTLIST)
        log_odds, nearest = self._classifier(windows)
        centres, odds = windows.to_camera(self._centres[nearest]).mean(axis=1), np.exp(log_odds)
        while len(centres):
            votes = odds * np.exp(-0.5 * (lengths(centres[:, None] - centres) / _VOTE_SPREAD) ** 2)
            votes = votes[votes.sum(axis=1).argmax()]
            centre = np.average(centres, axis=0, weights=votes)
            yield centre, float(np.log(votes.sum()))
            apart = lengths(centres - centre) > _MIN_SEPARATION
            centres, odds = centres[apart], odds[apart]

    def _pose(
        self, frame: Array, camera: Camera, centre: Array, allowed: Array | None, score: float
    ) -> DepthDetection | None:
        """The mean of the best matches around `centre`, of the side that most of them have."""
        bank = self._bank
        centres, turns = _DENSE if len(bank) < _SMALL_BANK else _SPARSE
        points = voxels.points_around(frame, camera, centre)[:centres]
        rolls = np.linspace(0, 2 * np.pi, turns, endpoint=False).repeat(len(points))
        windows = Windows.cut(frame, camera, np.tile(points, (turns, 1)), rolls, bank.facing)
        distances, where, rows = self._classifier.exemplars.nearest_pairs(Queries(windows.counts), _MATCHES, allowed)
        if not len(rows):
            return None
        weights = np.exp((distances[0] - distances) / (_TOLERANCE * (distances[0] + NOISE)))
        left = bool(np.average(bank.left[rows], weights=weights) > 0.5)
        matches, windows, weights = bank[rows], windows[where], weights * (bank.left[rows] == left)
        joints, rotation, angles, size = (
            np.average(part, axis=0, weights=weights)
            for part in (
                windows.to_camera(matches.joints),
                windows.axes @ matches.rotation,
                matches.angles,
                matches.size,
            )
        )
        return DepthDetection(Estimate(joints / size, nearest_rotation(rotation), angles), float(size), left, score)
