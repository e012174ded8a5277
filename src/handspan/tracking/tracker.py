"""Hands from one frame after another."""

import math
from collections.abc import Iterable

from handspan.core.clock import check_time
from handspan.core.frame import Frame, Image
from handspan.core.hand import Hand
from handspan.core.settings import DEFAULT_HANDS, Device, check_hand_count
from handspan.inference.runtime import hand_networks
from handspan.tracking.identity import Identities
from handspan.tracking.landmarks import Sighting, measure
from handspan.tracking.region import Region
from handspan.tracking.search import PalmSearch

# Blur loses a hand for a frame or two, and the palm network is slower to see it again.
_RETRY_SECONDS = 0.15
# Palms this near to a held hand, in region sides, are that hand.
_HELD_DISTANCE = 0.2


class Tracker:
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
        recent.sort(key=lambda track: -track.seen)
        sightings: list[Sighting] = []
        self._look(image, (track.expected(time) for track in recent), sightings)
        if len(sightings) < self._limit:
            held = [sighting.region for sighting in sightings]
            palms = self._search.candidates(image, time, held, lost=len(sightings) < self._count)
            new = [palm for palm in palms if all(palm.distance(region) > _HELD_DISTANCE for region in held)]
            self._look(image, new[: self._limit + 1], sightings)
        self._time, self._count = time, len(sightings)
        return self._identities.assign(sightings, time)

    def _look(self, image: Image, regions: Iterable[Region], sightings: list[Sighting]) -> None:
        """Add each distinct hand in `regions` to `sightings`, up to the limit."""
        for region in regions:
            if len(sightings) == self._limit:
                return
            found = measure(self._landmark_network, image, region)
            if found and not any(found.is_same_hand(other) for other in sightings):
                sightings.append(found)
