"""Hands in a single photo. With no earlier frame to help, it searches at several scales and augments each crop."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.frame import Image
from handspan.core.hand import Hand, Side, check_side
from handspan.core.parallel import threaded_map
from handspan.core.settings import (
    DEFAULT_HANDS,
    DEFAULT_MIN_SCORE,
    MAX_HANDS,
    Device,
    check_hand_count,
    check_min_score,
)
from handspan.core.skeletons import FREIHAND, Skeleton
from handspan.core.stateful import Stateful
from handspan.inference.backend import BackendChoice, chosen_backends
from handspan.model.choice import ModelChoice
from handspan.tracking.calibration import Calibration, lift_landmarks
from handspan.tracking.depth_scale import DepthScale
from handspan.tracking.landmarks import Detection, read_region
from handspan.tracking.palms import ScoredRegion, find_palms
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region
from handspan.tracking.views import rotated, tiles, zoomed_out
from handspan.tracking.visibility import with_visibility

Box = Sequence[float]
"""Left, top, right and bottom, in pixels."""
_MIN_PALM_SCORE, _CANDIDATES, _MIN_EVIDENCE = 0.25, 6, 0.8
_TILE_LEVELS = 3
# Test-time augmentation, as (zoom, rotation). Every backend reads each, plain and flipped.
_CROPS = [(1, 0.1), (1.12, -0.1)]


class Detector(Stateful):
    """Finds hands in unrelated photos, and gives them in 3D.

    Args:
        hands: The most hands to report, from 1 to 16.
        mirrored: The images are mirror images, as in a selfie view.
        bgr: The images are in OpenCV's channel order.
        min_score: The confidence, up to 1, below which a hand is dropped.
        backend: A `Backend` in place of the default networks, or several, whose answers are averaged.
        device: "auto", "cpu" or "gpu", for the default networks.

    Example:
        >>> for hand in handspan.Detector().detect(image, hand_size=0.19):
        ...     print(hand.side, hand.joints[8])
    """

    def __init__(
        self,
        *,
        hands: int = DEFAULT_HANDS,
        mirrored: bool = False,
        bgr: bool = False,
        min_score: float = DEFAULT_MIN_SCORE,
        backend: BackendChoice = None,
        device: Device = "auto",
    ) -> None:
        check_hand_count(hands)
        check_min_score(min_score)
        self._limit, self._mirrored, self._bgr, self._min_score = hands, mirrored, bgr, min_score
        self._backends = chosen_backends(backend, device)

    def reset(self) -> None:
        """Does nothing, since no photo is remembered. It lets a `Detector` stand where a `Tracker` does."""

    def detect(
        self,
        image: Image,
        *,
        boxes: Sequence[Box] | None = None,
        side: Side | None = None,
        depth: Array | None = None,
        camera: Camera | Sequence[float] | None = None,
        hand_size: float | None = None,
        reference_bone: float | None = None,
        reference_skeleton: Skeleton | str = FREIHAND,
        model: ModelChoice = None,
    ) -> list[Hand]:
        """Find the hands in one image.

        Args:
            image: RGB, `uint8`, (height, width, 3).
            boxes: Left, top, right and bottom of each hand, in pixels. There is then a hand for each, however low
                its score, and its `id` is the box's index.
            side: "left" or "right", if all the hands are known to be that.
            depth: Metres (height, width), aligned with the image. They give the hands their true size and distance.
            camera: As for `Tracker`, and so are `hand_size`, `reference_bone`, `reference_skeleton` and `model`.

        Returns:
            Its hands, most confident first.
        """
        calibration = Calibration(self._mirrored, camera, hand_size, reference_bone, reference_skeleton, model)
        photo, side = ImagePyramid(image, bgr=self._bgr), side and check_side(side)
        found = (
            self._search(photo) if boxes is None else [self._in_box(photo, box) for box in _checked(boxes, photo.size)]
        )
        hands = [self._hand(id, photo, detection, side, calibration) for id, detection in enumerate(found)]
        hands = with_visibility(sorted(hands, key=lambda hand: -(hand.score or 0)), photo.size)
        hands = hands if boxes is not None else [replace(hand, id=id) for id, hand in enumerate(hands)]
        return hands if depth is None else DepthScale().update(hands, depth, photo.size)

    def _search(self, photo: ImagePyramid) -> list[Detection]:
        seen: list[ScoredRegion] = []
        candidates: list[_Candidate] = []
        found: list[Detection] = []
        for views, only_if_none in _views(photo):
            if len(found) >= self._limit or (found and only_if_none):
                break
            networks = self._backends if len(views) == 1 else self._backends[:1]
            each = threaded_map(
                lambda look: find_palms(look[0], photo, look[1], _MIN_PALM_SCORE), [*product(networks, views)]
            )
            palms = list(chain.from_iterable(each))
            seen += palms
            for _, region in sorted(palms, key=lambda palm: -palm[0])[: _CANDIDATES * self._limit]:
                known = any(
                    region.holds_same_hand(hand.region) and region.mismatch(hand.region) < 0.6 for hand in found
                )
                if not (known or any(region.mismatch(other.start) < 0.12 for other in candidates)):
                    detection = self._settled(photo, region)
                    checks = (
                        self._check(photo, detection)
                        if detection.score >= min(self._min_score, DEFAULT_MIN_SCORE)
                        else (0, 1)
                    )
                    candidates.append(_Candidate(region, detection, *checks))
                    found = _convincing(candidates, seen, self._min_score)
            found = _convincing(candidates, seen, self._min_score)
        return found[: self._limit]

    def _settled(self, photo: ImagePyramid, region: Region) -> Detection:
        """Reframed until the crop fits the hand that the network sees in it, or the hand fades."""
        detection = read_region(self._backends[0], photo, region)
        for _ in range(2):
            if detection.score < 0.1 or detection.region.mismatch(region) < 0.1:
                break
            region, again = detection.region, read_region(self._backends[0], photo, detection.region)
            if again.score < detection.score - 0.1:
                break
            detection = again
        return detection

    def _check(self, photo: ImagePyramid, detection: Detection) -> tuple[float, float]:
        """The mean score over augmented crops, and their disagreement in crop sides, which is small for a real hand."""
        full, lite = self._backends[0], self._backends[-1]
        plan = [(lite, detection.region, False), (full, detection.region.varied(1.1, 0.3), True)]
        looks = threaded_map(lambda look: read_region(look[0], photo, *look[1:]), plan)
        apart = np.mean([lengths(look.pixels - detection.pixels).mean() for look in looks]) / detection.region.side
        return float(np.mean([look.score for look in (detection, *looks)])), float(apart)

    def _in_box(self, photo: ImagePyramid, box: Box) -> Detection:
        left, top, right, bottom = box
        around = Region(complex(left + right, top + bottom) / 2, max(right - left, bottom - top), -1j)
        starts = [around.varied(1.3, turn) for turn in np.arange(6) * np.pi / 3]
        starts += [
            region for _, region in find_palms(self._backends[0], photo, around.varied(2, 0), _MIN_PALM_SCORE)[:2]
        ]

        def fitness(detection: Detection) -> float:
            low, high = detection.pixels.min(axis=0), detection.pixels.max(axis=0)
            outside = np.maximum(0, [*((left, top) - low), *(high - (right, bottom))]).sum() / around.side
            score, disagreement = self._check(photo, detection)
            return score - 5 * disagreement - outside + 0.3 * min(1, (high - low).max() / around.side)

        return max(threaded_map(partial(self._settled, photo), starts), key=fitness)

    def _hand(
        self, id: int, photo: ImagePyramid, first: Detection, side: Side | None, calibration: Calibration
    ) -> Hand:
        asked = [*product(self._backends, [first.region.varied(*crop) for crop in _CROPS], (False, True))]
        looks = threaded_map(lambda look: read_region(look[0], photo, *look[1:]), asked)
        points = np.array([look.points for look in looks])
        handedness, lite = np.array([look.handedness for look in looks]), np.array([look.lite for look in looks])
        side = side or ("right" if (handedness.sum() > 0) != calibration.mirrored else "left")
        apart = lengths(points[..., :2] - np.median(points[..., :2], axis=0)).mean(axis=1)
        usual = apart <= 2 * np.median(apart)
        camera = calibration.camera(photo.size)
        lifted = lift_landmarks(points[usual], camera, side == "left", handedness[usual], lite[usual])
        mean = points[usual].mean(axis=0)
        fitted = calibration.fitted(lifted, side == "left", camera)
        return Hand(mean[:, :2], mean[:, 2], id, side, first.score, mean[:, :2].copy(), fitted, photo.size)


@dataclass(frozen=True, eq=False)
class _Candidate:
    start: Region
    detection: Detection
    score: float
    disagreement: float

    def votes(self, palms: list[ScoredRegion]) -> float:
        return sum(
            score**2
            for score, palm in palms
            if palm.holds_same_hand(self.start) and 0.5 < palm.side / self.start.side < 2
        )

    def evidence(self, palms: list[ScoredRegion]) -> float:
        """Each of these alone lets paws, faces and patterns through."""
        return self.score - 1.5 * self.disagreement + 0.1 * math.log(self.votes(palms))


def _convincing(candidates: list[_Candidate], palms: list[ScoredRegion], min_score: float) -> list[Detection]:
    """The distinct hands among them, best first."""
    found: list[Detection] = []
    for candidate in sorted(candidates, key=lambda candidate: 1.5 * candidate.disagreement - candidate.score):
        needed = _MIN_EVIDENCE - max(0, DEFAULT_MIN_SCORE - min_score)
        sure = candidate.score >= min_score and candidate.evidence(palms) > needed
        if sure and not any(_same_hand(candidate.detection, hand) for hand in found):
            found.append(replace(candidate.detection, score=candidate.score))
    return found


def _same_hand(one: Detection, other: Detection) -> bool:
    return bool(lengths(one.pixels - other.pixels).mean() < 0.15 * max(one.region.side, other.region.side))


def _views(photo: ImagePyramid) -> Iterator[tuple[list[Region], bool]]:
    """Groups of squares to show the palm network, each with whether to try it only if nothing has been found."""
    yield [photo.whole], False
    for level in range(1, 1 + _TILE_LEVELS):
        yield tiles(photo.size, level), False
    for view in (zoomed_out(photo.whole), *rotated(photo.whole)):
        yield [view], True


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
            raise HandspanError(f"box {box}: is outside the {size[0]}x{size[1]} image")
    return boxes
