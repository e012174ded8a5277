"""The rules of Supančič and others (2015, section 5.1), which turn every method's output into 21 joints in 3D."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from handspan.baselines.depth.crops import HALF_SIDE, SKIN_TO_JOINT, DepthView, pixels_under
from handspan.baselines.depth.render_compare import Observation
from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.skeletons import HANDSPAN, Skeleton
from handspan.depth.detection import DepthDetection
from handspan.model.estimate import Estimate
from handspan.model.fitting import fit
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture

# Half the depth of the hand's volume, in metres from the crop's centre.
_VOLUME = 0.08
# A joint's weight in `fit`, which stands for an error of 8 mm.
_JOINT_WEIGHT = 0.25
# Metres. Perspective spreads the joints wider than this in a false detection that all but touches the lens.
_MAX_SPAN = 0.6


def lift_to_3d(flat: Array, image: Array) -> Array:
    """Lift local 2D joints (J, 2) to the depth measured there or, if that is outside the hand, to its centroid's."""
    depths = 1 - image
    inside = np.abs(depths) < _VOLUME / HALF_SIDE
    pixels = tuple(pixels_under(np.nan_to_num(flat), len(image))[:, 1:].T)
    centroid = depths[inside].mean() if inside.any() else 0
    return np.column_stack([flat, np.where(inside[pixels], depths[pixels], centroid) + SKIN_TO_JOINT / HALF_SIDE])


def sides(handedness_prior: float) -> list[str]:
    return ["right"] * (handedness_prior >= 0) + ["left"] * (handedness_prior <= 0)


def fit_model(
    joints: Array, handedness_prior: float, weights: Array | float = _JOINT_WEIGHT, skeleton: Skeleton = HANDSPAN
) -> Posture | None:
    """The model fitted to `joints`, some perhaps NaN, as the side that fits better; `None` if they make no hand."""
    known = joints[np.isfinite(joints[:, 0])]
    if len(known) < 3 or np.ptp(known, axis=0).max() > _MAX_SPAN:
        return None
    postures = [fit(joints, weights=weights, side=side, skeleton=skeleton) for side in sides(handedness_prior)]
    return min(
        postures, key=lambda each: np.nansum((weights * lengths(default_model().joints(each, skeleton) - joints)) ** 2)
    )


def detection_of(posture: Posture, score: float) -> DepthDetection:
    estimate = Estimate(default_model().joints(posture) / posture.size, posture.rotation, posture.angles)
    return DepthDetection(estimate, float(posture.size), bool(posture.left), float(score))


class SingleFrameMethod(ABC):
    """A method that treats each frame alone. As in the paper, only its most confident hand counts."""

    @abstractmethod
    def find(self, view: DepthView) -> tuple[Posture | None, float]:
        """The hand, and a confidence from 0 to 1."""

    @abstractmethod
    def pose_at(self, view: DepthView, centre: Array) -> Posture | None:
        """The hand that another detector has found at `centre`."""

    def __call__(
        self, frame: Array, camera: Camera, limit: int, previous: Sequence[DepthDetection], handedness_prior: float
    ) -> list[DepthDetection]:
        found = better_side(self.find, frame, camera, handedness_prior)
        return [found] if found else []

    def estimate_at(
        self, frame: Array, camera: Camera, centre: Array, handedness_prior: float
    ) -> DepthDetection | None:
        return better_side(lambda view: (self.pose_at(view, centre), 1), frame, camera, handedness_prior)


def better_side(
    find: Callable[[DepthView], tuple[Posture | None, float]], frame: Array, camera: Camera, handedness_prior: float
) -> DepthDetection | None:
    """Of the sides that the hand may have, the one with the higher score and the smaller depth residual."""
    by_side = [find(DepthView(frame, camera, side == "left")) for side in sides(handedness_prior)]
    found = [(posture, score) for posture, score in by_side if posture]

    def quality(candidate: tuple[Posture, float]) -> float:
        posture, score = candidate
        observed = Observation(DepthView(frame, camera), default_model().joints(posture))
        return score * np.exp(-observed.residual(posture[None])[0])

    if len(found) > 1:
        found = [max(found, key=quality)]
    return detection_of(*found[0]) if found else None
