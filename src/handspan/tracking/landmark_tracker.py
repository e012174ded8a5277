"""Landmarks from one frame after another."""

import math
from collections.abc import Sequence

from handspan.core.hand import Hand
from handspan.core.parallel import threaded_map
from handspan.inference.backend import Backend
from handspan.tracking.association import Association
from handspan.tracking.landmarks import Detection, read_region
from handspan.tracking.motion import Template
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region
from handspan.tracking.search import PalmSearch

# Blur loses a hand for a frame or two, and the palm network is slower to see it again.
_RETRY_SECONDS = 0.15
_REFRAME_MISMATCH = 0.2
_REUSE_SCORE = 0.9


class LandmarkTracker:
    """Follows up to `limit` hands through one stream."""

    def __init__(self, backends: Sequence[Backend], limit: int, mirrored: bool, min_score: float) -> None:
        self._backend, self._limit, self._min_score = backends[0], limit, min_score
        self._search = PalmSearch(backends[0])
        self._association = Association(mirrored)
        self._templates: dict[Detection, Template] = {}
        self._time = -math.inf
        self._count = 0

    def update(self, image: ImagePyramid, time: float) -> list[Hand]:
        """The hands in an image taken at `time` seconds, most confident first."""
        tracks = self._association.tracks
        recent = [track for track in tracks if track.seen == self._time or time - track.seen < _RETRY_SECONDS]
        followed = sorted((track for track in recent if not track.doubtful), key=lambda track: -track.seen)
        found: list[Detection] = []
        attempts = [
            track.detection if self._still_holds(track.detection, image, time) else track.expected(time)
            for track in followed
        ]
        self._collect(attempts, image, found)
        if len(found) < self._limit:
            held = [detection.region for detection in found]
            palms = self._search.candidates(image, time, held, lost=len(found) < self._count)
            new = [palm for palm in palms if not any(map(palm.holds_same_hand, held))][: self._limit + 1]
            self._collect(new, image, found)
        self._time, self._count = time, len(found)
        self._templates = {each: self._templates.get(each) or Template(image, each.region, time) for each in found}
        return self._association.assign(found, time, image.size)

    def _still_holds(self, detection: Detection, image: ImagePyramid, time: float) -> bool:
        template = self._templates.get(detection)
        return template is not None and detection.score >= _REUSE_SCORE and template.matches(image, time)

    def _collect(self, attempts: Sequence[Detection | Region], image: ImagePyramid, found: list[Detection]) -> None:
        """Add each distinct hand to `found`, measuring no more regions than it takes to reach the limit."""
        while attempts and (room := self._limit - len(found)):
            now, attempts = attempts[:room], attempts[room:]
            regions = [attempt for attempt in now if isinstance(attempt, Region)]
            measured = iter(threaded_map(lambda region: self._measure(image, region), regions))
            for attempt in now:
                hand = next(measured) if isinstance(attempt, Region) else attempt
                if hand and not any(hand.region.holds_same_hand(other.region) for other in found):
                    found.append(hand)

    def _measure(self, image: ImagePyramid, region: Region) -> Detection | None:
        """The hand in `region`, if any. One that the region framed badly is measured again."""
        first = read_region(self._backend, image, region)
        if first.score > 0.2 and first.region.mismatch(region) > _REFRAME_MISMATCH:
            again = read_region(self._backend, image, first.region)
            if again.score >= self._min_score:
                return again
        return first if first.score >= self._min_score else None
