"""Landmarks from one frame after another."""

import math
from collections.abc import Sequence
from functools import partial

from handspan.core.clock import check_time
from handspan.core.frame import Frame, Image
from handspan.core.hand import Hand
from handspan.core.parallel import threaded_map
from handspan.core.settings import DEFAULT_HANDS, Device, check_hand_count
from handspan.inference.runtime import hand_networks
from handspan.tracking.association import Identities
from handspan.tracking.landmarks import Sighting, measure
from handspan.tracking.region import Region
from handspan.tracking.search import PalmSearch

# Blur loses a hand for a frame or two, and the palm network is slower to see it again.
_RETRY_SECONDS = 0.15


class LandmarkTracker:
    """Follows up to `hands` hands through one stream. `mirrored` says that the picture is a mirror image."""

    def __init__(self, *, hands: int = DEFAULT_HANDS, mirrored: bool = False, device: Device = "auto") -> None:
        check_hand_count(hands)
        palm_network, self._landmark_network = hand_networks(device)
        self._limit = hands
        self._search = PalmSearch(palm_network)
        self._identities = Identities(mirrored)
        self._time = -math.inf
        self._count = 0

    def update(self, image: Image, time: float) -> list[Hand]:
        """The hands in an RGB image (height, width, 3) taken at `time` seconds, most confident first."""
        image = Frame.of(image, time).image
        check_time(time, self._time)
        recent = [
            track for track in self._identities.tracks if track.seen == self._time or time - track.seen < _RETRY_SECONDS
        ]
        followed = sorted((track for track in recent if not track.doubtful), key=lambda track: -track.seen)
        sightings: list[Sighting] = []
        attempts = [
            track.sighting if track.sighting.still_holds(image, time) else track.expected(time) for track in followed
        ]
        self._collect(attempts, image, time, sightings)
        if len(sightings) < self._limit:
            held = [sighting.region for sighting in sightings]
            palms = self._search.candidates(image, time, held, lost=len(sightings) < self._count)
            new = [palm for palm in palms if not any(map(palm.holds_same_hand, held))][: self._limit + 1]
            self._collect(new, image, time, sightings)
        self._time, self._count = time, len(sightings)
        return self._identities.assign(sightings, time)

    def _collect(
        self, attempts: Sequence[Sighting | Region], image: Image, time: float, sightings: list[Sighting]
    ) -> None:
        """Add each distinct hand to `sightings`, measuring no more regions than it takes to reach the limit."""
        while attempts and (room := self._limit - len(sightings)):
            now, attempts = attempts[:room], attempts[room:]
            regions = [attempt for attempt in now if isinstance(attempt, Region)]
            measured = iter(threaded_map(partial(measure, self._landmark_network, image, time=time), regions))
            for attempt in now:
                found = next(measured) if isinstance(attempt, Region) else attempt
                if found and not any(found.region.holds_same_hand(other.region) for other in sightings):
                    sightings.append(found)
