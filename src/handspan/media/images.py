"""Frames from image files."""

import re
from collections.abc import Collection, Generator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError, error_context
from handspan.core.files import replacing
from handspan.core.frame import Frame, Image
from handspan.core.settings import MAX_PIXELS

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def in_natural_order(paths: Sequence[Path]) -> list[Path]:
    """Sorted as people number files: 2 before 10."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(24), str(path).lower()))


def images_in(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """A folder's images, without hidden files."""
    with error_context(folder, "cannot be read"):
        paths = [path for path in folder.iterdir() if path.suffix.lower() in suffixes and not path.name.startswith(".")]
    if not paths:
        raise HandspanError(f"{folder}: holds no images ({', '.join(sorted(suffixes))})")
    return in_natural_order(paths)


def decode_image(path: Path, flags: int) -> NDArray[Any]:
    """An image file, as OpenCV reads it with `flags`."""
    return _decoded(_bytes_of(path), flags, path)


def read_image(path: Path) -> Image:
    """Upright 8-bit RGB, whatever the file's depth, channels and EXIF rotation."""
    return decode_rgb(_bytes_of(path), path)


def decode_rgb(content: NDArray[np.uint8], name: object) -> Image:
    image = _decoded(content, cv2.IMREAD_COLOR, name)
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB, image), np.uint8)


def _bytes_of(path: Path) -> NDArray[np.uint8]:
    with error_context(path, "cannot be read as an image"):
        return np.fromfile(path, np.uint8)


def _decoded(content: NDArray[np.uint8], flags: int, name: object) -> NDArray[Any]:
    with error_context(name, f"cannot be read as an image of up to {MAX_PIXELS:,} pixels", cv2.error):
        image = cv2.imdecode(content, flags) if content.size else None
    if image is None:
        raise HandspanError(f"{name}: is not an image, or is empty or cut off")
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise HandspanError(f"{name}: is over the limit of {MAX_PIXELS:,} pixels")
    return image


def write_image(path: Path, image: Image) -> None:
    with replacing(path) as temporary, error_context(path, "cannot be written", cv2.error):
        temporary.write_bytes(cv2.imencode(path.suffix.lower(), cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes())


def image_frames(paths: Sequence[Path], fps: float) -> Generator[Frame]:
    for index, path in enumerate(paths):
        yield Frame.of(read_image(path), index / fps, index)
