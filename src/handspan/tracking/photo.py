"""A picture that the networks can look at in any place, at any scale."""

import math
from threading import Lock

import cv2
import numpy as np

from handspan.core.frame import Image
from handspan.inference.runtime import Network
from handspan.tracking import landmarks, palms
from handspan.tracking.landmarks import Reading, read_crop
from handspan.tracking.region import Region


class Photo:
    """Keeps halved copies, since a crop that skipped most pixels of a large photo would be mostly noise."""

    def __init__(self, image: Image) -> None:
        self.size = image.shape[1], image.shape[0]
        self._levels, self._growing = [image], Lock()

    def palms(self, network: Network, view: Region, min_score: float) -> list[tuple[float, Region]]:
        """The regions of the hands whose palms are in `view`, with their scores, best first."""
        square = self._crop(view, palms.SIZE, cv2.BORDER_CONSTANT)
        turn = 1j * view.up
        middle, zoom = palms.SIZE / 2 * (1 + 1j), view.side / palms.SIZE
        return [
            (score, Region(view.centre + (found.centre - middle) * zoom * turn, found.side * zoom, found.up * turn))
            for score, found in palms.scored_palms(network, square, palms.SIZE, min_score)
        ]

    def read(self, network: Network, region: Region, flipped: bool = False) -> Reading:
        """What a landmark network makes of `region`, or of its mirror image, in the photo's pixels."""
        return read_crop(network, self._crop(region, landmarks.SIZE, cv2.BORDER_REPLICATE), region, flipped)

    def _crop(self, region: Region, size: int, border: int) -> Image:
        level = max(0, int(math.log2(region.side / size) + 0.3))
        with self._growing:
            while len(self._levels) <= level and min(self._levels[-1].shape[:2]) > 1:
                self._levels.append(np.asarray(cv2.pyrDown(self._levels[-1]), np.uint8))
        scale = 2 ** (level := min(level, len(self._levels) - 1))
        return Region(region.centre / scale, region.side / scale, region.up).crop(self._levels[level], size, border)
