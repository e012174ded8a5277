"""Crops as the networks expect them: well exposed, and in colour."""

import numpy as np

from handspan.core.frame import Image
from handspan.core.imaging import apply_curves, block_means
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region

# A crop is brightened until its highlights reach this level.
_HIGHLIGHTS, _HIGHLIGHT_SHARE, _MIN_GAIN, _MAX_GAIN = 200, 0.02, 1.25, 12
_NOISY_GAIN = 2.5
# The networks have seen little but skin, so a grey image's midtones are tinted like it.
_GREY_LEVELS, _SKIN_TINT = 6, np.array([[50], [-18], [-33]])


def network_input(image: ImagePyramid, region: Region, size: int, *, replicate: bool = True) -> Image:
    """`region` at `size` pixels. A well-exposed colour crop is left as it is."""
    crop = image.crop(region, size, replicate=replicate)
    red, green, blue = crop[2::6, 2::6].reshape(-1, 3).T.astype(np.int16)
    brightest = np.maximum(np.maximum(red, green), blue)
    rank = int(len(brightest) * (1 - _HIGHLIGHT_SHARE))
    gain = min(_HIGHLIGHTS / max(np.partition(brightest, rank)[rank], 1), _MAX_GAIN)
    grey = (brightest - np.minimum(np.minimum(red, green), blue)).max() * max(gain, 1) < _GREY_LEVELS
    if gain < _MIN_GAIN and not grey:
        return crop
    if gain > _NOISY_GAIN:
        crop = block_means(image.crop(region, 2 * size, replicate=replicate), 2)
    levels = np.minimum(np.arange(256) * (1 if gain < _MIN_GAIN else gain), 255)
    return apply_curves(crop, levels + grey * _SKIN_TINT * np.sin(np.pi * levels / 255) ** 2)
