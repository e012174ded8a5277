"""The rotated square around a hand that the landmark network looks at.

The proportions are those the network was trained with, as given in MediaPipe's graphs.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Fingertips move too much to frame a hand by.
_STEADY_JOINTS = np.array([0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18])


@dataclass(frozen=True, slots=True)
class Region:
    """Centre and side in pixels, with points as complex numbers; `up` is the unit direction of the fingers."""

    centre: complex
    side: float
    up: complex

    @classmethod
    def around_palm(cls, centre: complex, side: float, wrist: complex, knuckle: complex) -> "Region":
        up = _unit(knuckle - wrist)
        return cls(centre + 0.5 * side * up, 2.6 * side, up)

    @classmethod
    def around_joints(cls, pixels: NDArray[Any]) -> "Region":
        points = pixels[:, 0] + 1j * pixels[:, 1]
        up = _unit(complex((points[5] + points[13]) / 4 + points[9] / 2 - points[0]))
        along = points[_STEADY_JOINTS] / up
        low, high = complex(along.real.min(), along.imag.min()), complex(along.real.max(), along.imag.max())
        extent = high - low
        return cls(((low + high) / 2 + 0.1 * extent.real) * up, max(2 * extent.real, 2 * extent.imag, 1), up)

    def moved(self, offset: complex) -> "Region":
        return Region(self.centre + offset, self.side, self.up)

    def varied(self, zoom: float, rotation: float) -> "Region":
        return Region(self.centre, self.side * zoom, self.up * complex(math.cos(rotation), math.sin(rotation)))

    def distance(self, other: "Region") -> float:
        """Between centres, in sides of the larger region."""
        return abs(self.centre - other.centre) / max(self.side, other.side)

    def holds_same_hand(self, other: "Region") -> bool:
        """Nearer than this, two crops show the network the same hand, however differently it reads them."""
        return self.distance(other) < 0.26

    def mismatch(self, other: "Region") -> float:
        """How badly one frames the other's hand, by shift, size and rotation; 0 is a perfect fit."""
        return self.distance(other) + 0.4 * abs(math.log(self.side / other.side)) + 0.15 * abs(self.up - other.up)

    def image_from_crop(self, size: int) -> NDArray[np.float64]:
        """The affine map (2, 3) from pixels of a crop of `size` to pixels of the image."""
        right, down = 1j * self.up * self.side / size, -self.up * self.side / size
        corner = self.centre - (right + down) * size / 2
        return np.array([[right.real, down.real, corner.real], [right.imag, down.imag, corner.imag]])


def _unit(direction: complex) -> complex:
    return direction / abs(direction) if direction else -1j
