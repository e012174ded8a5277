"""Which hand is which, from frame to frame."""

from itertools import count

from handspan.core.hand import MEMORY_SECONDS, Hand, Side
from handspan.tracking.landmarks import Sighting
from handspan.tracking.region import Region
from handspan.tracking.smoothing import Smoother

_COAST_SECONDS = 0.12
_MAX_VOTES = 15.0
_NEW_HAND_COST = 2.0
# Doubt is the time-integral of how far scores fall short of a clear hand's.
_CLEAR_SCORE, _MAX_DOUBT = 0.95, 0.06


class Track:
    """One hand's history."""

    def __init__(self, id: int, sighting: Sighting, time: float) -> None:
        self.id, self.sighting, self.seen = id, sighting, time
        self._velocity = 0j
        self._votes = self._doubt = 0.0
        self._smoother = Smoother()

    @property
    def doubtful(self) -> bool:
        """The landmark network can cling to a sleeve or a shoulder, so the palm network must find this one anew."""
        return self._doubt > _MAX_DOUBT

    def expected(self, time: float) -> Region:
        """Where the hand should be now. Hands stop abruptly, so it is carried only part of the way."""
        return self.sighting.region.moved(0.7 * self._velocity * min(time - self.seen, _COAST_SECONDS))

    def cost(self, sighting: Sighting, time: float) -> float:
        """How unlike this hand a sighting is: too far to have reached, or of the other side."""
        gap = time - self.seen
        travel = self.expected(time).distance(sighting.region) / (0.5 + 4 * gap)
        other_side = max(0.0, -sighting.handedness * max(-1.0, min(1.0, self._votes / 3)))
        # One frame's side is often wrong, so it takes a gap for the side alone to rule a hand out.
        return travel + other_side * min(0.6 + 2 * gap, 2.2) + 0.1 * gap

    def update(self, sighting: Sighting, time: float, mirrored: bool) -> Hand:
        gap = time - self.seen
        self._velocity = (sighting.region.centre - self.sighting.region.centre) / gap if 0 < gap < 0.25 else 0j
        self.sighting, self.seen = sighting, time
        shortfall = (_CLEAR_SCORE - sighting.score) * min(gap, 0.1)
        self._doubt = 0 if self.doubtful else max(0, self._doubt + shortfall)
        # Capped, so that a wrong match is outvoted in about a second.
        self._votes = max(-_MAX_VOTES, min(_MAX_VOTES, self._votes + sighting.handedness * sighting.score))
        side: Side = "right" if (self._votes > 0) != mirrored else "left"
        smoothed = self._smoother.update(sighting.pixels, time, self.sighting.region.side / 2)
        return Hand(
            sighting.pixels.copy(), sighting.relative_depth.copy(), self.id, side, sighting.score, smoothed.copy()
        )


class Identities:
    """Gives sightings their ids, sides and smoothing."""

    def __init__(self, mirrored: bool) -> None:
        self.tracks: list[Track] = []
        self._mirrored = mirrored
        self._ids = count()

    def assign(self, sightings: list[Sighting], time: float) -> list[Hand]:
        """One frame's hands, most confident first."""
        self.tracks = [track for track in self.tracks if time - track.seen <= MEMORY_SECONDS]
        pairs = [(track.cost(sighting, time), track, sighting) for track in self.tracks for sighting in sightings]
        owners: dict[Sighting, Track] = {}
        for cost, track, sighting in sorted(pairs, key=lambda pair: pair[0]):
            if cost < _NEW_HAND_COST and sighting not in owners and track not in owners.values():
                owners[sighting] = track
        for sighting in sightings:
            if sighting not in owners:
                owners[sighting] = Track(next(self._ids), sighting, time)
                self.tracks.append(owners[sighting])
        ranked = sorted(sightings, key=lambda sighting: -sighting.score)
        return [owners[sighting].update(sighting, time, self._mirrored) for sighting in ranked]
