"""Section 5.1's rules, which put every method's answer in one form."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from handspan.baselines.depth.crops import REACH, UNDER_SKIN, Scene, pixels_under
from handspan.baselines.depth.matching import Observation
from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.skeletons import HANDSPAN, Skeleton
from handspan.depth.detection import DepthDetection
from handspan.model.estimate import Estimate
from handspan.model.fitting import fit
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture

# The hand's volume, in metres before and behind the crop's centre.
_VOLUME = 0.08
# As `fit` counts: a joint is trusted to 8 mm.
_TRUST = 0.25


def lifted(flat: Array, picture: Array) -> Array:
    """Local 2D joints (J, 2) at the depth measured there or, if that is outside the hand, at its centroid's."""
    depths = 1 - picture
    inside = np.abs(depths) < _VOLUME / REACH
    under = tuple(pixels_under(np.nan_to_num(flat), len(picture))[:, 1:].T)
    centroid = depths[inside].mean() if inside.any() else 0
    return np.column_stack([flat, np.where(inside[under], depths[under], centroid) + UNDER_SKIN / REACH])


def sides(handedness_prior: float) -> list[str]:
    return ["right"] * (handedness_prior >= 0) + ["left"] * (handedness_prior <= 0)


def completed(
    joints: Array, handedness_prior: float, trust: Array | float = _TRUST, skeleton: Skeleton = HANDSPAN
) -> Posture | None:
    """The model on `joints`, some perhaps NaN, as the side that fits them better; `None` if too few are known."""
    if np.isfinite(joints[:, 0]).sum() < 3:
        return None
    postures = [fit(joints, weights=trust, side=side, skeleton=skeleton) for side in sides(handedness_prior)]
    return min(
        postures, key=lambda each: np.nansum((trust * lengths(default_model().joints(each, skeleton) - joints)) ** 2)
    )


def sighting_of(posture: Posture, score: float) -> DepthDetection:
    estimate = Estimate(default_model().joints(posture) / posture.size, posture.rotation, posture.angles)
    return DepthDetection(estimate, float(posture.size), bool(posture.left), float(score))


class OneHand(ABC):
    """A method that looks at each frame alone. As in the paper, only its most confident hand counts."""

    @abstractmethod
    def find(self, scene: Scene) -> tuple[Posture | None, float]:
        """The hand, and a confidence from 0 to 1."""

    def __call__(
        self, frame: Array, camera: Camera, limit: int, earlier: Sequence[DepthDetection], handedness_prior: float
    ) -> list[DepthDetection]:
        looks = [self.find(Scene(frame, camera, side == "left")) for side in sides(handedness_prior)]
        found = [(posture, score) for posture, score in looks if posture]

        def merit(look: tuple[Posture, float]) -> float:
            """The side that is surer, and explains the depth better, wins."""
            posture, score = look
            seen = Observation(Scene(frame, camera), default_model().joints(posture))
            return score * np.exp(-seen.mismatch(posture[None])[0])

        if len(found) > 1:
            found = [max(found, key=merit)]
        return [sighting_of(*each) for each in found]
