"""Searching a photo at several scales, and telling hands from what only looks like one."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product

import numpy as np

from handspan.core.frame import Image
from handspan.core.parallel import threaded_map
from handspan.core.settings import DEFAULT_MIN_SCORE
from handspan.inference.backend import Backend
from handspan.tracking import views
from handspan.tracking.landmarks import Detection, read_region
from handspan.tracking.palms import ScoredRegion, find_palms
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region
from handspan.tracking.verification import is_credible, lenience

Box = Sequence[float]
"""Left, top, right and bottom, in pixels."""
_MIN_PALM_SCORE, _CANDIDATES, _MIN_EVIDENCE = 0.25, 6, 0.8
_TILE_LEVELS = 3
# As a share of a view's side: others as large as this one would have shown in that view too.
_EASILY_SEEN = 0.2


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


class _Greyscale(ImagePyramid):
    """A photo's brightest channel. Grey crops are tinted like skin, so a hand of any colour then looks bare."""

    def __init__(self, photo: ImagePyramid) -> None:
        self._colour, self.size = photo, photo.size

    def crop(self, region: Region, size: int, *, replicate: bool = True) -> Image:
        red, green, blue = self._colour.crop(region, size, replicate=replicate).transpose(2, 0, 1)
        return np.dstack([np.maximum(np.maximum(red, green), blue)] * 3)


class PhotoSearch:
    def __init__(self, backends: Sequence[Backend], photo: ImagePyramid, min_score: float) -> None:
        self._backends, self._photo, self._min_score = backends, photo, min_score
        self._palms: list[ScoredRegion] = []
        self._in_whole: list[ScoredRegion] = []
        self._candidates: list[Candidate] = []

    def hands(self, limit: int) -> list[Candidate]:
        """Up to `limit`, best first. If there are none, it looks once more without colour, which may be a glove's."""
        if found := self._search(self._views(), limit):
            return found
        grey, whole = PhotoSearch(self._backends, _Greyscale(self._photo), self._min_score), self._photo.whole
        return grey._search([([whole], math.inf), ([views.zoomed_out(whole)], 0)], limit)

    def _search(self, groups: Iterable[tuple[list[Region], float]], limit: int) -> list[Candidate]:
        found: list[Candidate] = []
        for group, ends_at in groups:
            if len(found) >= limit or (found and min(hand.detection.region.side for hand in found) >= ends_at):
                break
            looks = [*product(self._backends if len(group) == 1 else self._backends[:1], group)]
            each = threaded_map(lambda look: find_palms(look[0], self._photo, look[1], _MIN_PALM_SCORE), looks)
            palms = sorted(chain.from_iterable(each), key=lambda palm: -palm[0])
            self._palms += palms
            self._in_whole += palms if group == [self._photo.whole] else []
            for _, region in palms[: _CANDIDATES * limit]:
                if self._is_new(region, found):
                    self._candidates.append(self._checked(region))
                    found = self._convincing()
            found = self._convincing()
        return found[:limit]

    def in_box(self, box: Box) -> Candidate:
        """The likeliest hand that fills a box, however low its score."""
        left, top, right, bottom = box
        around = Region(complex(left + right, top + bottom) / 2, max(right - left, bottom - top), -1j)
        starts = [around.varied(1.3, rotation) for rotation in np.arange(6) * np.pi / 3]
        palms = find_palms(self._backends[0], self._photo, around.varied(2, 0), _MIN_PALM_SCORE)

        def fitness(candidate: Candidate) -> float:
            low, high = candidate.detection.pixels.min(axis=0), candidate.detection.pixels.max(axis=0)
            outside = np.maximum(0, [*((left, top) - low), *(high - (right, bottom))]).sum() / around.side
            filled = min(1, (high - low).max() / around.side)
            return candidate.score - 5 * candidate.disagreement - outside + 0.3 * filled

        starts += [region for _, region in palms[:2]]
        return max(threaded_map(lambda start: self._checked(start, always=True), starts), key=fitness)

    def _views(self) -> Iterator[tuple[list[Region], float]]:
        """Groups of squares, each with the size of hand that makes it needless once only such have been found."""
        whole = self._photo.whole
        yield [whole], math.inf
        searched = whole.side
        for level in range(1, 1 + _TILE_LEVELS):
            if tiles := views.tiles(self._photo.size, level):
                # The first tiles also find a large hand that the whole image did not show.
                yield tiles, math.inf if level == 1 else _EASILY_SEEN * searched
                searched = tiles[0].side
        for view in (views.zoomed_out(whole), *views.rotated(whole)):
            yield [view], 0

    def _is_new(self, region: Region, found: list[Candidate]) -> bool:
        known = [hand.detection.region for hand in found]
        if any(region.holds_same_hand(other) and region.mismatch(other) < 0.6 for other in known):
            return False
        return all(region.mismatch(other.start) >= 0.12 for other in self._candidates)

    def _checked(self, start: Region, always: bool = False) -> Candidate:
        """With two augmented readings more, unless the first finds no hand."""
        first = self._reframed(start)
        if first.score < min(self._min_score, DEFAULT_MIN_SCORE) and not always:
            return Candidate(self._photo, start, [first])
        plan = [(self._backends[-1], first.region, False), (self._backends[0], first.region.varied(1.1, 0.3), True)]
        checks = threaded_map(lambda look: read_region(look[0], self._photo, *look[1:]), plan)
        return Candidate(self._photo, start, [first, *checks])

    def _reframed(self, region: Region) -> Detection:
        """Read again until the crop fits the hand that the network sees in it, or the hand fades."""
        detection = read_region(self._backends[0], self._photo, region)
        for _ in range(2):
            if detection.score < 0.1 or detection.region.mismatch(region) < 0.1:
                break
            region, again = detection.region, read_region(self._backends[0], self._photo, detection.region)
            if again.score < detection.score - 0.1:
                break
            detection = again
        return detection

    def _convincing(self) -> list[Candidate]:
        """The distinct hands among the candidates, best first."""
        found: list[Candidate] = []
        for candidate in sorted(filter(self._is_hand, self._candidates), key=lambda c: 1.5 * c.disagreement - c.score):
            if all(candidate.detection.distance(hand.detection) >= 0.15 for hand in found):
                found.append(candidate)
        return found

    def _is_hand(self, candidate: Candidate) -> bool:
        """Each of the scores, their agreement and the palms' votes alone lets paws, faces and patterns through."""
        evidence = candidate.score - 1.5 * candidate.disagreement + 0.1 * math.log(candidate.votes(self._palms))
        if candidate.score < self._min_score or evidence <= _MIN_EVIDENCE - lenience(self._min_score):
            return False
        plain = candidate.votes(self._in_whole) > _MIN_PALM_SCORE
        return plain or is_credible(candidate.looks, self._photo.size, self._min_score)
