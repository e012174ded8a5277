"""A hand in one frame."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.mesh import Mesh
from handspan.core.settings import Side as Side
from handspan.core.static_pose import pinch_of, pose_of

# How long a hand keeps its id unseen: pointing often carries it out of the image for a few seconds.
MEMORY_SECONDS = 4.0


class Fit(Protocol):
    """The hand model, fitted in the camera's frame."""

    @property
    def joints(self) -> NDArray[np.float64]: ...
    @property
    def angles(self) -> dict[str, float]: ...
    @property
    def rotations(self) -> dict[str, NDArray[np.float64]]: ...
    @property
    def camera(self) -> Camera: ...
    @property
    def size(self) -> float: ...
    @property
    def assumed(self) -> tuple[str, ...]: ...
    def joints_in(self, skeleton: str) -> NDArray[np.float64]: ...
    def mesh(self, *, forearm: bool = False) -> Mesh: ...


@dataclass(frozen=True, slots=True, eq=False)
class Hand:
    """One hand's 21 joints, in pixels of the upright image and in metres. `handspan.JOINTS` names them.

    Trackers and detectors make these. Make one yourself only to pass another tracker's landmarks to a `Recognizer`.

    Example:
        >>> hand = handspan.Detector().detect(image)[0]
        >>> hand.side, hand.pixels[8], hand.joints[8], hand.angles["index_pip_flexion"]
    """

    pixels: NDArray[np.float32]
    """(21, 2), as measured in this frame."""
    relative_depth: NDArray[np.float32]
    """(21,), how far each joint is behind the wrist, on the scale of `pixels`."""
    id: int = 0
    """Stays with the hand through short gaps and crossings."""
    side: Side | None = None
    """The person's own left or right; `None` if unknown."""
    score: float | None = None
    """Confidence that this is a hand; `None` if unknown."""
    smoothed: NDArray[np.float32] | None = None
    """(21, 2), `pixels` with the jitter removed, for display; `None` unless a tracker made the hand."""
    fit: Fit | None = None
    """The fitted hand model. It also has `camera`, `size`, `posture` and `joints_in(skeleton)`."""
    image_size: tuple[int, int] | None = None
    """The image's width and height; `None` if unknown."""
    visibility: NDArray[np.float32] | None = None
    """(21,), from 1 for a joint in plain view to 0 for a guess; `None` if unknown."""
    lite: bool = False
    """As in the `Landmarks` that a `Tracker` read, for its lift to 3D."""
    world_depth: NDArray[np.float32] | None = None
    """Likewise; `None` if unknown. For the best depths, use `joints`."""

    @property
    def carried(self) -> bool:
        """Whether none of it was seen in this frame, so that it is only carried on from the last ones."""
        return self.visibility is not None and not self.visibility.any()

    @property
    def normalized(self) -> NDArray[np.float32]:
        """(21, 3) as MediaPipe gives them: x and relative depth in image widths, y in image heights."""
        if self.image_size is None:
            raise HandspanError(f"hand {self.id}: has no image_size to normalise by")
        return np.divide(self.points, (*self.image_size, self.image_size[0]), dtype=np.float32)

    @property
    def points(self) -> NDArray[np.float32]:
        """(21, 3): `pixels` beside `relative_depth`."""
        return np.column_stack([self.pixels, self.relative_depth]).astype(np.float32)

    @property
    def pose(self) -> str | None:
        """The static pose that it holds, such as "thumbs_up" or "fist"; `None` for any other."""
        return pose_of(self)

    @property
    def pinch(self) -> float:
        """From 0 for a thumb and index finger that are apart, or a fist, to 1 when their tips touch."""
        return pinch_of(self)

    @property
    def joints(self) -> NDArray[np.float64]:
        """(21, 3), in metres in the camera's frame."""
        return self._fitted.joints

    @property
    def angles(self) -> dict[str, float]:
        """Radians by name, such as `index_pip_flexion`."""
        return self._fitted.angles

    @property
    def rotations(self) -> dict[str, NDArray[np.float64]]:
        """Each bone's rotation (3, 3) against its parent; the wrist's is against the camera."""
        return self._fitted.rotations

    @property
    def assumed(self) -> tuple[str, ...]:
        """Which of `intrinsics` and `hand_size` were not known."""
        return self._fitted.assumed

    def mesh(self, *, forearm: bool = False) -> Mesh:
        """The surface in metres in the camera's frame, with a stump of the forearm if `forearm`."""
        return self._fitted.mesh(forearm=forearm)

    @property
    def _fitted(self) -> Fit:
        if self.fit is None:
            raise HandspanError(f"hand {self.id}: has no 3D fit; a Tracker or a Detector gives hands that do")
        return self.fit


def check_side(side: str) -> Side:
    if side not in ("left", "right"):
        raise HandspanError(f"side: must be left or right, not {side!r}")
    return "left" if side == "left" else "right"
