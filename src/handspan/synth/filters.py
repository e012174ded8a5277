"""Fast filters and warps. Every rendered frame needs several, and SciPy's take ten times as long."""

from functools import cache

import numba
import numpy as np

from handspan.core.arrays import Array


def gaussian_blur(image: Array, sigma: float) -> Array:
    """An image (H, W) or (H, W, C) blurred, as float32. The kernel spans 4 `sigma` pixels, and borders are mirrored."""
    rows = np.ascontiguousarray(image, np.float32).reshape(len(image), -1)
    return _blur(rows, float(sigma), rows.shape[1] // image.shape[1]).reshape(image.shape)


def erode(image: Array, footprint: Array) -> Array:
    """The minimum of a non-negative image (H, W) under a square footprint, whose origin is at half its side."""
    return _minimum(np.ascontiguousarray(image, np.float32).view(np.int32), footprint, np.int32(0)).view(np.float32)


def dilate(image: Array, footprint: Array) -> Array:
    """The maximum, of the same pixels as `erode` takes."""
    return _minimum(np.ascontiguousarray(image, np.float32).view(np.int32), footprint, np.int32(-1)).view(np.float32)


@cache
def disc(diameter: int) -> Array:
    """A round footprint."""
    offsets = np.arange(diameter) - diameter // 2
    return np.abs(offsets) <= np.rint(np.sqrt((diameter // 2) ** 2 - offsets**2))[:, None]


@numba.njit(cache=True, nogil=True)
def sample_nearest(image: Array, xs: Array, ys: Array) -> Array:
    """An image (H, W) at the pixels nearest to `xs` and `ys`, both 2D. Beyond its border it repeats in reverse."""
    result, (height, width) = np.empty(xs.shape, image.dtype), image.shape
    for row in range(xs.shape[0]):
        for column in range(xs.shape[1]):
            x, y = int(np.rint(xs[row, column])), int(np.rint(ys[row, column]))
            if not ((x >= 0) & (x < width) & (y >= 0) & (y < height)):
                x, y = _mirrored(x, width, 1), _mirrored(y, height, 1)
            result[row, column] = image[np.uint64(y), np.uint64(x)]
    return result


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def warp_perspective(image: Array, homography: Array, side: int) -> Array:
    """A square of a uint8 image (H, W, C), sampled bilinearly where `homography` maps its pixels; zero outside."""
    (height, width, channels), result = image.shape, np.zeros((side, side, image.shape[2]), np.uint8)
    for row in range(side):
        for column in range(side):
            scale = 1 / max(homography[2, 0] * column + homography[2, 1] * row + homography[2, 2], 1e-9)
            x = scale * (homography[0, 0] * column + homography[0, 1] * row + homography[0, 2])
            y = scale * (homography[1, 0] * column + homography[1, 1] * row + homography[1, 2])
            if 0 <= x < width - 1 and 0 <= y < height - 1:
                left, top = np.uint32(x), np.uint32(y)
                across, down = x - left, y - top
                for k in range(channels):
                    upper = (1 - across) * image[top, left, k] + across * image[top, left + 1, k]
                    lower = (1 - across) * image[top + 1, left, k] + across * image[top + 1, left + 1, k]
                    result[row, column, k] = upper + down * (lower - upper) + 0.5
    return result


def enlarge(image: Array, size: tuple[int, int]) -> Array:
    """An image (H, W) or (H, W, C) at `size` (width, height), by bilinear interpolation, as float32."""
    columns = _stretch(np.ascontiguousarray(image.swapaxes(0, 1), np.float32).reshape(image.shape[1], -1), size[0])
    rows = np.ascontiguousarray(columns.reshape(size[0], len(image), -1).swapaxes(0, 1)).reshape(len(image), -1)
    return _stretch(rows, size[1]).reshape(size[1], size[0], *image.shape[2:])


@numba.njit(cache=True, nogil=True, fastmath=True)
def _stretch(rows: Array, count: int) -> Array:
    result = np.empty((count, rows.shape[1]), np.float32)
    for y in range(count):
        position = max(0.0, (y + 0.5) * len(rows) / count - 0.5)
        above, below = rows[int(position)], rows[min(int(position) + 1, len(rows) - 1)]
        share, target = np.float32(position - int(position)), result[y]
        for x in range(len(target)):
            target[x] = above[x] + share * (below[x] - above[x])
    return result


@numba.njit(forceinline=True)
def _mirrored(index: int, length: int, repeat_edge: int) -> int:
    if 0 <= index < length:
        return index
    period = max(1, 2 * (length - 1 + repeat_edge))
    index %= period
    return min(index, period - repeat_edge - index)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _blur(rows: Array, sigma: float, channels: int) -> Array:
    """Down the columns, then along the rows. Indices count up from 0, so that the loops vectorise."""
    (height, length), radius = rows.shape, round(8 * sigma + 1) // 2
    weights = np.exp(-0.5 * (np.arange(radius + 1) / sigma) ** 2)
    half_kernel = (weights / (2 * weights.sum() - 1)).astype(np.float32)
    result, padded = np.empty_like(rows), np.empty(length + 2 * radius * channels, np.float32)
    line, width = padded[radius * channels :], length // channels
    for y in range(height):
        source, target = rows[y], result[y]
        for x in range(length):
            line[x] = half_kernel[0] * source[x]
        for step in range(1, radius + 1):
            above, below = rows[_mirrored(y - step, height, 0)], rows[_mirrored(y + step, height, 0)]
            weight = half_kernel[step]
            for x in range(length):
                line[x] += weight * (above[x] + below[x])
        for step in range(1, radius + 1):
            for x in (-step, width - 1 + step):
                for channel in range(channels):
                    padded[(radius + x) * channels + channel] = line[_mirrored(x, width, 0) * channels + channel]
        for x in range(length):
            target[x] = half_kernel[0] * line[x]
        for step in range(1, radius + 1):
            left, right = padded[(radius - step) * channels :], padded[(radius + step) * channels :]
            weight = half_kernel[step]
            for x in range(length):
                target[x] += weight * (left[x] + right[x])
    return result


@numba.njit(cache=True, nogil=True)
def _minimum(bits: Array, footprint: Array, flip: np.int32) -> Array:
    """Non-negative floats order as their bits do, and only integers' minima vectorise. `flip` -1 reverses the order."""
    (height, width), side, origin = bits.shape, len(footprint), len(footprint) // 2
    result, padded = np.empty_like(bits), np.full((height + side, width + side), 2**31 - 1, np.int32)
    for y in range(height):
        source, target = bits[y], padded[y + origin][origin:]
        for x in range(width):
            target[x] = source[x] ^ flip
    for y in range(height):
        target = result[y]
        target[:] = 2**31 - 1
        for row in range(side):
            for column in range(side):
                if footprint[row, column]:
                    source = padded[y + row][column:]
                    for x in range(width):
                        target[x] = min(source[x], target[x])
        for x in range(width):
            target[x] ^= flip
    return result
