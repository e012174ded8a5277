"""Measuring hands in one video frame: with the fastest network, and with the most accurate where that is in doubt."""

from collections.abc import Sequence
from typing import NamedTuple

from handspan.core.parallel import threaded_map
from handspan.inference.backend import Backend
from handspan.tracking import views
from handspan.tracking.landmarks import Detection, read_region
from handspan.tracking.palms import find_palms
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region
from handspan.tracking.verification import is_credible, lenience

# Where the fast network gives less, the accurate one finds a hand once in fifty times.
_ABSENT_SCORE = 0.03
_HOPELESS_SCORE, _SURE_SCORE, _CLEAR_SCORE, _REFRAME_MISMATCH = 0.1, 0.75, 0.93, 0.2
_MIN_PALM_SCORE, _CONFIRMING_SCORE, _SAME_PALM = 0.45, 0.65, 0.33
# What the palm's score and the landmarks' must add up to, for a hand that was not expected.
_JOINT_SCORE = 1.45
# The network reads the hand nearest to the crop's centre, so a crop keeps this far, in sides, from the other hand's.
_CLEARANCE = 0.3
_CLEAR_SIDE = 0.4
# As a share of the image's side. The fast palm network misses many smaller hands.
_LARGE_HAND = 0.25


class FoundPalm(NamedTuple):
    score: float
    region: Region
    closer: bool
    """Whether it was found in another view than the whole image."""


class Measurer:
    """`hand_side` is that of the smallest hand seen lately, or 0."""

    def __init__(self, backends: Sequence[Backend], image: ImagePyramid, min_score: float, hand_side: float) -> None:
        self._accurate, self._fast, self._min_score = backends[0], backends[-1], min_score
        self.image, self._plain = image, hand_side >= _LARGE_HAND * image.whole.side
        self._searched: set[Region] = set()

    def palms(self, view: Region, thorough: bool = False) -> list[FoundPalm]:
        """Those in a view that has not been searched in this frame yet."""
        if view in self._searched:
            return []
        self._searched.add(view)
        backend, closer = self._fast if self._plain and not thorough else self._accurate, view != self.image.whole
        return [FoundPalm(*found, closer) for found in find_palms(backend, self.image, view, _MIN_PALM_SCORE)]

    def has_palm(self, region: Region) -> bool:
        """Whether the palm network also sees a hand there."""
        palms = find_palms(self._accurate, self.image, views.context(region, self.image), _CONFIRMING_SCORE)
        return any(palm.holds_same_hand(region) for _, palm in palms)

    def followed(self, region: Region, handedness: float) -> Detection | None:
        """The hand that is expected in `region`. A reading of the wrong side has the wrong pose too."""
        first = read_region(self._fast, self.image, region)
        if first.score < min(_ABSENT_SCORE, self._min_score):
            return None
        framed = first.region.mismatch(region) <= _REFRAME_MISMATCH
        if first.score >= _SURE_SCORE and first.handedness * handedness >= 0:
            found = first if framed else read_region(self._fast, self.image, first.region)
            if found.score >= _SURE_SCORE:
                return self._kept(found)
        again = read_region(self._accurate, self.image, first.region if first.score > 0.3 else region)
        return self._kept(max(again, first, key=lambda each: each.score + 0.15 * each.handedness * handedness))

    def in_contact(self, region: Region, other: Region, handedness: float, hidden: bool) -> Detection | None:
        """The hand of that side which is expected in `region`, against another hand in `other`.

        The fast network seldom finds one again that is `hidden` already.
        """
        apart = region.centre - other.centre
        if 0 < abs(apart) < _CLEARANCE * region.side:
            region = region.moved(apart * (_CLEARANCE * region.side / abs(apart) - 1) / 2)
        for backend in dict.fromkeys([self._accurate] if hidden else [self._fast, self._accurate]):
            found = read_region(backend, self.image, region)
            if found.handedness * handedness > 0 and found.score >= self._min_score:
                return found
        return None

    def beside(self, hand: Detection, handedness: float, direction: int) -> Detection | None:
        """A hand of the other side that lies along this one, to its right (1) or left (-1)."""
        region = hand.region.moved(direction * 1j * hand.region.up * hand.region.side * 0.8 * _CLEARANCE)
        first = read_region(self._fast, self.image, region)
        if first.score < 0.3 or first.handedness * handedness > 0:
            return None
        found = read_region(self._accurate, self.image, Region(region.centre, first.region.side, first.region.up))
        clear = found.handedness * handedness < -_CLEAR_SIDE and hand.handedness * handedness > _CLEAR_SIDE
        return self._kept(found) if clear and 0.7 < found.region.side / hand.region.side < 1.4 else None

    def new_hands(
        self, palms: Sequence[FoundPalm], held: list[Detection], lost: list[Region], room: int
    ) -> list[Detection]:
        """Up to `room` more hands at those palms. `lost` are the places of hands that have just gone missing."""
        fresh = [palm for palm in palms if all(palm.region.mismatch(hand.region) > _SAME_PALM for hand in held)]
        found: list[Detection] = []
        for hand in threaded_map(lambda palm: self._new_hand(palm, held, lost), fresh[: room + 1] if room else []):
            if hand and not any(map(hand.is_same_hand, found)):
                found.append(hand)
        return found[:room]

    def _new_hand(self, palm: FoundPalm, held: list[Detection], lost: list[Region]) -> Detection | None:
        first = self._at_palm(palm.region)
        if first.score < _HOPELESS_SCORE or any(map(first.is_same_hand, held)):
            return None
        backend = self._fast if first.score >= _CLEAR_SCORE else self._accurate
        hand = self._kept(read_region(backend, self.image, first.region if first.score > 0.5 else palm.region))
        if not hand or any(map(hand.is_same_hand, held)):
            return None
        partners = [other.region for other in held if other.handedness * hand.handedness < -_CLEAR_SIDE]
        if any(_is_near(hand.region, other) for other in (*lost, *partners)):
            return hand
        if palm.closer:
            return hand if is_credible([first, hand], self.image.size, self._min_score) else None
        needed = _JOINT_SCORE - lenience(self._min_score)
        return hand if palm.score + (first.score + hand.score) / 2 >= needed else None

    def _at_palm(self, region: Region) -> Detection:
        """In poor contrast the palm network may take a part of a hand for its palm, so a wider crop is tried too."""
        first = read_region(self._fast, self.image, region)
        return first if first.score >= _HOPELESS_SCORE else read_region(self._fast, self.image, region.varied(1.8, 0))

    def _kept(self, detection: Detection) -> Detection | None:
        return detection if detection.score >= self._min_score else None


def _is_near(one: Region, other: Region) -> bool:
    return one.distance(other) < 1.2 and 0.6 < one.side / other.side < 1.6
