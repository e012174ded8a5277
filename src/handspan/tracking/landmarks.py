"""Measuring the joints of the hand in one region."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from handspan.core.arrays import lengths
from handspan.inference.backend import Backend
from handspan.tracking.preprocessing import network_input
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region

_CLEARLY_OPPOSITE, _TOUCHING_DISTANCE, _ALIKE_DISTANCE = 0.1, 0.1, 0.4


@dataclass(frozen=True, eq=False)
class Detection:
    """A landmark network's answer, in the image's pixels."""

    pixels: NDArray[np.float32]
    relative_depth: NDArray[np.float32]
    score: float
    handedness: float
    """From -1 for a hand that looks like a left one to 1 for a right one."""
    lite: bool
    region: Region
    """The one that frames these joints."""
    world_depth: NDArray[np.float32] | None = None

    @property
    def points(self) -> NDArray[np.float32]:
        return np.column_stack([self.pixels, self.relative_depth])

    def distance(self, other: "Detection") -> float:
        """The mean distance between their joints, in sides of the larger region."""
        return float(lengths(self.pixels - other.pixels).mean()) / max(self.region.side, other.region.side)

    def coincides(self, other: "Detection", offset: complex = 0) -> bool:
        """With this one moved by `offset`. A hand that is read as both sides keeps its centre, or its arm's line."""
        apart = (self.pixels - other.pixels) @ (1, 1j) + offset
        across = max(abs((apart[0] / hand.region.up).imag) for hand in (self, other))
        near = _TOUCHING_DISTANCE * max(self.region.side, other.region.side)
        return bool(abs(apart.mean()) < near or (across < near and abs(apart[0]) < 3 * near))

    def is_same_hand(self, other: "Detection") -> bool:
        """Hands that touch lie nearly on each other, and are told apart by being a left and a right."""
        if self.handedness * other.handedness < -_CLEARLY_OPPOSITE:
            return self.coincides(other)
        alike = self.handedness * other.handedness > _CLEARLY_OPPOSITE
        return self.region.holds_same_hand(other.region) or (alike and self.distance(other) < _ALIKE_DISTANCE)


def read_region(backend: Backend, image: ImagePyramid, region: Region, flipped: bool = False) -> Detection:
    """What the network makes of `region` or, if `flipped`, of its mirror image; however low the score."""
    size = backend.crop_size
    crop = network_input(image, region, size)
    found = backend.read_crop(crop[:, ::-1] if flipped else crop)
    points, handedness = np.array(found.points, np.float32), found.handedness
    if flipped:
        points[:, 0], handedness = size - 1 - points[:, 0], -handedness
    matrix = region.image_from_crop(size)
    pixels = (points[:, :2] @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32)
    depth = points[:, 2] * np.float32(region.side / size)
    world = None if found.world_depth is None else np.array(found.world_depth, np.float32)
    return Detection(pixels, depth, found.score, handedness, found.lite, Region.around_joints(pixels), world)
