"""Hands in a single photo. With no earlier frame to help, each is read in several augmented crops."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.frame import Image
from handspan.core.hand import Hand, Side, check_side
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
from handspan.tracking.candidates import Candidate, refined_looks
from handspan.tracking.depth_scale import DepthScale
from handspan.tracking.photo_search import Box, PhotoSearch
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.visibility import with_visibility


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
        search = PhotoSearch(self._backends, photo, self._min_score)
        found = search.hands(self._limit) if boxes is None else [*map(search.in_box, _checked(boxes, photo.size))]
        hands = [self._hand(id, photo, candidate, side, calibration) for id, candidate in enumerate(found)]
        hands = with_visibility(sorted(hands, key=lambda hand: -(hand.score or 0)), photo.size)
        hands = hands if boxes is not None else [replace(hand, id=id) for id, hand in enumerate(hands)]
        return hands if depth is None else DepthScale().update(hands, depth, photo.size)

    def _hand(
        self, id: int, photo: ImagePyramid, found: Candidate, side: Side | None, calibration: Calibration
    ) -> Hand:
        looks = refined_looks(self._backends, found)
        points = np.array([look.points for look in looks])
        side = side or ("right" if (sum(look.handedness for look in looks) > 0) != calibration.mirrored else "left")
        apart = lengths(points[..., :2] - np.median(points[..., :2], axis=0)).mean(axis=1)
        usual = apart <= 2 * np.median(apart)
        camera = calibration.camera(photo.size)
        lifted = lift_landmarks([looks[index] for index in np.flatnonzero(usual)], camera, side == "left")
        mean = points[usual].mean(axis=0)
        fitted = calibration.fitted(lifted, side == "left", camera)
        return Hand(mean[:, :2], mean[:, 2], id, side, found.score, mean[:, :2].copy(), fitted, photo.size)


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
