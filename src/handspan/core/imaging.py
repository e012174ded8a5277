"""Fast bilinear resampling of RGB images, without antialiasing."""

import os

import numpy as np
from kornia_rs import imgproc

from handspan.core.arrays import Array
from handspan.core.frame import Image

# The process in which the library's thread pool was started. The pool does not survive a fork.
_pool_owner: list[int] = []


def warp_affine(image: Image, image_from_output: Array, size: tuple[int, int], *, replicate: bool = True) -> Image:
    """An image of `size` (width, height), sampled where the map (2, 3) says. Outside is the nearest edge, or black."""
    image, (width, height) = np.ascontiguousarray(image), size
    (a, b, left), (c, d, top) = image_from_output.tolist()
    scale = 1 / (a * d - b * c)
    x_row, y_row = (d * scale, -b * scale, (b * top - d * left) * scale), (-c * scale, a * scale)
    shift = (c * left - a * top) * scale

    def rows(first: int, count: int) -> Image:
        return np.asarray(imgproc.warp_affine(image, (*x_row, *y_row, shift - first), (count, width), "bilinear"))

    _pool_owner[:] = _pool_owner or [os.getpid()]
    # A single row does not use the pool.
    forked = _pool_owner != [os.getpid()]
    output = np.concatenate([rows(row, 1) for row in range(height)]) if forked else rows(0, height)
    last_x, last_y = image.shape[1] - 1, image.shape[0] - 1
    corners = [(a * x + b * y + left, c * x + d * y + top) for x in (0, width - 1) for y in (0, height - 1)]
    if replicate and not all(0 <= x <= last_x and 0 <= y <= last_y for x, y in corners):
        across, down = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
        xs, ys = (a * across + (b * down + left)).ravel(), (c * across + (d * down + top)).ravel()
        outside = np.flatnonzero((xs < 0) | (xs > last_x) | (ys < 0) | (ys > last_y))
        columns, lines = (
            np.rint(each[outside].clip(0, last)).astype(np.intp) for each, last in ((xs, last_x), (ys, last_y))
        )
        _pixels(output)[outside] = _pixels(image).take(lines * image.shape[1] + columns)
    return output


def resize(image: Image, size: tuple[int, int]) -> Image:
    """The whole image at `size` (width, height)."""
    x, y = image.shape[1] / size[0], image.shape[0] / size[1]
    return warp_affine(image, np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2]]), size)


def block_means(image: Image, factor: int) -> Image:
    """The mean of each square of `factor` pixels a side."""
    from PIL.Image import fromarray

    return np.asarray(fromarray(image).reduce(factor))


def apply_curves(image: Image, curves: Array) -> Image:
    """Each channel through its own tone curve (3, 256), saturating."""
    from PIL.Image import fromarray

    return np.asarray(fromarray(image).point(np.rint(curves).clip(0, 255).astype(int).ravel().tolist()))


def _pixels(image: Image) -> Array:
    return image.reshape(-1).view("V3")
