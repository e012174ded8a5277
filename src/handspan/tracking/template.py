"""Following a hand without a network, for as long as it keeps its shape."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from handspan.core.arrays import Array
from handspan.core.imaging import block_means
from handspan.tracking.bones import bone_distances
from handspan.tracking.landmarks import Detection
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region

_CELLS, _CELL_PIXELS = 24, 3
_ALONG = (np.arange(_CELLS) + 0.5) / _CELLS - 0.5
_PLACES = (_ALONG + 1j * _ALONG[:, None]).ravel()
# From the bones, in sides of the region: the cells that are aligned, and those that must then match.
_ON_HAND, _NEAR_HAND = 0.06, 0.09
# The largest difference in a cell, as a share of the region's contrast. Below the first, the network's own jitter
# (1 px of 224) exceeds the movement; the second is as good after alignment; past the third, alignment fails.
_STILL, _ALIGNED, _HOPELESS = 0.42, 0.55, 3
# Central differences understate the gradients across fingers, so a whole step would overshoot.
_STEPS, _STEP_SIZE = 2, 0.8
_REUSE_SECONDS = 0.25
# In sides of the region.
_NEGLIGIBLE_SHIFT = 0.01


class Template:
    """How a hand looked when a network measured its joints."""

    def __init__(self, image: ImagePyramid, detection: Detection, time: float) -> None:
        self._measured = self.latest = detection
        self._time, self._cells = time, _thumbnail(image, detection.region)

    def find(self, image: ImagePyramid, time: float, expected: Region) -> Detection | None:
        """The same joints, shifted, rotated and scaled with the hand, unless a network would tell a difference."""
        if time - self._time > _REUSE_SECONDS:
            return None
        near, on_hand, contrast = self._layout
        region = self.latest.region if expected.distance(self.latest.region) < _NEGLIGIBLE_SHIFT else expected
        for step in range(_STEPS + 1):
            differences = _thumbnail(image, region) - self._cells
            largest = np.abs(differences[near]).max(initial=0)
            if region is self.latest.region and largest <= _STILL * contrast:
                return self.latest
            if step and largest <= (_ALIGNED if step == _STEPS else _STILL) * contrast:
                self.latest = self._moved_to(region)
                return self.latest
            if step == _STEPS or largest > _HOPELESS * contrast:
                break
            x, y, zoom, rotation = (self._solver @ differences[on_hand].ravel()).tolist()
            change = 1 - complex(zoom, rotation)
            centre = region.centre - complex(x, y) * _axis(region)
            region = Region(centre, region.side * abs(change), region.up * change / abs(change))
        return None

    @cached_property
    def _layout(self) -> tuple[Array, Array, float]:
        """The cells near the hand and those on it, and their contrast."""
        joints = self._joints + (0.5 + 0.5j)
        distances = bone_distances(np.column_stack([joints.real, joints.imag]), _CELLS).ravel()
        return distances < _NEAR_HAND, distances < _ON_HAND, float(self._cells.std(axis=0).mean())

    @cached_property
    def _joints(self) -> Array:
        """As complex numbers, in sides of the region from its centre."""
        region = self._measured.region
        return (self._measured.pixels @ (1, 1j) - region.centre) / _axis(region)

    @cached_property
    def _solver(self) -> Array:
        """From differences to a step of inverse compositional Lucas-Kanade alignment."""
        on_hand = self._layout[1]
        cells: Array = self._cells.reshape(_CELLS, _CELLS, 3)
        down, across = np.array(np.gradient(cells, 1 / _CELLS, axis=(0, 1)))
        gradients = (across + 1j * down).reshape(-1, 3)[on_hand]
        jacobian = np.dstack([gradients, gradients * _PLACES[on_hand, None].conj()]).view(np.float64).reshape(-1, 4)
        # The ridge holds still what a flat image does not determine.
        return _STEP_SIZE * np.linalg.solve(jacobian.T @ jacobian + 1e3 * np.eye(4), jacobian.T)

    def _moved_to(self, region: Region) -> Detection:
        points, measured = region.centre + self._joints * _axis(region), self._measured
        pixels = np.column_stack([points.real, points.imag]).astype(np.float32)
        depth = measured.relative_depth * np.float32(region.side / measured.region.side)
        return replace(measured, pixels=pixels, relative_depth=depth, region=region)


def _axis(region: Region) -> complex:
    """The crop's x axis in the image, one side long."""
    return 1j * region.up * region.side


def _thumbnail(image: ImagePyramid, region: Region) -> Array:
    return block_means(image.crop(region, _CELLS * _CELL_PIXELS), _CELL_PIXELS).reshape(-1, 3).astype(np.float32)
