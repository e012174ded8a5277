"""One hand in one frame, with the measurements that swipes, pinches and poses are decided on."""

from functools import cached_property

import numpy as np

from handspan.core.arrays import Array, lengths, unit
from handspan.core.skeleton import BONES, PALM, TIPS, WRIST
from handspan.core.static_pose import StaticPose

_PARENTS = [parent for parent, _ in BONES]
_KNUCKLES = PALM[1:]


class Observation:
    """`points` (21, 3) are in pixels of an image of `size`, taken at `time` seconds."""

    def __init__(self, points: Array, time: float, size: tuple[int, int]) -> None:
        self.points, self.time, self.size = points, time, size

    @cached_property
    def static(self) -> StaticPose:
        return StaticPose(self.points)

    @cached_property
    def palm_length(self) -> float:
        """Pixels from the wrist to the knuckles, with depth: the unit of travel, at any distance from the camera."""
        return max(float(lengths(self.points[_KNUCKLES] - self.points[WRIST]).sum()) / 4, 1)

    @cached_property
    def knuckles(self) -> Array:
        """Their mean (2,), which bending a finger does not move."""
        return self.points[_KNUCKLES, :2].sum(axis=0) / 4

    @cached_property
    def centre(self) -> Array:
        """(2,), midway between the knuckles and the fingertips, so that a flick of the wrist moves it too."""
        return self.knuckles / 2 + self.points[TIPS[1:], :2].sum(axis=0) / 8

    @cached_property
    def straightness(self) -> Array:
        """(4,), from the index finger: the tip's distance from the wrist over that along the bones. 0.4 in a fist."""
        bones = lengths(self.points[1:] - self.points[_PARENTS]).reshape(5, 4)[1:].sum(axis=1)
        return lengths(self.points[TIPS[1:]] - self.points[WRIST]) / (bones + 1e-6)

    @cached_property
    def openness(self) -> float:
        """The straightness of the two most bent fingers."""
        return float(np.sort(self.straightness)[:2].sum()) / 2

    @cached_property
    def upright(self) -> float:
        """From 1 for a hand that points up, to -1 for one that hangs."""
        return -float(unit(self.points[9] + self.points[12] - 2 * self.points[WRIST])[1])

    @cached_property
    def facing(self) -> Array:
        """(3,): the size of each component of the palm's normal."""
        (a, b, c), (x, y, z) = (self.points[[5, 17]] - self.points[WRIST]).tolist()
        return np.abs(unit(np.array([b * z - c * y, c * x - a * z, a * y - b * x])))

    def palms_from(self, other: "Observation") -> float:
        """How far the knuckles have moved, in palm lengths."""
        return float(lengths(self.knuckles - other.knuckles)) / self.palm_length
