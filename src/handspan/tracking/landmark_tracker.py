"""Landmarks from one frame after another."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any

from handspan.core.hand import MEMORY_SECONDS, Hand
from handspan.core.parallel import threaded_map
from handspan.inference.backend import Backend
from handspan.tracking import views
from handspan.tracking.association import Track, associate, handedness_prior, uncross
from handspan.tracking.landmarks import Detection
from handspan.tracking.measurement import FoundPalm, Measurer
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region
from handspan.tracking.search import PalmSearch
from handspan.tracking.template import Template

# How long a lost hand is still looked for in its place: after blur, and behind the other hand.
_RETRY_SECONDS, _HIDDEN_SECONDS = 0.15, 0.7
# A track must be this old to be reported while it is lost, and is then reported for this long.
_ESTABLISHED_SECONDS, _CARRY_SECONDS = 0.15, 0.11
# In sides of a region.
_CONTACT_DISTANCE, _MAX_CARRY, _NEARBY = 0.55, 0.3, 3.5
# A reading may stand for later frames if it is this sure, and has moved less than this, in sides, since the last.
_REUSE_SCORE, _SLOW_DISTANCE = 0.85, 0.12
# Seconds between probes: just after an unsure hand comes or another goes, later on, and beside a sure hand.
_PROBE_INTERVALS, _FREQUENT_PROBES, _UNTOUCHED_SCORE = (0.1, 0.35, 0.9), 6, 0.96


class LandmarkTracker:
    """Follows up to `limit` hands through one stream."""

    def __init__(self, backends: Sequence[Backend], limit: int, mirrored: bool, min_score: float) -> None:
        self._backends, self._limit, self._mirrored, self._min_score = backends, limit, mirrored, min_score
        self._search, self._ids = PalmSearch(), count()
        self._tracks: list[Track] = []
        self._reported: list[Track] = []
        self._covers: dict[Track, Track] = {}
        """For each hand in contact, the one that may hide it."""
        self._time = self._probed = -math.inf
        self._probes = 0

    def update(self, image: ImagePyramid, time: float) -> list[Hand]:
        """The hands in an image taken at `time` seconds, most confident first."""
        self._tracks = [track for track in self._tracks if time - track.seen <= MEMORY_SECONDS]
        # Hands that touch are as hard to find as small ones.
        sides = [track.detection.region.side * (time - track.touched > MEMORY_SECONDS) for track in self._tracks]
        measurer = Measurer(self._backends, image, self._min_score, min(sides, default=0))
        live = [track for track in self._tracks if track.seen == self._time or self._is_sought(track, time)]
        live = sorted(live, key=lambda track: -track.seen)[: self._limit]
        expected = {track: track.expected(time) for track in live}
        self._covers = _in_contact(expected)

        held = [expected[track] for track in live if track.seen == self._time]
        # A hidden hand that is still reported is read in its place, and needs no search.
        known = {*self._reported} & {*self._covers} | {track for track in live if track.seen == self._time}
        search = self._search.next_search(image, time, held) if len(known) < self._limit else None

        # The search and each hand get a core, where there are enough.
        jobs: list[Callable[[], Any]] = [partial(self._follow, measurer, track, expected, time) for track in live]
        jobs += [partial(measurer.palms, *search)] if search else []
        results = threaded_map(lambda job: job(), jobs)
        found = self._distinct({track: result for track, result in zip(live, results, strict=False) if result}, time)
        uncross(found, time)
        self._confirm(measurer, found)
        palms: list[FoundPalm] = results[-1] if search else []
        for track in live:
            hidden = self._covers.get(track) in found
            if not (track in found or hidden) and (near := self._search.view_for_lost(image, time, expected[track])):
                palms += measurer.palms(near)
        lost = [track.expected(time) for track in self._tracks if track not in found and self._is_recent(track, time)]
        new = measurer.new_hands(palms, list(found.values()), lost, self._limit - len(found))
        self._adopt(new or (self._probe(measurer, found, time) if len(known) < self._limit else []), found, time)
        if len(found) != len(held):
            self._probes %= 3
        self._advance(found, image, time)

        missing = [track for track in self._reported if track not in found and track in self._tracks]
        carried = [track for track in missing if self._is_carried(track, found, image, time)]
        reported = [*sorted(found, key=lambda track: -track.detection.score), *carried]
        self._time = time
        self._reported = [track for track in reported if track.id is not None][: self._limit]
        return [track.hand(time, self._mirrored, image.size) for track in self._reported]

    def _confirm(self, measurer: Measurer, found: dict[Track, Detection]) -> None:
        """Drop the doubtful hands that the palm network misses, but for one miss after a success or in contact."""
        for track in [track for track in found if track.doubtful]:
            seen = track in self._covers or measurer.has_palm(found[track].region)
            if not (seen or track.confirmed):
                del found[track]
                track.born = math.inf
            track.doubt, track.confirmed = 0, seen

    def _adopt(self, new: list[Detection], found: dict[Track, Detection], time: float) -> None:
        """Add newly found hands to `found`, each under the lost track that it continues or a new one."""
        owners = associate([track for track in self._tracks if track not in found], new, time)
        for detection in new:
            self._search.note_found()
            track = owners.get(detection) or Track(detection, time)
            if detection not in owners:
                track.votes = handedness_prior(detection, *found) if len(found) == 1 else 0
                self._tracks.append(track)
            track.born, track.doubt, found[track] = min(track.born, time), 0, detection

    def _is_sought(self, track: Track, time: float) -> bool:
        covered = track in self._covers and time - self._covers[track].seen < 2 * _RETRY_SECONDS
        return track.born <= time and time - track.seen < (_HIDDEN_SECONDS if covered else _RETRY_SECONDS)

    def _is_recent(self, track: Track, time: float) -> bool:
        return track.id is not None and track.born <= time and time - track.seen < _HIDDEN_SECONDS

    def _is_carried(self, track: Track, found: dict[Track, Detection], image: ImagePyramid, time: float) -> bool:
        region = track.expected(time)
        if track.born > time or (track.seen - track.born < _ESTABLISHED_SECONDS and track not in self._covers):
            return False
        if (cover := self._covers.get(track)) in found:
            twice = track.detection.coincides(found[cover], track.carried_by)
            return not twice and abs(track.carried_by) < _MAX_CARRY * region.side and self._is_sought(track, time)
        inside = 0 < region.centre.real < image.size[0] and 0 < region.centre.imag < image.size[1]
        taken = any(region.holds_same_hand(other.region) for other in found.values())
        return inside and not taken and time - track.seen < _CARRY_SECONDS

    def _follow(self, measurer: Measurer, track: Track, expected: dict[Track, Region], time: float) -> Detection | None:
        if track.template and (same := track.template.find(measurer.image, time, expected[track])):
            return same
        if cover := self._covers.get(track):
            return measurer.in_contact(
                expected[track], expected[cover], math.copysign(1, track.votes), track.seen < self._time
            )
        return measurer.followed(expected[track], track.handedness)

    def _distinct(self, found: dict[Track, Detection], time: float) -> dict[Track, Detection]:
        """Where two tracks have come to the same hand, it stays with the one that is older and more like it."""
        kept: dict[Track, Detection] = {}
        for track in sorted(found, key=lambda track: track.cost(found[track], time) - 0.3 * min(time - track.born, 1)):
            if not any(map(found[track].is_same_hand, kept.values())):
                kept[track] = found[track]
        return kept

    def _probe(self, measurer: Measurer, found: dict[Track, Detection], time: float) -> list[Detection]:
        """A hand that touches a known one shows the palm network no palm of its own."""
        alone = [track for track in found if self._covers.get(track) not in found and track.handedness]
        if not alone or len(found) >= self._limit:
            return []
        track = alone[self._probes // 3 % len(alone)]
        sure = found[track].score >= _UNTOUCHED_SCORE
        if time - self._probed < _PROBE_INTERVALS[sure + (self._probes >= _FREQUENT_PROBES)]:
            return []
        self._probed, self._probes = time, self._probes + 1
        if not (direction := (0, 1, -1)[self._probes % 3]):
            region = found[track].region
            palms = measurer.palms(views.around(region.centre, _NEARBY * region.side, measurer.image.size))
            return measurer.new_hands(palms, list(found.values()), [], 1)
        partner = measurer.beside(found[track], track.handedness, direction)
        return [partner] if partner and not any(map(partner.is_same_hand, found.values())) else []

    def _advance(self, found: dict[Track, Detection], image: ImagePyramid, time: float) -> None:
        for track, cover in self._covers.items():
            track.touched = time
            if track not in found and cover in found and cover.seen == self._time:
                track.carried_by += found[cover].region.centre - cover.detection.region.centre + 1e-9
        for track, detection in found.items():
            if not track.template or track.template.latest is not detection:
                lasting = detection.score >= _REUSE_SCORE and detection.distance(track.detection) < _SLOW_DISTANCE
                track.template = Template(image, detection, time) if lasting else None
            track.update(detection, time)
        for track in found:
            # A stream's first frame may be its only one.
            if track.overturned or (track.id is None and (track.decidable or self._time == -math.inf)):
                self._identify(track, found)

    def _identify(self, track: Track, found: dict[Track, Detection]) -> None:
        """An id never changes side. A hand takes over the id of a lost one of its side, or else gets a new one."""
        track.handedness = math.copysign(1, track.votes)
        lost = [other for other in self._tracks if other not in found and other.handedness == track.handedness]
        if lost:
            self._tracks.remove(earlier := max(lost, key=lambda other: other.seen))
            track.id = earlier.id
        else:
            track.id = next(self._ids)


def _in_contact(regions: dict[Track, Region]) -> dict[Track, Track]:
    """For each hand that touches one of the other side, that one."""
    return {
        one: other
        for one in regions
        for other in regions
        if one.votes * other.votes < 0 and regions[one].distance(regions[other]) < _CONTACT_DISTANCE
    }
