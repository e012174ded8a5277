"""Optical flow by dense inverse search (DIS; Kroeger and others, 2016), at a quarter of the resolution.

The images are small, so one level of the pyramid is enough. The settings are those of OpenCV's fast preset.
"""

import numba
import numpy as np
from PIL.Image import fromarray

from handspan.core.arrays import Array
from handspan.core.frame import Image
from handspan.synth.filters import enlarge

_SCALE, _PATCH, _STRIDE = 4, 8, 4
_SEARCH_STEPS, _STEP_SIZE = 8, 1 / 8
# Variational refinement: the weights of its terms, and the constants that keep their normalisations finite.
_SMOOTHNESS, _INTENSITY, _GRADIENT, _ZETA, _EPSILON = 20.0, 5.0, 10.0, 0.1, 0.01
_LINEARISATIONS, _SOR_STEPS, _OVER_RELAXATION = 5, 5, 1.6


def dis_flow(first: Image, second: Image) -> Array:
    """(H, W, 2): how far each pixel of `first` has moved in `second`, across and down."""
    before, after = (np.asarray(fromarray(each).convert("L").reduce(_SCALE), float) for each in (first, second))
    flow = _refine(before, after, _densify(before, after, _search_patches(before, after)))
    return enlarge(_SCALE * flow, (first.shape[1], first.shape[0]))


@numba.njit(forceinline=True)
def _at(image: Array, y: int, x: int) -> float:
    """Outside is the nearest edge."""
    return image[min(max(y, 0), image.shape[0] - 1), min(max(x, 0), image.shape[1] - 1)]


@numba.njit(forceinline=True)
def _bilinear(image: Array, y: float, x: float) -> float:
    y, x = min(max(y, 0.0), image.shape[0] - 1.001), min(max(x, 0.0), image.shape[1] - 1.001)
    row, column = int(y), int(x)
    upper = image[row, column] + (x - column) * (image[row, column + 1] - image[row, column])
    lower = image[row + 1, column] + (x - column) * (image[row + 1, column + 1] - image[row + 1, column])
    return upper + (y - row) * (lower - upper)


@numba.njit(cache=True)
def _differences(image: Array, smoothed: bool) -> tuple[Array, Array]:
    """Between each pixel's two neighbours, across and down; if `smoothed`, as Sobel's filter weights them."""
    across, down = np.zeros_like(image), np.zeros_like(image)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            for side in range(-int(smoothed), int(smoothed) + 1):
                weight = (0.25 if side else 0.5) if smoothed else 1.0
                across[y, x] += weight * (_at(image, y + side, x + 1) - _at(image, y + side, x - 1))
                down[y, x] += weight * (_at(image, y + 1, x + side) - _at(image, y - 1, x + side))
    return across, down


@numba.njit(cache=True, fastmath=True)
def _match(
    before: Array, after: Array, slopes: tuple[Array, Array], top: int, left: int, u: float, v: float
) -> tuple[float, float, float]:
    """A patch's mean-normalised squared error at the flow (u, v), and its errors' products with the gradient."""
    total = squares = along_x = along_y = sum_x = sum_y = 0.0
    for y in range(top, top + _PATCH):
        for x in range(left, left + _PATCH):
            error, dx, dy = _bilinear(after, y + v, x + u) - before[y, x], slopes[0][y, x], slopes[1][y, x]
            total, squares, sum_x, sum_y = total + error, squares + error**2, sum_x + dx, sum_y + dy
            along_x, along_y = along_x + error * dx, along_y + error * dy
    mean = total / _PATCH**2
    return squares - mean * total, (along_x - mean * sum_x) / 2, (along_y - mean * sum_y) / 2


@numba.njit(cache=True)
def _search_patches(before: Array, after: Array) -> Array:
    """(rows, columns, 2): each patch's flow by inverse compositional Lucas-Kanade, in a forward and a backward scan."""
    slopes = _differences(before, True)
    rows, columns = (before.shape[0] - _PATCH) // _STRIDE + 1, (before.shape[1] - _PATCH) // _STRIDE + 1
    flows = np.zeros((rows, columns, 2))
    for direction in (1, -1):
        for index in np.arange(rows * columns)[::direction]:
            row, column = divmod(index, columns)
            top, left, best = row * _STRIDE, column * _STRIDE, np.inf
            # Spatial propagation: start from a neighbour's flow if it fits better.
            for y, x in ((row, column), (row, column - direction), (row - direction, column)):
                if 0 <= y < rows and 0 <= x < columns:
                    error = _match(before, after, slopes, top, left, flows[y, x, 0], flows[y, x, 1])[0]
                    if error < best:
                        best, flows[row, column] = error, flows[y, x]
            xx = xy = yy = 0.0
            for y in range(top, top + _PATCH):
                for x in range(left, left + _PATCH):
                    dx, dy = slopes[0][y, x] / 2, slopes[1][y, x] / 2
                    xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
            step = _STEP_SIZE / max(xx * yy - xy**2, 1e-6)
            u, v, best = flows[row, column, 0], flows[row, column, 1], np.inf
            for _ in range(_SEARCH_STEPS):
                error, along_x, along_y = _match(before, after, slopes, top, left, u, v)
                u, v = u - step * (yy * along_x - xy * along_y), v - step * (xx * along_y - xy * along_x)
                if error >= best:
                    break
                best = error
            if u**2 + v**2 <= _PATCH**2:
                flows[row, column, 0], flows[row, column, 1] = u, v
    return flows


