"""Searching a photo at several scales, and telling hands from what only looks like one."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from handspan.core.frame import Image
from handspan.core.parallel import threaded_map
from handspan.core.settings import DEFAULT_MIN_SCORE
from handspan.inference.backend import Backend
from handspan.tracking import views
from handspan.tracking.candidates import Candidate, read_candidate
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
# The same for the whole photo, where fainter palms get a closer look: so many, in views of so many hands' sides.
_PLAINLY_SEEN, _HINT_SCORE, _HINTS, _CLOSER = 0.12, 0.12, 2, 2.5
# Beside a hand smaller than this, the accurate network looks too, for another that the fast one missed.
_CLOSE_UP = 0.45


class _Stage(NamedTuple):
    backends: Sequence[Backend]
    views: list[Region]
    ends_at: float
    """The search ends before it, if hands have been found and none is smaller than this."""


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
        self._hints: list[ScoredRegion] = []
        self._candidates: list[Candidate] = []
        self._found: list[Candidate] = []

    def hands(self, limit: int) -> list[Candidate]:
        """Up to `limit`, best first. If there are none, it looks once more without colour, which may be a glove's."""
        if found := self._search(self._stages(), limit):
            return found
        grey, whole = PhotoSearch(self._backends, _Greyscale(self._photo), self._min_score), self._photo.whole
        stages = [_Stage(self._backends, [whole], math.inf), _Stage(self._backends, [views.zoomed_out(whole)], 0)]
        return grey._search(stages, limit)

    def _search(self, stages: Iterable[_Stage], limit: int) -> list[Candidate]:
        for stage in stages:
            smallest = min((hand.detection.region.side for hand in self._found), default=-1)
            if len(self._found) >= limit or smallest >= stage.ends_at:
                break
            looks = [*product(stage.backends, stage.views)]
            each = threaded_map(lambda look: find_palms(look[0], self._photo, look[1], _HINT_SCORE), looks)
            hints = sorted(chain.from_iterable(each), key=lambda palm: -palm[0])
            palms = [palm for palm in hints if palm[0] >= _MIN_PALM_SCORE]
            self._hints += hints
            self._palms += palms
            self._in_whole += palms if stage.views == [self._photo.whole] else []
            self._found = self._convincing()
            for _, region in palms[: _CANDIDATES * limit]:
                if self._is_new(region):
                    bar = min(self._min_score, DEFAULT_MIN_SCORE)
                    self._candidates.append(read_candidate(self._backends, self._photo, region, bar))
                    self._found = self._convincing()
        return self._found[:limit]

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
        return max(
            threaded_map(lambda start: read_candidate(self._backends, self._photo, start, 0), starts), key=fitness
        )

    def _stages(self) -> Iterator[_Stage]:
        """One quick look, which is all that most photos need; then the accurate network, at ever more views."""
        whole, accurate, fast = self._photo.whole, self._backends[:1], self._backends[-1:]
        others = self._backends[:-1]
        yield _Stage(fast, [whole], math.inf)
        yield _Stage(fast, self._around_hints() if self._found else [views.zoomed_out(whole)], math.inf)
        searched = _PLAINLY_SEEN * whole.side
        doubtful = any(
            each.score >= self._min_score and self._is_apart(each.detection.region) for each in self._candidates
        )
        yield _Stage(others, [whole], math.inf if doubtful else _CLOSE_UP * whole.side)
        for level in range(1, 1 + _TILE_LEVELS):
            if tiles := views.tiles(self._photo.size, level):
                yield _Stage(accurate, tiles, searched)
                searched = _EASILY_SEEN * tiles[0].side
        yield _Stage(others, [views.zoomed_out(whole)], 0)
        for view in views.rotated(whole):
            yield _Stage(self._backends, [view], 0)

    def _around_hints(self) -> list[Region]:
        """Closer views of what looked faintly like a palm, and is none of the hands found."""
        places: list[Region] = []
        for _, region in self._hints:
            if self._is_apart(region) and not any(map(region.holds_same_hand, places)):
                places.append(region)
        return [views.around(place.centre, _CLOSER * place.side, self._photo.size) for place in places[:_HINTS]]

    def _is_apart(self, region: Region) -> bool:
        return not any(region.holds_same_hand(hand.detection.region) for hand in self._found)

    def _is_new(self, region: Region) -> bool:
        known = [hand.detection.region for hand in self._found]
        if any(region.holds_same_hand(other) and region.mismatch(other) < 0.6 for other in known):
            return False
        return all(region.mismatch(other.start) >= 0.12 for other in self._candidates)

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
