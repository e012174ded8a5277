"""Decoding image files with Pillow, within the size limit."""

import io
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL import ImageOps, TiffImagePlugin
from PIL.ImageFile import ImageFile

from handspan.core.errors import HandspanError, error_context
from handspan.core.frame import Image
from handspan.core.quiet import native_output_hidden
from handspan.core.settings import MAX_PIXELS

# Pillow knows others, some of which run an external program.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "GIF", "WEBP", "AVIF")
_ANIMATED_FORMATS = {"PNG", "GIF", "WEBP", "AVIF"}
# Pillow's plug-ins share no error type.
_FAULTS = (ValueError, SyntaxError, EOFError, RuntimeError, LookupError, TypeError, ArithmeticError, struct.error)
_SUBFILE_TYPE, _THUMBNAIL_OR_MASK = 254, 0b101
_STRIP_PIXELS = 2**16
_warning_filters = threading.Lock()

# Pillow can unpack 64-bit floats, which NumPy users save depth as, but its TIFF table lacks them.
TiffImagePlugin.OPEN_INFO.setdefault((b"II", 1, (3,), 1, (64,), ()), ("F", "F;64F"))


@contextmanager
def opened(file: Path | bytes, name: object) -> Iterator[ImageFile]:
    """An image with only its header read. Pillow's errors in the block become one line about `name`."""
    with (
        error_context(name, "cannot be read as an image", *_FAULTS),
        file.open("rb") if isinstance(file, Path) else io.BytesIO(file) as stream,
    ):
        content = stream if stream.seekable() else io.BytesIO(stream.read())
        formats: tuple[str, ...] = _FORMATS
        if content.read(8)[4:] == b"ftyp":
            import pillow_heif

            pillow_heif.register_heif_opener()
            formats += ("HEIF",)
        try:
            with _warnings_hidden():
                image = PIL.Image.open(content, formats=formats)
        except PIL.UnidentifiedImageError as error:
            raise UnknownImageError(f"{name}: is not an image, or is empty or cut off") from error
        except PIL.Image.DecompressionBombError as error:
            raise _too_large(name) from error
        with image:
            if image.width * image.height > MAX_PIXELS:
                raise _too_large(name)
            yield image


class UnknownImageError(HandspanError):
    """None of Pillow's plug-ins accepts the file's header."""


def pages(image: ImageFile) -> Iterator[ImageFile]:
    """`image`, moved to each frame of an animation or page of a TIFF. Thumbnails and gain maps are no frames."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        size = image.size
        with _warnings_hidden():
            count = image.n_frames
        for number in range(count):
            with _warnings_hidden():
                image.seek(number)
            if not number or (image.size == size and not image.tag_v2.get(_SUBFILE_TYPE, 0) & _THUMBNAIL_OR_MASK):
                yield image
    elif is_timed(image):
        # An APNG may begin with a still for programs that cannot animate.
        for number in range(image.info.get("default_image", 0), getattr(image, "n_frames", 1)):
            image.seek(number)
            yield image
    else:
        yield image


def is_timed(image: ImageFile) -> bool:
    """Whether it is an animation, whose frames state their durations."""
    return image.format in _ANIMATED_FORMATS and getattr(image, "is_animated", False)


def upright_rgb(image: ImageFile) -> Image:
    """The current page as 8-bit RGB, rotated by its EXIF orientation."""
    _load(image)
    if image.mode == "F":
        raise ValueError("it holds floating-point values, as a depth image does")
    with _warnings_hidden():
        upright: PIL.Image.Image = image.copy() if is_timed(image) else image
        # Damaged metadata is no reason to refuse the pixels.
        with suppress(*_FAULTS):
            ImageOps.exif_transpose(upright, in_place=True)
        if upright.mode.startswith("I"):
            # Pillow would clip 16 bits to 8 instead of scaling them.
            upright = PIL.Image.fromarray((np.asarray(upright).clip(0, 65535) >> 8).astype(np.uint8))
        rgb = upright if upright.mode == "RGB" else upright.convert("RGB")
    # `np.array(rgb)` makes three whole copies, which for a phone's photo take longer than decoding it.
    array, rows = np.empty((rgb.height, rgb.width, 3), np.uint8), 1 + _STRIP_PIXELS // rgb.width
    for top in range(0, rgb.height, rows):
        array[top : top + rows] = np.asarray(rgb.crop((0, top, rgb.width, min(top + rows, rgb.height))))
    return array


def stored_values(file: Path | bytes, name: object) -> Iterator[NDArray[Any]]:
    """Each page's numbers as they were saved, at their full bit depth: (height, width) or (height, width, channels)."""
    try:
        with opened(file, name) as image:
            if _has_deep_colour(image):
                if sum(1 for _ in pages(image)) > 1:
                    raise ValueError("its pages have several 16-bit channels each; save one channel a page")
                yield _with_ffmpeg(file, name)
                return
            _keep_pgm_values(image)
            for page in pages(image):
                _load(page)
                yield np.asarray(page.convert("RGB") if page.mode == "P" else page)
    except UnknownImageError:
        if not (isinstance(file, Path) and file.suffix.lower() in (".tif", ".tiff")):
            raise
        # Pillow has no mode for a TIFF of several floating-point channels.
        yield _with_ffmpeg(file, name)


def _has_deep_colour(image: ImageFile) -> bool:
    """Pillow keeps only the top 8 bits of such channels."""
    return len(image.getbands()) > 1 and any(";16" in str(tile.args) for tile in image.tile)


def _with_ffmpeg(file: Path | bytes, name: object) -> NDArray[Any]:
    import av

    with error_context(name, "is not an image, or is empty or cut off", av.FFmpegError, LookupError):
        content = file.read_bytes() if isinstance(file, Path) else file
        decoder = av.CodecContext.create("png" if content.startswith(b"\x89PNG") else "tiff", "r")
        decoder.options, decoder.thread_count = {"max_pixels": str(MAX_PIXELS)}, 1
        frame: Any = decoder.decode(av.Packet(content))[0]
    channels, bits = len(frame.format.components), frame.format.components[0].bits
    if frame.format.is_planar or bits not in (16, 32):
        raise HandspanError(f"{name}: its pixel format, {frame.format.name}, cannot be read")
    kind = (">" if frame.format.is_big_endian else "<") + ("f4" if bits == 32 else "u2")
    rows = np.frombuffer(frame.planes[0], kind).reshape(frame.height, -1)
    return rows[:, : frame.width * channels].reshape(frame.height, frame.width, channels).astype(kind[1:])


def _keep_pgm_values(image: ImageFile) -> None:
    """Pillow would stretch a 16-bit PGM's values so that its stated maximum becomes 65535."""
    if image.format == "PPM" and image.mode == "I":
        tile = image.tile[0]
        plain = tile.codec_name == "ppm_plain"
        image.tile = [tile._replace(args=("L", 65535)) if plain else tile._replace(codec_name="raw", args="I;16B")]


def _load(image: ImageFile) -> None:
    # libtiff and older AV1 decoders print their own errors, and Pillow warns of a TIFF's tags again as it loads them.
    noisy = image.format in ("TIFF", "AVIF")
    with native_output_hidden() if noisy else nullcontext(), _warnings_hidden() if noisy else nullcontext():
        image.load()


@contextmanager
def _warnings_hidden() -> Iterator[None]:
    """Pillow warns of odd metadata, and of sizes that are within handspan's limit."""
    with _warning_filters, warnings.catch_warnings(action="ignore"):
        yield


def _too_large(name: object) -> HandspanError:
    return HandspanError(f"{name}: is over the limit of {MAX_PIXELS:,} pixels")
