"""The baselines' depth crops, and their geometry. Local coordinates are those of `Windows`."""

from dataclasses import dataclass

import numba
import numpy as np

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.depth.networks import UP
from handspan.depth.windows import FARTHEST, NEAREST, Windows, sum_by_cell

HALF_SIDE = 0.13
"""Half a crop's side, in metres."""
SKIN_TO_JOINT = 0.008
LEVELS = 127.5
"""A training crop is kept in bytes, as this many times its values. One level is about a millimetre."""
_TRIES = 16
_PART_BANDWIDTH = 0.014 / HALF_SIDE


@dataclass(frozen=True, eq=False)
class DepthView:
    """A depth frame with its camera, as a method sees it when it looks for a hand of one side."""

    depth_mm: Array
    camera: Camera
    left: bool = False
    """The methods are trained on right hands, so a left one is sought in mirrored crops."""

    @property
    def handedness_prior(self) -> float:
        return -1 if self.left else 1

    def crops(self, centres: Array, side: int, up: Array = UP) -> tuple[Windows, Array]:
        windows = Windows.facing(centres, HALF_SIDE, up, self.left)
        return windows, self.images(windows, side)

    def images(self, windows: Windows, side: int) -> Array:
        intrinsics, which = np.array([self.camera.values], np.float32), np.zeros(len(windows.centres), int)
        return windows.images(self.depth_mm[None], intrinsics, which, side)[..., 0]

    def turned_crops(self, centres: Array, side: int, ups: Array) -> tuple[Windows, Array]:
        """Each centre's crop at each of `ups`."""
        return self.crops(centres.repeat(len(ups), axis=0), side, np.tile(ups, (len(centres), 1)))

    def surface(self, spacing: float) -> Array:
        """(N, 3): the point cloud, downsampled to the centroids of voxels that are `spacing` metres wide."""
        step = max(1, int(abs(self.camera.fx) / 120))
        depth = self.depth_mm[::step, ::step] / 1000
        rows, columns = np.nonzero(in_range := (depth > NEAREST) & (depth < FARTHEST))
        # As rows of x, y and z, which is far quicker than `Camera.unproject` for so many.
        (fx, fy, cx, cy), z = self.camera.values, depth[in_range]
        points = np.array([(step * columns - cx) * z / fx, (step * rows - cy) * z / fy, z])
        sums = sum_by_cell(points, (1, 2**12, 2**24) @ np.floor(points / spacing))
        return sums[:, :3] / sums[:, 3:]


def up_vectors(count: int) -> Array:
    """(count, 3): evenly spaced directions across the view, from upright."""
    angles = np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.sin(angles), -np.cos(angles), np.zeros(count)])


def lasting_peak(scores: Array) -> Array:
    """The best mean of three neighbouring rotations' `scores` (..., R). A chance likeness to a hand lasts for one."""
    return (scores + np.roll(scores, 1, axis=-1) + np.roll(scores, -1, axis=-1)).max(axis=-1) / 3


def in_bytes(images: Array) -> Array:
    return (images * np.float32(LEVELS) + np.float32(0.5)).astype(np.uint8)


def in_floats(images: Array) -> Array:
    return images / np.float32(LEVELS) if images.dtype == np.uint8 else images


def sample_pixels(images: Array, count: int, random: np.random.Generator) -> Array:
    """(len(images) x count, 3): random pixels as image, row and column, inside each cube and mostly near its centre."""
    side, scale = images.shape[1], LEVELS if images.dtype == np.uint8 else 1.0
    places = np.rint(random.normal((side - 1) / 2, side / 5, (min(_TRIES * count * len(images), 99_991), 2)))
    return _on_surfaces(images, places.astype(np.int32).clip(0, side - 1), count, 0.2 * scale, 2 * scale)


@numba.njit(cache=True)
def _on_surfaces(images: Array, places: Array, count: int, low: float, high: float) -> Array:
    """Each pixel is the next of `places` whose value is between the bounds, or the last that was tried."""
    pixels, tried = np.empty((len(images) * count, 3), np.int32), 0
    for row in range(len(pixels)):
        for _ in range(_TRIES):
            tried = (tried + 1) % len(places)
            pixels[row, 0], pixels[row, 1], pixels[row, 2] = row // count, places[tried, 0], places[tried, 1]
            if low < images[row // count, places[tried, 0], places[tried, 1]] < high:
                break
    return pixels


def points_at(images: Array, pixels: Array) -> Array:
    """(N, 3): where the surface is at those pixels."""
    flat = (pixels[:, :0:-1] + 0.5) * 2 / images.shape[1] - 1
    return np.column_stack([flat, 1 - in_floats(images[tuple(pixels.T)])]).astype(np.float32)


def pixels_under(points: Array, side: int) -> Array:
    """The pixels (N, 3) under one point (N, 2 or 3) for each image."""
    return np.column_stack([np.arange(len(points)), ((points[:, 1::-1] + 1) * side / 2).astype(int).clip(0, side - 1)])


def central_pixels(images: Array) -> Array:
    return pixels_under(np.zeros((len(images), 2)), images.shape[1])


def mean_shift(points: Array, weights: Array, bandwidth: float) -> tuple[Array, float]:
    """Mean shift from the densest of the heaviest `points` (N, D): the mode, and the density there."""
    scaled = points / np.float64(bandwidth)
    halves = 0.5 * np.einsum("nd,nd->n", scaled, scaled)

    def kernel(centres: Array) -> Array:
        return weights * np.exp(centres @ scaled.T - halves - 0.5 * (centres**2).sum(axis=-1, keepdims=True)) + 1e-12

    starts = scaled[np.argsort(-weights, kind="stable")[:24]]
    centre = starts[kernel(starts).sum(axis=1).argmax()]
    for _ in range(4):
        densities = kernel(centre)
        centre = densities @ scaled / densities.sum()
    return bandwidth * centre, float(kernel(centre).sum())


def part_modes(points: Array, labels: Array, min_density: float) -> Array:
    """(J, D): the mode of each part's `labels` (J, N) among local `points` (N, D); NaN if its density is too low."""
    found = [mean_shift(points, weights**2, _PART_BANDWIDTH) for weights in labels]
    return np.array([centre if weight > min_density else np.full_like(centre, np.nan) for centre, weight in found])
