"""The one cropper, and the geometry of its pictures. Local coordinates are those of `Windows`."""

from dataclasses import dataclass

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.depth.networks import UP
from handspan.depth.windows import FARTHEST, NEAREST, Windows

REACH = 0.13
"""Half a crop's side, in metres."""
UNDER_SKIN = 0.008
_PART_WIDTH = 0.014 / REACH


@dataclass(frozen=True, eq=False)
class Scene:
    frame: Array
    """Millimetres."""
    camera: Camera
    left: bool = False
    """The methods know only right hands, so a left one is sought in mirrored crops."""

    @property
    def handedness_prior(self) -> float:
        return -1 if self.left else 1

    def crops(self, centres: Array, side: int, up: Array = UP) -> tuple[Windows, Array]:
        windows, lens = Windows.facing(centres, REACH, up, self.left), np.array([self.camera.values], np.float32)
        return windows, windows.pictures(self.frame[None], lens, np.zeros(len(centres), int), side)[..., 0]

    def surface(self, spacing: float) -> Array:
        """(N, 3): a point of each cell, of that side in metres, that the surface passes through."""
        step = max(1, int(abs(self.camera.fx) / 120))
        depth = self.frame[::step, ::step] / 1000
        rows, columns = np.nonzero((depth > NEAREST) & (depth < FARTHEST))
        points = self.camera.unproject(step * np.column_stack([columns, rows]), depth[rows, columns])
        _, cells, counts = np.unique(
            np.floor(points / spacing) @ (1, 2**12, 2**24), return_inverse=True, return_counts=True
        )
        return np.column_stack([np.bincount(cells, axis, len(counts)) / counts for axis in points.T])


def some_pixels(pictures: Array, count: int, random: np.random.Generator) -> Array:
    """(len(pictures) x count, 3): picture, row and column, inside each cube and mostly near its middle."""
    side = pictures.shape[1]
    tried = (
        np.rint(random.normal((side - 1) / 2, side / 5, (len(pictures), 6 * count, 2)))
        .astype(np.int32)
        .clip(0, side - 1)
    )
    tried = np.dstack([np.broadcast_to(np.arange(len(pictures), dtype=np.int32)[:, None], tried.shape[:2]), tried])
    nearness = pictures[tuple(tried.transpose(2, 0, 1))]
    order = np.argsort(~((nearness > 0.2) & (nearness < 2)), axis=1, kind="stable")[:, :count]
    return np.take_along_axis(tried, order[..., None], axis=1).reshape(-1, 3)


def points_at(pictures: Array, pixels: Array) -> Array:
    """(N, 3): where the surface is at those pixels."""
    flat = (pixels[:, :0:-1] + 0.5) * 2 / pictures.shape[1] - 1
    return np.column_stack([flat, 1 - pictures[tuple(pixels.T)]]).astype(np.float32)


def pixels_under(points: Array, side: int) -> Array:
    """The pixels (N, 3) under one point (N, 2 or 3) for each picture."""
    return np.column_stack([np.arange(len(points)), ((points[:, 1::-1] + 1) * side / 2).astype(int).clip(0, side - 1)])


def mode(points: Array, weights: Array, width: float) -> tuple[Array, float]:
    """Mean shift from the densest of the heaviest `points` (N, D): where it ends, and the weight there."""

    def pull(places: Array) -> Array:
        return weights * np.exp(-0.5 * (lengths(points - places[..., None, :]) / width) ** 2) + 1e-12

    starts = points[np.argsort(-weights, kind="stable")[:24]]
    place = starts[pull(starts).sum(axis=1).argmax()]
    for _ in range(4):
        place = np.average(points, 0, pull(place))
    return place, float(pull(place).sum())


def part_modes(points: Array, labels: Array, least: float) -> Array:
    """(J, D): where each part's `labels` (J, N) gather among local `points` (N, D); NaN unless over `least`."""
    found = [mode(points, weights**2, _PART_WIDTH) for weights in labels]
    return np.array([place if weight > least else np.full_like(place, np.nan) for place, weight in found])
