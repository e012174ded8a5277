"""Reading what may be a hand in a photo: the less the readings agree, the more of them are made."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from handspan.core.parallel import threaded_map
from handspan.inference.backend import Backend
from handspan.tracking.landmarks import Detection, read_region
from handspan.tracking.palms import ScoredRegion
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region

_CLEAR_SCORE = 0.9
# In crop sides. Readings that agree so well gain little from more.
_AGREEMENT = 0.025
Augmentation = tuple[int, float, float, bool]
"""The backend's index, the crop's zoom and rotation, and whether it is flipped."""
_CHECKS: list[Augmentation] = [(-1, 1, 0, False), (0, 1.1, 0.3, True)]
_REFINEMENTS: list[Augmentation] = [
    (0, 1, 0.1, True),
    (0, 1.12, -0.1, False),
    (-1, 1, 0.1, False),
    (-1, 1.12, -0.1, True),
]


@dataclass(frozen=True, eq=False)
class Candidate:
    """What may be a hand, with the readings of it that were made to check."""

    photo: ImagePyramid
    """The version of the photo in which it shows, and so the one to read it in."""
    start: Region
    looks: list[Detection]

    @property
    def detection(self) -> Detection:
        return self.looks[0]

    @property
    def score(self) -> float:
        return sum(look.score for look in self.looks) / len(self.looks)

    @property
    def disagreement(self) -> float:
        """Between the readings, in crop sides. It is small for a real hand."""
        return float(np.mean([look.distance(self.detection) for look in self.looks[1:]] or [1]))

    def votes(self, palms: Sequence[ScoredRegion]) -> float:
        near = [(score, palm) for score, palm in palms if palm.holds_same_hand(self.start)]
        return sum(score**2 for score, palm in near if 0.5 < palm.side / self.start.side < 2)


def read_candidate(backends: Sequence[Backend], photo: ImagePyramid, start: Region, min_score: float) -> Candidate:
    """The fast network frames a mirror image, and the accurate one reads the hand. If they agree, that is enough."""
    rough = read_region(backends[-1], photo, start, flipped=True)
    region = rough.region if rough.score >= _CLEAR_SCORE else start
    first = read_region(backends[0], photo, region)
    if min(first.score, rough.score) >= _CLEAR_SCORE and first.distance(rough) <= _AGREEMENT:
        return Candidate(photo, start, [first, rough])
    first = _reframed(backends[0], photo, region, first)
    checks = _augmented(backends, photo, first.region, _CHECKS) if first.score >= min_score else []
    return Candidate(photo, start, [first, *checks])


def refined_looks(backends: Sequence[Backend], hand: Candidate) -> list[Detection]:
    """The readings to average: with more augmented ones, if those so far disagree."""
    more = _REFINEMENTS if hand.disagreement > _AGREEMENT else []
    return [*hand.looks, *_augmented(backends, hand.photo, hand.detection.region, more)]


def _augmented(
    backends: Sequence[Backend], photo: ImagePyramid, region: Region, plan: list[Augmentation]
) -> list[Detection]:
    return threaded_map(lambda look: read_region(backends[look[0]], photo, region.varied(*look[1:3]), look[3]), plan)


def _reframed(backend: Backend, photo: ImagePyramid, region: Region, detection: Detection) -> Detection:
    """`detection` is of `region`. Read again until the crop fits the hand that is seen in it, or the hand fades."""
    for _ in range(2):
        if detection.score < 0.1 or detection.region.mismatch(region) < 0.1:
            break
        region, again = detection.region, read_region(backend, photo, detection.region)
        if again.score < detection.score - 0.1:
            break
        detection = again
    return detection