@numba.njit(cache=True)
def _densify(before: Array, after: Array, flows: Array) -> Array:
    """(H, W, 2): the mean flow of the patches over each pixel, weighted by how well each fits that pixel."""
    sums = np.zeros((*before.shape, 3))
    for row in range(flows.shape[0]):
        for column in range(flows.shape[1]):
            u, v = flows[row, column, 0], flows[row, column, 1]
            for y in range(row * _STRIDE, row * _STRIDE + _PATCH):
                for x in range(column * _STRIDE, column * _STRIDE + _PATCH):
                    weight = 1 / max(1.0, abs(_bilinear(after, y + v, x + u) - before[y, x]))
                    sums[y, x, 0] += weight * u
                    sums[y, x, 1] += weight * v
                    sums[y, x, 2] += weight
    return sums[:, :, :2] / np.maximum(sums[:, :, 2:], 1e-9)


def _refine(before: Array, after: Array, flow: Array) -> Array:
    """Variational refinement, with constancy of intensity and of gradient, and a smooth flow, under a robust loss."""
    warped = _warp(after, flow)
    (dx, dy), (dxt, dyt) = _differences((before + warped) / 2, False), _differences(warped - before, False)
    (dxx, dxy), dyy = _differences(dx, False), _differences(dy, False)[1]
    # Each constraint is a * du + b * dv + c = 0, scaled by the length of (a, b).
    constraints = np.array([[dx, dy, warped - before], [dxx, dxy, dxt], [dxy, dyy, dyt]])
    constraints /= np.sqrt(constraints[:, :1] ** 2 + constraints[:, 1:2] ** 2 + _ZETA**2)
    refined = flow.copy()
    for _ in range(_LINEARISATIONS):
        _relax(*_linearise(constraints, flow, refined), refined)
    return refined


@numba.njit(cache=True)
def _warp(image: Array, flow: Array) -> Array:
    warped = np.empty_like(image)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            warped[y, x] = _bilinear(image, y + flow[y, x, 1], x + flow[y, x, 0])
    return warped


@numba.njit(cache=True, fastmath=True)
def _linearise(constraints: Array, start: Array, flow: Array) -> tuple[Array, Array]:
    """Each pixel's normal equations (H, W, 2, 3) in its flow, and its smoothness weight towards the right and down."""
    height, width = flow.shape[:2]
    equations, smoothness, residuals = np.zeros((height, width, 2, 3)), np.empty((height, width)), np.empty(3)
    for y in range(height):
        for x in range(width):
            du, dv, roughness = flow[y, x, 0] - start[y, x, 0], flow[y, x, 1] - start[y, x, 1], _EPSILON**2
            for k in range(3):
                residuals[k] = constraints[k, 0, y, x] * du + constraints[k, 1, y, x] * dv + constraints[k, 2, y, x]
            intensity = _INTENSITY / 2 / np.sqrt(residuals[0] ** 2 + _EPSILON**2)
            gradient = _GRADIENT / 2 / np.sqrt(residuals[1] ** 2 + residuals[2] ** 2 + _EPSILON**2)
            for axis in range(2):
                equations[y, x, axis, axis] = _ZETA**2
                for k in range(3):
                    weight = (gradient if k else intensity) * constraints[k, axis, y, x]
                    for term in range(3):
                        equations[y, x, axis, term] += weight * constraints[k, term, y, x]
                for term in range(2):
                    equations[y, x, axis, 2] -= equations[y, x, axis, term] * start[y, x, term]
                roughness += (flow[y, min(x + 1, width - 1), axis] - flow[y, x, axis]) ** 2
                roughness += (flow[min(y + 1, height - 1), x, axis] - flow[y, x, axis]) ** 2
            smoothness[y, x] = _SMOOTHNESS / 2 / np.sqrt(roughness)
    return equations, smoothness


@numba.njit(cache=True, fastmath=True)
def _relax(equations: Array, smoothness: Array, flow: Array) -> None:
    """Successive over-relaxation of `flow`, in place, in red-black order."""
    height, width = smoothness.shape
    for half_step in range(2 * _SOR_STEPS):
        for y in range(height):
            for x in range((y + half_step) % 2, width, 2):
                left, up = smoothness[y, x - 1] * (x > 0), smoothness[y - 1, x] * (y > 0)
                right, down = smoothness[y, x] * (x < width - 1), smoothness[y, x] * (y < height - 1)
                for axis in range(2):
                    pull = left * flow[y, x - 1, axis] + right * flow[y, min(x + 1, width - 1), axis]
                    pull += up * flow[y - 1, x, axis] + down * flow[min(y + 1, height - 1), x, axis]
                    pull -= equations[y, x, axis, 1 - axis] * flow[y, x, 1 - axis] + equations[y, x, axis, 2]
                    solved = pull / (equations[y, x, axis, axis] + left + right + up + down)
                    flow[y, x, axis] += _OVER_RELAXATION * (solved - flow[y, x, axis])
