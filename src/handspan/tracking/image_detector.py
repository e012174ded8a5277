"""Hands in a single photo. With no earlier frame to help, it looks several times, and asks both networks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product
from typing import Unpack

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.errors import HandspanError
from handspan.core.frame import Frame, Image
from handspan.core.hand import Hand, Side, check_side
from handspan.core.parallel import threaded_map
from handspan.core.settings import DEFAULT_HANDS, MAX_HANDS, Device, check_hand_count
from handspan.inference.runtime import hand_networks, lite_networks
from handspan.tracking.depth_scale import DepthScale
from handspan.tracking.landmarks import MIN_SCORE, Reading
from handspan.tracking.metric import Calibration, MetricOptions, lift_landmarks
from handspan.tracking.photo import Photo
from handspan.tracking.region import Region

Box = Sequence[float]
"""Left, top, right and bottom, in pixels."""
_Palm = tuple[float, Region]
_MIN_PALM_SCORE, _CANDIDATES, _MIN_EVIDENCE = 0.25, 6, 0.8
_SMALLEST_TILE, _TILE_LEVELS = 300, 3
# Other crops of a hand, as (zoom, turn), each read by both networks.
_CROPS = [(1, 0.1), (1.12, -0.1)]


class Detector:
    """Finds up to `hands` hands in unrelated pictures. `mirrored` says that they are mirror images."""

    def __init__(self, *, hands: int = DEFAULT_HANDS, mirrored: bool = False, device: Device = "auto") -> None:
        check_hand_count(hands)
        self._limit, self._mirrored = hands, mirrored
        self._palm_networks, self._landmark_networks = zip(hand_networks(device), lite_networks(), strict=True)

    def detect(
        self,
        image: Image,
        *,
        boxes: Sequence[Box] | None = None,
        side: Side | None = None,
        depth: Array | None = None,
        **known: Unpack[MetricOptions],
    ) -> list[Hand]:
        """The hands in an RGB image (height, width, 3), most confident first.

        With `boxes`, there is a hand for each, however low its score, and its `id` is the box's index.
        `side` says which hand they all are. `depth` is as for `Tracker.update`, and `known` is as for `Calibration`.
        """
        hands = self.calibrated(image, Calibration(self._mirrored, **known), boxes, side)
        return hands if depth is None else DepthScale().update(hands, depth, (image.shape[1], image.shape[0]))

    def calibrated(
        self, image: Image, calibration: Calibration, boxes: Sequence[Box] | None = None, side: Side | None = None
    ) -> list[Hand]:
        """`detect`, for a caller that keeps one calibration."""
        photo = Photo(Frame.of(image, 0).image)
        side = side and check_side(side)
        found = (
            self._search(photo) if boxes is None else [self._in_box(photo, box) for box in _checked(boxes, photo.size)]
        )
        hands = [self._hand(id, photo, reading, side, calibration) for id, reading in enumerate(found)]
        hands.sort(key=lambda hand: -(hand.score or 0))
        return hands if boxes is not None else [replace(hand, id=id) for id, hand in enumerate(hands)]

    def _search(self, photo: Photo) -> list[Reading]:
        seen: list[_Palm] = []
        candidates: list[_Candidate] = []
        found: list[Reading] = []
        for views, only_if_none in _views(photo.size):
            if len(found) >= self._limit or (found and only_if_none):
                break
            networks = self._palm_networks[: 2 if len(views) == 1 else 1]
            each = threaded_map(lambda look: photo.palms(*look, _MIN_PALM_SCORE), [*product(networks, views)])
            palms = list(chain.from_iterable(each))
            seen += palms
            for _, region in sorted(palms, key=lambda palm: -palm[0])[: _CANDIDATES * self._limit]:
                known = any(
                    region.holds_same_hand(hand.region) and region.mismatch(hand.region) < 0.6 for hand in found
                )
                if not (known or any(region.mismatch(other.start) < 0.12 for other in candidates)):
                    reading = self._settled(photo, region)
                    checks = self._check(photo, reading) if reading.score >= MIN_SCORE else (0, 1)
                    candidates.append(_Candidate(region, reading, *checks))
                    found = _convincing(candidates, seen)
            found = _convincing(candidates, seen)
        return found[: self._limit]

    def _settled(self, photo: Photo, region: Region) -> Reading:
        """Reframed until the crop fits the hand that the network sees in it, or the hand fades."""
        reading = photo.read(self._landmark_networks[0], region)
        for _ in range(2):
            if reading.score < 0.1 or reading.region.mismatch(region) < 0.1:
                break
            region, again = reading.region, photo.read(self._landmark_networks[0], reading.region)
            if again.score < reading.score - 0.1:
                break
            reading = again
        return reading

    def _check(self, photo: Photo, reading: Reading) -> tuple[float, float]:
        """Other looks' mean score, and how far they differ in sides of the crop. Real hands look alike to all."""
        full, lite = self._landmark_networks
        plan = [(lite, reading.region, False), (full, reading.region.varied(1.1, 0.3), True)]
        looks = threaded_map(lambda look: photo.read(*look), plan)
        apart = np.mean([lengths(look.pixels - reading.pixels).mean() for look in looks]) / reading.region.side
        return float(np.mean([look.score for look in (reading, *looks)])), float(apart)

    def _in_box(self, photo: Photo, box: Box) -> Reading:
        left, top, right, bottom = box
        around = Region(complex(left + right, top + bottom) / 2, max(right - left, bottom - top), -1j)
        starts = [around.varied(1.3, turn) for turn in np.arange(6) * np.pi / 3]
        starts += [
            region for _, region in photo.palms(self._palm_networks[0], around.varied(2, 0), _MIN_PALM_SCORE)[:2]
        ]

        def fitness(reading: Reading) -> float:
            low, high = reading.pixels.min(axis=0), reading.pixels.max(axis=0)
            outside = np.maximum(0, [*((left, top) - low), *(high - (right, bottom))]).sum() / around.side
            score, disagreement = self._check(photo, reading)
            return score - 5 * disagreement - outside + 0.3 * min(1, (high - low).max() / around.side)

        return max(threaded_map(partial(self._settled, photo), starts), key=fitness)

    def _hand(self, id: int, photo: Photo, first: Reading, side: Side | None, calibration: Calibration) -> Hand:
        plan = [(crop, lite, flipped) for crop in _CROPS for lite in (False, True) for flipped in (False, True)]
        asked = [(self._landmark_networks[lite], first.region.varied(*crop), flipped) for crop, lite, flipped in plan]
        looks = threaded_map(lambda look: photo.read(*look), asked)
        points = np.array([look.points for look in looks])
        handedness, lite = np.array([look.handedness for look in looks]), np.array([lite for _, lite, _ in plan])
        side = side or ("right" if (handedness.sum() > 0) != calibration.mirrored else "left")
        apart = lengths(points[..., :2] - np.median(points[..., :2], axis=0)).mean(axis=1)
        usual = apart <= 2 * np.median(apart)
        camera = calibration.camera(photo.size)
        lifted = lift_landmarks(points[usual], camera, side == "left", handedness[usual], lite[usual])
        mean = points[usual].mean(axis=0)
        fitted = calibration.fitted(lifted, side == "left", camera)
        return Hand(mean[:, :2], mean[:, 2], id, side, first.score, mean[:, :2].copy(), fitted)


