"""The baselines' depth crops, and their geometry. Local coordinates are those of `Windows`."""

from dataclasses import dataclass

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.depth.networks import UP
from handspan.depth.windows import FARTHEST, NEAREST, Windows, sum_by_cell

HALF_SIDE = 0.13
"""Half a crop's side, in metres."""
SKIN_TO_JOINT = 0.008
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
        intrinsics = np.array([self.camera.values], np.float32)
        return windows, windows.images(self.depth_mm[None], intrinsics, np.zeros(len(centres), int), side)[..., 0]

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


def sample_pixels(images: Array, count: int, random: np.random.Generator) -> Array:
    """(len(images) x count, 3): random pixels as image, row and column, inside each cube and mostly near its centre."""
    side = images.shape[1]
    samples = (
        np.rint(random.normal((side - 1) / 2, side / 5, (len(images), 6 * count, 2))).astype(np.int32).clip(0, side - 1)
    )
    samples = np.dstack([np.broadcast_to(np.arange(len(images), dtype=np.int32)[:, None], samples.shape[:2]), samples])
    nearness = images[tuple(samples.transpose(2, 0, 1))]
    order = np.argsort(~((nearness > 0.2) & (nearness < 2)), axis=1, kind="stable")[:, :count]
    return np.take_along_axis(samples, order[..., None], axis=1).reshape(-1, 3)


def points_at(images: Array, pixels: Array) -> Array:
    """(N, 3): where the surface is at those pixels."""
    flat = (pixels[:, :0:-1] + 0.5) * 2 / images.shape[1] - 1
    return np.column_stack([flat, 1 - images[tuple(pixels.T)]]).astype(np.float32)


def pixels_under(points: Array, side: int) -> Array:
    """The pixels (N, 3) under one point (N, 2 or 3) for each image."""
    return np.column_stack([np.arange(len(points)), ((points[:, 1::-1] + 1) * side / 2).astype(int).clip(0, side - 1)])


def mean_shift(points: Array, weights: Array, bandwidth: float) -> tuple[Array, float]:
    """Mean shift from the densest of the heaviest `points` (N, D): the mode, and the density there."""

    def kernel(centres: Array) -> Array:
        return weights * np.exp(-0.5 * (lengths(points - centres[..., None, :]) / bandwidth) ** 2) + 1e-12

    starts = points[np.argsort(-weights, kind="stable")[:24]]
    centre = starts[kernel(starts).sum(axis=1).argmax()]
    for _ in range(4):
        centre = np.average(points, 0, kernel(centre))
    return centre, float(kernel(centre).sum())


def part_modes(points: Array, labels: Array, min_density: float) -> Array:
    """(J, D): the mode of each part's `labels` (J, N) among local `points` (N, D); NaN if its density is too low."""
    found = [mean_shift(points, weights**2, _PART_BANDWIDTH) for weights in labels]
    return np.array([centre if weight > min_density else np.full_like(centre, np.nan) for centre, weight in found])
