"""The methods that leave detection to the shared Hough detector, and estimate the pose in an upright crop."""

from abc import abstractmethod
from typing import ClassVar

from handspan.baselines.depth.crops import DepthView
from handspan.baselines.depth.detector import HoughDetector
from handspan.baselines.depth.files import Stored
from handspan.baselines.depth.postprocessing import SingleFrameMethod, fit_model
from handspan.core.arrays import Array
from handspan.depth.windows import Windows
from handspan.model.posture import Posture


class TwoStageMethod(SingleFrameMethod):
    SIDE: ClassVar = 48

    def __init__(self, stored: Stored) -> None:
        self.detector = HoughDetector(stored["detector"])

    @abstractmethod
    def joints(self, image: Array) -> Array:
        """(21, 3), local; NaN for those that it cannot place."""

    def estimate_pose(self, view: DepthView, window: Windows, image: Array) -> Posture | None:
        return fit_model(window.to_camera(self.joints(image)[None])[0], view.handedness_prior)

    def find(self, view: DepthView) -> tuple[Posture | None, float]:
        found = self.detector.find(view)
        return (self._upright(view, found.centre, found.up), found.score) if found else (None, 0)

    def pose_at(self, view: DepthView, centre: Array) -> Posture | None:
        return self._upright(view, centre, self.detector.direction(view, centre))

    def _upright(self, view: DepthView, centre: Array, up: Array) -> Posture | None:
        window, images = view.crops(centre[None], self.SIDE, up)
        return self.estimate_pose(view, window, images[0])
