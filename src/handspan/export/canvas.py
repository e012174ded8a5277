"""Anti-aliased lines and circles, and text labels, drawn into an image array in place."""

from functools import lru_cache

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike
from PIL import ImageDraw, ImageFont

from handspan.core.arrays import Array
from handspan.core.frame import Image

Colour = tuple[int, int, int]
DARK, WHITE = (24, 26, 32), (255, 255, 255)
_FARTHEST = 1e7


def strokes(image: Image, starts: ArrayLike, ends: ArrayLike, width: float, colour: Colour) -> None:
    """Lines with round caps between points (N, 2), in pixels.

    Pillow's lines are not anti-aliased. This visits only a band of pixels along each line, so it is quick at any size.
    """
    lines = np.stack([starts, ends], axis=1).astype(np.float32)
    lines = lines[(abs(lines) < _FARTHEST).all(axis=(1, 2))]
    # From here on the first coordinate is the one along which a line runs further.
    steep = np.subtract(*np.ptp(lines, axis=1).T) < 0
    lines[steep] = lines[steep, :, ::-1]
    reach = width / 2 + 0.5
    first = np.ceil(lines[..., 0].min(axis=1) - reach).clip(0)
    counts = (np.minimum(lines[..., 0].max(axis=1) + reach + 1, max(image.shape)) - first).clip(0).astype(int)
    (u0, v0), (du, dv) = lines[:, 0].T, (lines[:, 1] - lines[:, 0]).T
    table = [first - (counts.cumsum() - counts), u0, v0, du, dv, du * du + dv * dv + 1e-6, steep]
    u, u0, v0, du, dv, squared, swapped = np.array(table, np.float32).repeat(counts, axis=1)
    u = u + np.arange(len(u), dtype=np.float32)
    half = round(1.42 * reach)
    middle = v0 + dv * ((u - u0) * du / (du * du + 1e-6)).clip(0, 1)
    v = np.rint(middle) + np.arange(-half, half + 1, dtype=np.float32)[:, None]
    along = (((u - u0) * du + (v - v0) * dv) / squared).clip(0, 1)
    coverage = reach - np.sqrt((u - u0 - along * du) ** 2 + (v - v0 - along * dv) ** 2)
    x, y = np.where(swapped, v, u).astype(np.int32), np.where(swapped, u, v).astype(np.int32)
    _blend(image, x, y, coverage, colour)


def rings(image: Image, centres: ArrayLike, radius: float, width: float, colour: Colour) -> None:
    """Circles of line `width` around points (N, 2). With no `radius`, they are dots."""
    points, reach = np.asarray(centres, np.float32), width / 2 + 0.5
    points = points[(abs(points) < _FARTHEST).all(axis=1)].T[..., None]
    side = 2 * round(radius + reach) + 1
    pixels = np.rint(points).astype(np.int32) + (np.indices((side, side), np.int32).reshape(2, 1, -1) - side // 2)
    across, down = pixels.astype(np.float32) - points
    _blend(image, pixels[0], pixels[1], reach - abs(np.sqrt(across**2 + down**2) - radius), colour)


def _blend(image: Image, x: Array, y: Array, coverage: Array, colour: Colour) -> None:
    shown = (coverage > 0) & (x >= 0) & (y >= 0) & (x < image.shape[1]) & (y < image.shape[0])
    alpha = (255 * np.minimum(coverage[shown], 1)).astype(np.uint8)
    # Where shapes overlap the last write stays, so the most opaque goes last.
    order = alpha.argsort(kind="stable")
    places = 3 * (y * image.shape[1] + x)[shown][order] + np.arange(3)[:, None]
    behind, ink = image.take(places), np.array(colour, np.float32)[:, None]
    image.put(places, (behind + (ink - behind) * (alpha[order] / np.float32(255)) + 0.5).astype(np.uint8))


def fill(image: Image, colour: Colour) -> None:
    # Copying whole rows is many times quicker than NumPy's broadcast of three bytes.
    image[:1] = colour
    image[1:] = image[:1]


def label(image: Image, text: str, left: float, top: float, size: float, paper: Colour, ink: Colour = WHITE) -> None:
    """Text of `size` pixels on a box whose top left corner is given. What lies outside the image is cut off."""
    x, y = round(left), round(top)
    box = label_image(text, size, paper, ink)[max(0, -y) :, max(0, -x) :]
    covered = image[max(0, y) :, max(0, x) :][: box.shape[0], : box.shape[1]]
    covered[:] = box[: covered.shape[0], : covered.shape[1]]


@lru_cache(maxsize=256)
def label_image(text: str, size: float, paper: Colour, ink: Colour) -> Image:
    font, margin = _font(max(1, round(size))), round(size / 4)
    box = PIL.Image.new("RGB", (round(font.getlength(text)) + 2 * margin + 1, round(1.35 * size) + 1), paper)
    ImageDraw.Draw(box).text((margin, round(size)), text, ink, font, anchor="ls")
    return np.asarray(box)


@lru_cache(maxsize=8)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
