"""Frames from image files."""

from collections.abc import Collection, Generator, Sequence
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError, error_context
from handspan.core.frame import Frame, Image
from handspan.media.image_decoding import is_timed, opened, pages, upright_rgb
from handspan.media.ordering import in_natural_order

_MAY_HOLD_SEVERAL = {".apng", ".avif", ".png", ".tif", ".tiff", ".webp"}
IMAGE_SUFFIXES = _MAY_HOLD_SEVERAL | {
    ".bmp",
    ".heic",
    ".heif",
    ".hif",
    ".jfif",
    ".jpe",
    ".jpeg",
    ".jpg",
    ".pgm",
    ".ppm",
}
# What browsers show for a frame that states no duration.
_USUAL_FRAME_MS = 100


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_animation(path: Path) -> bool:
    """Whether an image file holds several frames. One that cannot be read is reported when it is decoded."""
    with suppress(HandspanError, OSError):
        if path.suffix.lower() in _MAY_HOLD_SEVERAL and path.is_file():
            with opened(path, path) as image:
                return is_timed(image) or len(list(islice(pages(image), 2))) > 1
    return False


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, without hidden files."""
    with error_context(folder, "cannot be read"):
        return [path for path in folder.iterdir() if not path.name.startswith(".")]


def images_in(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """A folder's images in natural order, without hidden files."""
    paths = [path for path in visible_entries(folder) if path.suffix.lower() in suffixes]
    if not paths:
        raise HandspanError(f"{folder}: holds no images ({', '.join(sorted(suffixes))})")
    return in_natural_order(paths)


def read_image(path: Path) -> Image:
    """Upright 8-bit RGB, whatever the file's bit depth, channels and EXIF orientation."""
    with opened(path, path) as image:
        return upright_rgb(image)


def decode_rgb(content: bytes | NDArray[np.uint8], name: object) -> Image:
    """As `read_image`, from a file's bytes."""
    with opened(bytes(content), name) as image:
        return upright_rgb(image)


def image_frames(paths: Sequence[Path], fps: float) -> Generator[Frame]:
    """Every frame of every file, as one sequence at `fps`."""
    indices = count()
    for path in paths:
        with opened(path, path) as image:
            for page, index in zip(pages(image), indices, strict=False):
                yield Frame.of(upright_rgb(page), index / fps, index)


def animation_frames(path: Path) -> Generator[Frame]:
    """The frames of an animated WebP, PNG or AVIF, at their own times."""
    with opened(path, path) as image:
        if not is_timed(image):
            raise HandspanError(f"{path}: its pages carry no timestamps; give their frame rate (--fps)")
        milliseconds = 0.0
        for index, page in enumerate(pages(image)):
            yield Frame.of(upright_rgb(page), milliseconds / 1000, index)
            milliseconds += page.info.get("duration") or _USUAL_FRAME_MS
