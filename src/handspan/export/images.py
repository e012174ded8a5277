"""Writing overlays as image files, with handspan's signature in their metadata."""

import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import PIL.Image
from PIL.ExifTags import Base

from handspan.core.errors import HandspanError, error_context
from handspan.core.files import SIGNATURE, numbering, replacing
from handspan.core.frame import Image

_FORMATS: dict[str, dict[str, Any]] = {
    **{suffix: {"format": "JPEG", "quality": 95} for suffix in (".jpg", ".jpeg", ".jfif")},
    ".png": {"format": "PNG", "compress_level": 1, "compress_type": zlib.Z_RLE},
    ".webp": {"format": "WEBP", "lossless": True},
    ".avif": {"format": "AVIF", "quality": 90},
    **{suffix: {"format": "TIFF", "compression": "tiff_lzw", "strip_size": 2**22} for suffix in (".tif", ".tiff")},
    ".bmp": {"format": "BMP"},
    ".ppm": {"format": "PPM"},
}


@contextmanager
def writing_images(path: Path, only_one: bool) -> Iterator[Callable[[Image], None]]:
    """Give a function that writes an RGB image to `path` or, unless there is `only_one`, to its next numbered file."""
    if (options := _FORMATS.get(path.suffix.lower())) is None:
        raise HandspanError(f"{path}: an image's suffix must be one of {', '.join(_FORMATS)}")
    with numbering(path, only_one) as paths:

        def add(image: Image) -> None:
            path = next(paths)
            with replacing(path) as temporary, error_context(path, "cannot be written", ValueError, RuntimeError):
                temporary.write_bytes(_encoded(image, options))

        yield add


def _encoded(image: Image, options: dict[str, Any]) -> bytes:
    content, exif = io.BytesIO(), PIL.Image.Exif()
    exif[Base.Software] = SIGNATURE
    PIL.Image.fromarray(image).save(content, exif=exif, **options)
    # These two have no EXIF. PPM allows a comment, and BMP's readers stop at the last pixel.
    if options["format"] == "PPM":
        return content.getvalue().replace(b"\n", f"\n# {SIGNATURE}\n".encode(), 1)
    return content.getvalue() + SIGNATURE.encode() * (options["format"] == "BMP")
