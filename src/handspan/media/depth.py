"""Depth images, as metres with NaN for no reading."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError, blaming
from handspan.core.frame import MAX_PIXELS
from handspan.media.images import decode_image, read_image

Depth = NDArray[np.float32]
# Creative's cameras write 32001 for no reading.
_NO_READING_MM = 32000


def read_depth_png(path: Path) -> Depth:
    """One 16-bit channel of millimetres."""
    image = decode_image(path, cv2.IMREAD_UNCHANGED)
    if image.dtype != np.uint16 or image.ndim != 2:
        raise HandspanError(f"{path}: is not a depth image of one 16-bit channel")
    return _metres(image)


def read_nyu_png(path: Path) -> Depth:
    """Millimetres with the high byte in green and the low one in blue."""
    image = read_image(path).astype(np.uint16)
    return _metres(256 * image[..., 1] + image[..., 2])


def read_msra_bin(path: Path) -> Depth:
    """The image's size and the hand's box, then millimetres inside that box."""
    with blaming(path, "is not an MSRA depth file, or is cut off", ValueError):
        content = path.read_bytes()
        width, height, left, top, right, bottom = np.frombuffer(content, "<u4", 6).tolist()
        if not (left <= right <= width and top <= bottom <= height and width * height <= MAX_PIXELS):
            raise ValueError("its box does not fit its size")
        image = np.zeros((height, width), np.float32)
        image[top:bottom, left:right] = np.frombuffer(content, "<f4", offset=24).reshape(bottom - top, right - left)
    return _metres(image)


def _metres(millimetres: NDArray[Any]) -> Depth:
    return np.where((millimetres > 0) & (millimetres < _NO_READING_MM), millimetres / 1000, np.nan).astype(np.float32)
