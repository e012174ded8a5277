"""A pinhole camera: x right, y down, z forward."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Camera:
    """Focal lengths and principal point, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    def project(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """Points (..., 3) to pixels (..., 2)."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def unproject(self, pixels: NDArray[Any], depth: NDArray[Any]) -> NDArray[np.float64]:
        """Pixels (..., 2) and their depths (...) to points (..., 3), in the depths' unit."""
        z = np.asarray(depth, np.float64)[..., None]
        return np.concatenate([(pixels - (self.cx, self.cy)) * z / (self.fx, self.fy), z], axis=-1)
