"""Depth images, as metres with NaN for no reading."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError, error_context
from handspan.core.frame import Frame, Image
from handspan.core.settings import MAX_PIXELS
from handspan.media.image_decoding import stored_values
from handspan.media.images import read_image

Depth = NDArray[np.float32]
# Creative's cameras write 32001 for no reading.
_NO_READING_MM = 32000
_MAX_SIDE = 32766
# A live camera may be covered, or face a far wall, so only what no camera reads is refused.
_ANY_SCENE, _FEW_READINGS = (0.01, 32.0), 20


def read_depth_png(path: Path) -> Depth:
    """One 16-bit channel of millimetres."""
    image = next(stored_values(path, path))
    if image.dtype != np.uint16 or image.ndim != 2:
        raise HandspanError(f"{path}: is not a depth image of one 16-bit channel")
    return metres(image)


def read_nyu_png(path: Path) -> Depth:
    """Millimetres with the high byte in green and the low one in blue."""
    return unpacked_nyu(read_image(path))


def unpacked_nyu(image: Image) -> Depth:
    return metres(256 * image[..., 1].astype(np.uint16) + image[..., 2])


def read_msra_bin(path: Path) -> Depth:
    """The image's size and the hand's box, then millimetres inside that box."""
    with error_context(path, "is not an MSRA depth file, or is cut off", ValueError):
        content = path.read_bytes()
        width, height, left, top, right, bottom = np.frombuffer(content, "<u4", 6).tolist()
        if not (left <= right <= width and top <= bottom <= height and width * height <= MAX_PIXELS):
            raise ValueError("its box does not fit its size")
        image = np.zeros((height, width), np.float32)
        image[top:bottom, left:right] = np.frombuffer(content, "<f4", offset=24).reshape(bottom - top, right - left)
    return metres(image)


def metres(values: NDArray[Any]) -> Depth:
    """From millimetres."""
    values = values.astype(np.float32)
    return np.where((values > 0) & (values < _NO_READING_MM), values / 1000, np.float32("nan"))


def millimetres(depth: Depth) -> NDArray[np.uint16]:
    """Whole ones, with zero for no reading."""
    scaled = np.where(_is_reading(depth), depth, 0).astype(np.float32, copy=False)
    scaled *= 1000
    scaled += 0.5
    return scaled.astype(np.uint16)


def with_gaps(depth: Depth) -> Depth:
    """With NaN for every kind of no reading."""
    return np.where(_is_reading(depth), depth, np.nan).astype(np.float32, copy=False)


def _is_reading(depth: Depth) -> NDArray[np.bool_]:
    return (depth > 0) & (depth < _NO_READING_MM / 1000)


def check_depth(
    depth: Any,
    subject: object = "depth",
    remedy: str = "it must be in metres",
    within: tuple[float, float] = _ANY_SCENE,
) -> None:
    """Refuse all but a frame of metres, and one that has readings but none `within` those metres."""
    if not (isinstance(depth, np.ndarray) and depth.ndim == 2 and depth.dtype.kind == "f" and depth.size):
        found = f"{depth.dtype} {depth.shape}" if isinstance(depth, np.ndarray) else type(depth).__name__
        raise HandspanError(f"{subject}: expected an array of floats (height, width) in metres, got {found}")
    if depth.size > MAX_PIXELS or max(depth.shape) > _MAX_SIDE:
        raise HandspanError(f"{subject}: is over the limit of {MAX_PIXELS:,} pixels, or of {_MAX_SIDE:,} a side")
    some = depth.ravel()[:: 1 + 2 * (depth.size // 8192)]
    some = some[(some > 0) & (some < np.inf)]
    if len(some) > _FEW_READINGS and not ((some > within[0]) & (some < within[1])).any():
        raise HandspanError(
            f"{subject}: its distances are about {np.median(some):.3g} m, which is implausible; {remedy}"
        )


def depth_frame(depth: Depth, camera: Camera | None, time: float, index: int) -> Frame:
    depth = np.where(depth > 0, depth, np.float32("nan"))
    frame = Frame(lambda: _shaded(depth), (depth.shape[1], depth.shape[0]), time, index)
    frame.depth, frame.camera = depth, camera
    return frame


def _shaded(depth: Depth) -> Image:
    """Nearer is brighter, and slopes are shaded. The scale is fixed, so that a video does not flicker."""
    slope = np.nan_to_num(np.diff(depth, axis=0, prepend=depth[:1]) / depth) * len(depth)
    grey = np.nan_to_num(255 * np.exp(-depth / 1.6) * (1 - 0.07 * slope.clip(-4, 4)))
    return np.dstack([np.rint(grey).clip(0, 255).astype(np.uint8)] * 3)