@dataclass(frozen=True, eq=False)
class _Candidate:
    start: Region
    reading: Reading
    score: float
    disagreement: float

    def votes(self, palms: list[_Palm]) -> float:
        return sum(
            score**2
            for score, palm in palms
            if palm.holds_same_hand(self.start) and 0.5 < palm.side / self.start.side < 2
        )

    def evidence(self, palms: list[_Palm]) -> float:
        """Each of these alone lets paws, faces and patterns through."""
        return self.score - 1.5 * self.disagreement + 0.1 * math.log(self.votes(palms))


def _convincing(candidates: list[_Candidate], palms: list[_Palm]) -> list[Reading]:
    """The distinct hands among them, best first."""
    found: list[Reading] = []
    for candidate in sorted(candidates, key=lambda candidate: 1.5 * candidate.disagreement - candidate.score):
        if candidate.evidence(palms) > _MIN_EVIDENCE and not any(_same_hand(candidate.reading, hand) for hand in found):
            found.append(replace(candidate.reading, score=candidate.score))
    return found


def _same_hand(one: Reading, other: Reading) -> bool:
    return bool(lengths(one.pixels - other.pixels).mean() < 0.15 * max(one.region.side, other.region.side))


def _views(size: tuple[int, int]) -> Iterator[tuple[list[Region], bool]]:
    """Groups of squares to show the palm network, each with whether to try it only if nothing has been found."""
    whole = Region(complex(*size) / 2, max(size), -1j)
    yield [whole], False
    for level in range(1, 1 + _TILE_LEVELS):
        if (side := whole.side / 2.2**level) * 2.2 < _SMALLEST_TILE:
            break
        # Tiles overlap by a quarter, which holds any palm too small for the level before.
        xs, ys = (
            np.linspace(
                min(side, length) / 2,
                length - min(side, length) / 2,
                max(1, int(np.ceil((length / side - 0.25) / 0.75))),
            )
            for length in size
        )
        yield [Region(complex(x, y), side, -1j) for x in xs for y in ys], False
    # A hand that fills the picture is larger than any the network knows, and a hard one may be seen from another angle.
    yield [whole.varied(1.8, 0)], True
    for zoom, turn in ((1, np.pi), (0.7, np.pi / 2), (1.2, -np.pi / 2), (0.7, -np.pi / 4), (1, np.pi / 4), (0.7, 2.4)):
        yield [whole.varied(zoom, turn)], True


def _checked(boxes: Sequence[Box], size: tuple[int, int]) -> Sequence[Box]:
    if len(boxes) > MAX_HANDS:
        raise HandspanError(f"boxes: {len(boxes)} is over the limit of {MAX_HANDS}")
    for box in boxes:
        if (
            np.shape(box) != (4,)
            or not (np.abs(box) < 4 * max(size)).all()
            or min(box[2] - box[0], box[3] - box[1]) < 4
        ):
            raise HandspanError(f"box {box}: expected left, top, right, bottom in pixels, at least 4 apart")
        if min(box[2:]) <= 0 or box[0] >= size[0] or box[1] >= size[1]:
            raise HandspanError(f"box {box}: is outside the {size[0]}x{size[1]} picture")
    return boxes
