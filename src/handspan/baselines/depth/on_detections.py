"""A method that is told where the hands are, so that its pose estimation is measured apart from its detection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.depth.detection import DepthDetection, Method

# Metres from a centre: enough for a large hand and some of its arm.
_SHOWN = 0.2


@runtime_checkable
class PoseEstimator(Protocol):
    def estimate_at(
        self, frame: Array, camera: Camera, centre: Array, handedness_prior: float
    ) -> DepthDetection | None:
        """The hand whose joints' mean is about at `centre`."""
        ...


@dataclass(frozen=True, eq=False)
class OnDetections:
    """`method` gets one point for each hand that `detector` finds in a frame: the mean of its joints.

    It gets no joint, direction, size or side. A method that cannot start from a point sees only the readings near it.
    A hand's score is the detector's.
    """

    method: Method
    detector: Method

    def __call__(
        self, frame: Array, camera: Camera, limit: int, previous: Sequence[DepthDetection], handedness_prior: float
    ) -> list[DepthDetection]:
        return [
            replace(hand, score=detected.score)
            for detected in self.detector(frame, camera, limit, (), handedness_prior)
            if (hand := self._estimate_at(frame, camera, detected.centre, handedness_prior))
        ]

    def _estimate_at(self, frame: Array, camera: Camera, centre: Array, prior: float) -> DepthDetection | None:
        if isinstance(self.method, PoseEstimator):
            return self.method.estimate_at(frame, camera, centre, prior)
        points = camera.unproject(np.indices(frame.shape)[::-1].reshape(2, -1).T, frame.ravel() / 1000)
        near = lengths(points - centre).reshape(frame.shape) < _SHOWN
        return next(iter(self.method(frame * near, camera, 1, (), prior)), None)


def default_method() -> Method:
    from handspan.depth.cascade import Cascade
    from handspan.depth.networks import read_weights

    return Cascade(read_weights())
