"""Model-based tracking: each frame's fit starts from the previous frame's pose."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from handspan.baselines.depth.crops import DepthView
from handspan.baselines.depth.postprocessing import detection_of, fit_model
from handspan.baselines.depth.render_compare import Observation
from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.pose import Pose
from handspan.depth.detection import DepthDetection, Method
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture

_MIN_POINTS = 20


class ModelBasedTracker(ABC):
    """A tracker cannot detect a hand. It starts from the pose passed to `give`, or else from the default method's."""

    _initial: DepthDetection | None = None

    @abstractmethod
    def track(self, posture: Posture, observed: Observation) -> Posture: ...

    def give(self, truth: Pose) -> None:
        """Initialise from the ground truth. There is no reinitialisation, however lost the tracker gets."""
        posture = fit_model(truth.joints, {"left": -1, "right": 1, None: 0}[truth.side], 1, truth.skeleton)
        self._initial = detection_of(posture, 1) if posture else None

    def __call__(
        self, frame: Array, camera: Camera, limit: int, previous: Sequence[DepthDetection], handedness_prior: float
    ) -> list[DepthDetection]:
        found = []
        for start in previous or (
            [self._initial] if self._initial else self._default_method(frame, camera, 1, (), handedness_prior)
        ):
            posture = default_model().posture(start.estimate.angles, size=start.size, left=start.left)
            posture = replace(posture, rotation=start.estimate.rotation, position=start.joints[0])
            observed = Observation(DepthView(frame, camera), start.joints)
            if len(observed.points) >= _MIN_POINTS:
                posture = self.track(posture, observed)
                found.append(detection_of(posture, np.exp(-observed.residual(posture[None])[0])))
            elif self._initial:
                found.append(replace(start, score=0))
        return found

    @cached_property
    def _default_method(self) -> Method:
        from handspan.depth.cascade import Cascade
        from handspan.depth.networks import read_weights

        return Cascade(read_weights())
