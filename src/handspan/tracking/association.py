"""Tracks, and data association: which track a newly found hand continues."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from handspan.core.hand import Hand, Side
from handspan.tracking.landmarks import Detection
from handspan.tracking.one_euro import Smoother
from handspan.tracking.region import Region
from handspan.tracking.template import Template

_COAST_SECONDS = 0.12
# Handedness adds up over the frames: enough of it fixes the side, and more against that side overturns it.
_SIDE_VOTES, _OVERTURN_VOTES, _MAX_VOTES, _UNDECIDED_SECONDS = 0.5, 2.0, 15.0, 0.09
_PARTING_SECONDS, _CLEAR_VOTE = 0.4, 0.25
_NEW_HAND_COST = 2.0
# Doubt is the time-integral of how far scores fall short of a clear hand's.
_CLEAR_SCORE, _MAX_DOUBT = 0.95, 0.06


class Track:
    """One hand's history. It gets its id and its side together, and keeps both."""

    def __init__(self, detection: Detection, time: float) -> None:
        self.detection, self.born, self.seen = detection, time, time
        """`born` is infinite once the hand has been judged false, until it is found anew."""
        self.id: int | None = None
        self.handedness = 0.0
        """1 if it looks like a right hand and -1 if like a left one, once that is decided."""
        self.votes = self.doubt = 0.0
        self.touched = -math.inf
        """When it was last in contact with another hand."""
        self.confirmed = False
        """Whether the palm network saw it when last asked."""
        self.template: Template | None = None
        self.carried_by = 0j
        """How far the hand that hides this one has moved since this one was seen."""
        self._velocity = 0j
        self._smoother = Smoother()

    @property
    def doubtful(self) -> bool:
        """The landmark network can cling to a sleeve or a shoulder, so the palm network must confirm this one."""
        return self.doubt > _MAX_DOUBT

    @property
    def decidable(self) -> bool:
        return abs(self.votes) >= _SIDE_VOTES or self.seen - self.born >= _UNDECIDED_SECONDS

    @property
    def overturned(self) -> bool:
        return self.votes * self.handedness < -_OVERTURN_VOTES

    def expected(self, time: float) -> Region:
        """Where the hand should be now. Hands stop abruptly, so it is carried only part of the way."""
        coasted = 0.7 * self._velocity * min(time - self.seen, _COAST_SECONDS)
        return self.detection.region.moved(self.carried_by or coasted)

    def cost(self, detection: Detection, time: float) -> float:
        """How unlike this hand a detection is: too far to have reached, or of the other side."""
        gap = time - self.seen
        travel = self.expected(time).distance(detection.region) / (0.5 + 4 * gap)
        other_side = max(0.0, -_vote(detection) * max(-1.0, min(1.0, self.votes / 3)))
        # One frame's side is often wrong, so it takes a gap for the side alone to rule a hand out.
        return travel + other_side * min(0.6 + 2 * gap, 2.2) + 0.1 * gap

    def update(self, detection: Detection, time: float) -> None:
        gap = time - self.seen
        self._velocity = (detection.region.centre - self.detection.region.centre) / gap if 0 < gap < 0.25 else 0j
        self.doubt = max(0, self.doubt + (_CLEAR_SCORE - detection.score) * min(gap, 0.1))
        # Capped, so that a wrong match is outvoted in about a second.
        self.votes = max(-_MAX_VOTES, min(_MAX_VOTES, self.votes + _vote(detection)))
        self.detection, self.seen, self.carried_by = detection, time, 0j

    def hand(self, time: float, mirrored: bool, size: tuple[int, int]) -> Hand:
        """As it was seen at `time`, or else carried on with no joint visible."""
        assert self.id is not None
        found = self.detection
        offset = self.expected(time).centre - found.region.centre
        pixels = found.pixels + np.array([offset.real, offset.imag], np.float32)
        side: Side = "right" if (self.handedness > 0) != mirrored else "left"
        smoothed = self._smoother.update(pixels, time, found.region.side / 2).copy()
        visibility = None if self.seen == time else np.zeros(21, np.float32)
        depth, for_lift = found.relative_depth.copy(), (found.lite, found.world_depth)
        return Hand(pixels, depth, self.id, side, found.score, smoothed, None, size, visibility, *for_lift)


def associate(tracks: Sequence[Track], detections: Sequence[Detection], time: float) -> dict[Detection, Track]:
    """The track that each detection continues, if any."""
    costs = {(track, detection): track.cost(detection, time) for track in tracks for detection in detections}
    owners: dict[Detection, Track] = {}
    for track, detection in sorted(costs, key=costs.__getitem__):
        if costs[track, detection] < _NEW_HAND_COST and detection not in owners and track not in owners.values():
            owners[detection] = track
    # The cheapest pair first may leave the other hand a long way to go, as though the two had crossed.
    for one, other in combinations(list(owners), 2):
        kept = math.hypot(costs[owners[one], one], costs[owners[other], other])
        if math.hypot(costs[owners[other], one], costs[owners[one], other]) < kept:
            owners[one], owners[other] = owners[other], owners[one]
    return owners


def handedness_prior(new: Detection, partner: Track) -> float:
    """Votes for a second hand: it is likely the same person's other one, the more so where their arms are uncrossed."""
    uncrossed = (new.region.centre - partner.detection.region.centre).real * partner.handedness > 0
    return -partner.handedness * (0.8 if uncrossed else 0.3)


def uncross(found: dict[Track, Detection], time: float) -> None:
    """Hands that passed each other can seem to have bounced. Each then has the other's side, and they are exchanged."""
    misread = [
        track
        for track, detection in found.items()
        if time - track.touched < _PARTING_SECONDS and _vote(detection) * track.handedness < -_CLEAR_VOTE
    ]
    if len(misread) == 2 and misread[0].handedness != misread[1].handedness:
        found[misread[0]], found[misread[1]] = found[misread[1]], found[misread[0]]
        for track in misread:
            track.detection = found[track]


def _vote(detection: Detection) -> float:
    """A blurred or cut-off hand scores lower, and its side is then little better than chance."""
    return detection.handedness * detection.score**4
