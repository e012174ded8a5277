"""A pinhole camera: x right, y down, z forward."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError

# About 60 degrees across the longer side, which is between a webcam and a phone.
_USUAL_FOCAL_LENGTH = 0.87


@dataclass(frozen=True, slots=True)
class Camera:
    """A pinhole camera's intrinsics. Wherever one is asked for, its four numbers will do.

    Args:
        fx: The horizontal focal length, in pixels.
        fy: The vertical focal length, in pixels.
        cx: The principal point's column.
        cy: The principal point's row.
        crop: The image is a part of a larger one, so that the principal point may lie outside it.

    Example:
        >>> handspan.Camera(600, 600, 320, 240).project(hand.joints)
    """

    fx: float
    fy: float
    cx: float
    cy: float
    crop: bool = field(default=False, compare=False, repr=False, kw_only=True)

    @classmethod
    def usual(cls, size: tuple[int, int]) -> "Camera":
        """A guess for an image of `size` (width, height)."""
        focal = _USUAL_FOCAL_LENGTH * max(size)
        return cls(focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2)

    @classmethod
    def checked(cls, given: "Camera | Sequence[float]") -> "Camera":
        """A user's camera, or its fx, fy, cx and cy."""
        try:
            values = np.asarray(given.values if isinstance(given, Camera) else given, float)
        except (TypeError, ValueError):
            raise HandspanError(f"intrinsics: expected fx, fy, cx, cy in pixels, not {given!r:.60}") from None
        if values.shape != (4,) or not (abs(values) < 1e6).all() or values[:2].min() < 20:
            raise HandspanError(f"intrinsics: expected fx, fy, cx, cy in pixels, not {values.tolist()}")
        if not 0.5 < values[0] / values[1] < 2:
            raise HandspanError(
                f"intrinsics: fx and fy differ too much in {values.tolist()}; the order is fx, fy, cx, cy"
            )
        return given if isinstance(given, Camera) else cls(*values.tolist())

    def check_image_size(self, size: tuple[int, int]) -> None:
        """Refuse intrinsics that belong to an image of another size than this (width, height)."""
        if not (self.crop or (0 < self.cx < size[0] - 1 and 0 < self.cy < size[1] - 1)):
            raise HandspanError(
                f"intrinsics: the principal point ({self.cx:g}, {self.cy:g}) is outside the {size[0]}x{size[1]} image; "
                "give those of this resolution and orientation, or mark them as a crop's (fx,fy,cx,cy,crop)"
            )

    @property
    def values(self) -> tuple[float, float, float, float]:
        return self.fx, self.fy, self.cx, self.cy

    def mirrored(self) -> "Camera":
        """For a mirror image, so that points are still those of the real scene."""
        return replace(self, fx=-self.fx)

    def cropped(self, zoom: float, corner: Sequence[float]) -> "Camera":
        """For the image enlarged by `zoom`, and then cut so as to start at `corner`."""
        return Camera(zoom * self.fx, zoom * self.fy, zoom * self.cx - corner[0], zoom * self.cy - corner[1], crop=True)

    def resized(self, zoom: float) -> "Camera":
        """For the whole image, enlarged by `zoom` with pixel centres at whole numbers."""
        return self.cropped(zoom, (0.5 - zoom / 2,) * 2)

    def project(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """Points (..., 3) to pixels (..., 2)."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def unproject(self, pixels: NDArray[Any], depth: NDArray[Any]) -> NDArray[np.float64]:
        """Pixels (..., 2) and their depths (...) to points (..., 3), in the depths' unit."""
        z = np.asarray(depth, np.float64)[..., None]
        return np.concatenate([(pixels - (self.cx, self.cy)) * z / (self.fx, self.fy), z], axis=-1)


def values_at(image: NDArray[Any], pixels: NDArray[Any]) -> NDArray[Any]:
    """What an image (H, W) holds nearest to each of `pixels` (N, 2); NaN outside it."""
    x, y = np.rint(pixels).astype(int).T
    inside = (x >= 0) & (x < image.shape[1]) & (y >= 0) & (y < image.shape[0])
    return np.where(inside, image[y * inside, x * inside], np.nan)
