"""Measuring the joints of the hand in one region."""

from dataclasses import dataclass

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


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    """A hand in one frame, before it has an identity."""

    pixels: NDArray[np.float32]
    relative_depth: NDArray[np.float32]
    score: float
    rightness: float
    """From -1 for a hand that looks like a left one to 1 for a right one."""
    region: Region

    def is_same_hand(self, other: "Sighting") -> bool:
        """Compares joints, not boxes, so that overlapping hands stay two."""
        apart = np.linalg.norm(self.pixels - other.pixels, axis=1).mean()
        return bool(apart < 0.13 * max(self.region.side, other.region.side))


def measure(network: Network, image: Image, region: Region) -> Sighting | None:
    """The hand in `region`, if any. One that the region framed badly is measured again."""
    sighting = _measure_once(network, image, region)
    if sighting.score > 0.2 and sighting.region.mismatch(region) > _REFRAME_MISMATCH:
        again = _measure_once(network, image, sighting.region)
        if again.score >= MIN_SCORE:
            return again
    return sighting if sighting.score >= MIN_SCORE else None


def _measure_once(network: Network, image: Image, region: Region) -> Sighting:
    flat, score, right, _ = network(region.crop(image, SIZE))
    joints = flat.reshape(21, 3)
    matrix = region.image_from_crop(SIZE)
    pixels = (joints[:, :2] @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32)
    depth = joints[:, 2] * np.float32(region.side / SIZE / _DEPTH_SCALE)
    return Sighting(pixels, depth, float(score[0]), 2 * float(right[0]) - 1, Region.around_joints(pixels))
