"""Data association: which detection belongs to which track."""

from itertools import count

from handspan.core.hand import MEMORY_SECONDS, Hand, Side
from handspan.tracking.landmarks import Detection
from handspan.tracking.one_euro import Smoother
from handspan.tracking.region import Region

_COAST_SECONDS = 0.12
_MAX_VOTES = 15.0
_NEW_HAND_COST = 2.0
# Doubt is the time-integral of how far scores fall short of a clear hand's.
_CLEAR_SCORE, _MAX_DOUBT = 0.95, 0.06


class Track:
    """One hand's history."""

    def __init__(self, id: int, detection: Detection, time: float) -> None:
        self.id, self.detection, self.seen = id, detection, time
        self._velocity = 0j
        self._votes = self._doubt = 0.0
        self._smoother = Smoother()

    @property
    def doubtful(self) -> bool:
        """The landmark network can cling to a sleeve or a shoulder, so the palm network must find this one anew."""
        return self._doubt > _MAX_DOUBT

    def expected(self, time: float) -> Region:
        """Where the hand should be now. Hands stop abruptly, so it is carried only part of the way."""
        return self.detection.region.moved(0.7 * self._velocity * min(time - self.seen, _COAST_SECONDS))

    def cost(self, detection: Detection, time: float) -> float:
        """How unlike this hand a detection is: too far to have reached, or of the other side."""
        gap = time - self.seen
        travel = self.expected(time).distance(detection.region) / (0.5 + 4 * gap)
        other_side = max(0.0, -detection.handedness * max(-1.0, min(1.0, self._votes / 3)))
        # One frame's side is often wrong, so it takes a gap for the side alone to rule a hand out.
        return travel + other_side * min(0.6 + 2 * gap, 2.2) + 0.1 * gap

    def update(self, detection: Detection, time: float, mirrored: bool, size: tuple[int, int]) -> Hand:
        gap = time - self.seen
        self._velocity = (detection.region.centre - self.detection.region.centre) / gap if 0 < gap < 0.25 else 0j
        self.detection, self.seen = detection, time
        shortfall = (_CLEAR_SCORE - detection.score) * min(gap, 0.1)
        self._doubt = 0 if self.doubtful else max(0, self._doubt + shortfall)
        # Capped, so that a wrong match is outvoted in about a second.
        self._votes = max(-_MAX_VOTES, min(_MAX_VOTES, self._votes + detection.handedness * detection.score))
        side: Side = "right" if (self._votes > 0) != mirrored else "left"
        smoothed = self._smoother.update(detection.pixels, time, self.detection.region.side / 2)
        return Hand(
            detection.pixels.copy(),
            detection.relative_depth.copy(),
            self.id,
            side,
            detection.score,
            smoothed.copy(),
            image_size=size,
        )


class Association:
    """Gives detections their ids, sides and smoothing."""

    def __init__(self, mirrored: bool) -> None:
        self.tracks: list[Track] = []
        self._mirrored = mirrored
        self._ids = count()

    def assign(self, detections: list[Detection], time: float, size: tuple[int, int]) -> list[Hand]:
        """One frame's hands, most confident first."""
        self.tracks = [track for track in self.tracks if time - track.seen <= MEMORY_SECONDS]
        pairs = [(track.cost(detection, time), track, detection) for track in self.tracks for detection in detections]
        owners: dict[Detection, Track] = {}
        for cost, track, detection in sorted(pairs, key=lambda pair: pair[0]):
            if cost < _NEW_HAND_COST and detection not in owners and track not in owners.values():
                owners[detection] = track
        for detection in detections:
            if detection not in owners:
                owners[detection] = Track(next(self._ids), detection, time)
                self.tracks.append(owners[detection])
        ranked = sorted(detections, key=lambda detection: -detection.score)
        return [owners[detection].update(detection, time, self._mirrored, size) for detection in ranked]
