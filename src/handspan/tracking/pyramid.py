"""An image that the networks can look at in any place, at any scale."""

import math
from threading import Lock

import numpy as np

from handspan.core.frame import Frame, Image
from handspan.core.imaging import block_means, warp_affine
from handspan.tracking.region import Region


class ImagePyramid:
    """With `antialias` it keeps halved copies, since a crop that skips most pixels of a large photo is mostly noise."""

    def __init__(self, image: Image, *, bgr: bool = False, antialias: bool = True) -> None:
        frame = Frame.of(image, 0)
        self.size, self._bgr, self._antialias = frame.size, bgr, antialias
        self._levels, self._growing = [frame.image], Lock()

    @property
    def whole(self) -> Region:
        """The upright square that just holds the image."""
        return Region(complex(*self.size) / 2, max(self.size), -1j)

    def crop(self, region: Region, size: int, *, replicate: bool = True) -> Image:
        """`region` as an RGB square of `size` pixels. Outside the image is its nearest edge, or black."""
        level = max(0, int(math.log2(region.side / size) + 0.3)) if self._antialias else 0
        with self._growing:
            while len(self._levels) <= level and min(self._levels[-1].shape[:2]) > 1:
                self._levels.append(block_means(self._levels[-1], 2))
        scale = 2 ** (level := min(level, len(self._levels) - 1))
        matrix = (region.image_from_crop(size) - np.array([0, 0, (scale - 1) / 2])) / scale
        crop = warp_affine(self._levels[level], matrix, (size, size), replicate=replicate)
        return np.take(crop, [2, 1, 0], axis=2) if self._bgr else crop
