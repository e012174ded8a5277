"""Measuring the joints of the hand in one region."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from handspan.core.frame import Image
from handspan.inference.runtime import Network
from handspan.tracking.region import Region

SIZE = 224
MIN_SCORE = 0.5
# MediaPipe's relative depth is the network's divided by this.
_DEPTH_SCALE = 0.4
_REFRAME_MISMATCH = 0.2
_REUSE_SCORE, _REUSE_SECONDS = 0.9, 0.25
# Below this share of the hand's contrast, the network's own jitter (1 px of 224) exceeds the movement.
_STILL_CONTRAST = 0.42


@dataclass(frozen=True, eq=False)
class Reading:
    """A landmark network's answer, in the image's pixels."""

    pixels: NDArray[np.float32]
    relative_depth: NDArray[np.float32]
    score: float
    handedness: float
    """From -1 for a hand that looks like a left one to 1 for a right one."""
    region: Region
    """The one that frames these joints."""

    @property
    def points(self) -> NDArray[np.float32]:
        return np.column_stack([self.pixels, self.relative_depth])


@dataclass(frozen=True, eq=False)
class Sighting(Reading):
    """A hand in one frame of a stream, before it has an identity."""

    thumbnail: Image
    """How `region` looked when the joints were measured."""
    time: float
    """When that was."""

    def still_holds(self, image: Image, time: float) -> bool:
        """Whether the hand has moved too little for the network to tell, so that it need not be asked."""
        if self.score < _REUSE_SCORE or time - self.time > _REUSE_SECONDS:
            return False
        change = cv2.norm(_thumbnail(image, self.region), self.thumbnail, cv2.NORM_INF)
        return bool(change <= _STILL_CONTRAST * cv2.meanStdDev(self.thumbnail)[1].mean())


def measure(network: Network, image: Image, region: Region, time: float) -> Sighting | None:
    """The hand in `region`, if any. One that the region framed badly is measured again."""
    sighting = _measure_once(network, image, region, time)
    if sighting.score > 0.2 and sighting.region.mismatch(region) > _REFRAME_MISMATCH:
        again = _measure_once(network, image, sighting.region, time)
        if again.score >= MIN_SCORE:
            return again
    return sighting if sighting.score >= MIN_SCORE else None


def _measure_once(network: Network, image: Image, region: Region, time: float) -> Sighting:
    reading = read_crop(network, region.crop(image, SIZE), region)
    return Sighting(**vars(reading), thumbnail=_thumbnail(image, reading.region), time=time)


def read_crop(network: Network, crop: Image, region: Region, flipped: bool = False) -> Reading:
    """What the network makes of `region`'s crop or, if `flipped`, of its mirror image; however low the score."""
    flat, score, right, _ = network(crop[:, ::-1] if flipped else crop)
    joints, handedness = flat.reshape(21, 3), 2 * float(right[0]) - 1
    if flipped:
        joints[:, 0], handedness = SIZE - 1 - joints[:, 0], -handedness
    matrix = region.image_from_crop(SIZE)
    pixels = (joints[:, :2] @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32)
    depth = joints[:, 2] * np.float32(region.side / SIZE / _DEPTH_SCALE)
    return Reading(pixels, depth, float(score[0]), handedness, Region.around_joints(pixels))


def _thumbnail(image: Image, region: Region) -> Image:
    return np.asarray(cv2.resize(region.crop(image, 72), (24, 24), interpolation=cv2.INTER_AREA), np.uint8)
