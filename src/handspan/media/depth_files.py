"""Depth from a file of any kind that users have, with its units checked."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError, error_context
from handspan.core.npz import NPY_FAULTS
from handspan.core.quiet import native_output_hidden
from handspan.core.settings import MAX_PIXELS
from handspan.media.depth import Depth, check_depth, read_msra_bin, unpacked_nyu, with_gaps
from handspan.media.image_decoding import stored_values
from handspan.media.images import is_animation, is_image

SUFFIXES = (".png", ".tif", ".tiff", ".pgm", ".npy", ".exr", ".bin")
# A file with nothing between these metres is in some other unit.
_SCENE = (0.1, 6.0)
# Saturation, and the value that Creative's cameras write.
_NO_READING = (65535, 32001)
_PNG_16_BIT_GREY = bytes([16, 0])


def holds_one_frame(path: Path) -> bool:
    """A file that cannot be read is reported when its turn comes."""
    with suppress(HandspanError):
        return len(_read_npy(path)) == 1 if path.suffix.lower() == ".npy" else not is_animation(path)
    return True


def is_depth_image(path: Path) -> bool:
    """Whether a file holds distances rather than colours, as far as its suffix or PNG header shows."""
    if path.suffix.lower() != ".png":
        return path.suffix.lower() in SUFFIXES
    with error_context(path, "cannot be read"), path.open("rb") as file:
        return file.read(26)[24:] == _PNG_16_BIT_GREY


def read_depth(path: Path, scale: float | None) -> Depth:
    """A file's only frame."""
    if not holds_one_frame(path):
        raise HandspanError(f"{path}: holds several frames; save each in a file of its own")
    return next(read_depths(path, scale))


def read_depths(path: Path, scale: float | None) -> Iterator[Depth]:
    """A file's frames; `.npy` and TIFF files may hold several. `scale` is the metres in one unit."""
    if scale is not None and not 0 < scale < 100:
        raise HandspanError(f"depth scale: must be the metres in one unit, such as 0.001, not {scale}")
    for values in _stored(path):
        if values.dtype.itemsize == 1 or values.ndim != 2 or values.dtype.kind not in "uif":
            kind = "an 8-bit image" if values.ndim == 2 else "a colour image"
            raise HandspanError(
                f"{path}: is {kind}, which holds no distances; supply the raw 16-bit or floating-point depth"
            )
        whole = values.dtype.kind != "f"
        if whole:
            values = np.where(np.isin(values, _NO_READING), 0, values)
        with np.errstate(over="ignore"):
            depth = values.astype(np.float32) * np.float32(scale or (0.001 if whole else 1))
        check_depth(depth, path, "give the metres in one unit with --depth-scale", _SCENE)
        yield with_gaps(depth)


def _stored(path: Path) -> Iterable[Array]:
    """Each frame's numbers, in the file's own unit."""
    suffix = path.suffix.lower()
    if suffix == ".bin":
        return [read_msra_bin(path)]
    if suffix == ".exr":
        return [_read_exr(path)]
    if suffix == ".npy":
        return _read_npy(path)
    if not is_image(path):
        raise HandspanError(
            f"{path}: is not a depth file; supply {', '.join(SUFFIXES)}, .bag or .db3, as the camera saved it"
        )
    return (
        unpacked_nyu(page) if suffix == ".png" and _is_packed_as_nyu(page) else _one_channel(page)
        for page in stored_values(path, path)
    )


def _read_npy(path: Path) -> Array:
    """(frames, ...)"""
    with error_context(path, "cannot be read as a NumPy array", *NPY_FAULTS):
        values: Array = np.lib.format.open_memmap(path, "r")
    if values.ndim == 3 and values.shape[2] in (3, 4):
        return _one_channel(values)[None]
    values = values[..., 0] if values.ndim > 2 and values.shape[-1] == 1 else values
    if values.ndim not in (2, 3) or not values.size:
        raise HandspanError(f"{path}: must hold (height, width) or (frames, height, width), not {values.shape}")
    return values.reshape(-1, *values.shape[-2:])


def _is_packed_as_nyu(image: Array) -> bool:
    """NYU leaves red empty and keeps the high byte in green, so green is dim and blue takes every value."""
    return image.shape[2:] == (3,) and image.dtype == np.uint8 and not image[..., 0].any() and image[..., 1].max() < 64


def _one_channel(image: Array) -> Array:
    """Renderers often repeat the depth in red, green and blue, or add an alpha channel."""
    grey = image.ndim == 3 and (image.shape[2] < 3 or np.array_equal(image[..., 0], image[..., 1], equal_nan=True))
    return image[..., 0] if grey else image


def _read_exr(path: Path) -> Array:
    import OpenEXR

    with (
        error_context(path, "cannot be read as OpenEXR", RuntimeError, LookupError, ValueError, TypeError),
        native_output_hidden(),
    ):
        low, high = OpenEXR.File(str(path), header_only=True).header()["dataWindow"]
        if np.prod(high.astype(float) - low + 1) > MAX_PIXELS:
            raise HandspanError(f"{path}: is over the limit of {MAX_PIXELS:,} pixels")
        channels = {
            name: channel.pixels for name, channel in OpenEXR.File(str(path), separate_channels=True).channels().items()
        }
        named = [name for name in channels if name.upper().rpartition(".")[2] in ("Z", "DEPTH")]
        if named or len(channels) == 1:
            return channels[(named or list(channels))[0]]
        return _one_channel(np.dstack([channels[name] for name in "RGB"]))
