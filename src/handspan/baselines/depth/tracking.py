"""Model-based tracking: each frame's fit starts from the previous frame's pose."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from handspan.baselines.depth.crops import DepthView
from handspan.baselines.depth.on_detections import default_method
from handspan.baselines.depth.postprocessing import better_side, detection_of, fit_model
from handspan.baselines.depth.render_compare import Observation
from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.pose import Pose
from handspan.core.rotations import at_random
from handspan.depth.detection import DepthDetection, Method
from handspan.model.anatomy import USUAL
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture

_MIN_POINTS = 20
# Given only a hand's centre, a tracker starts from the best of a usual pose at these rotations.
_ROTATIONS = at_random(np.random.default_rng(0), 128)
_AROUND = 0.05 * _ROTATIONS[:21, 0]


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

    def estimate_at(
        self, frame: Array, camera: Camera, centre: Array, handedness_prior: float
    ) -> DepthDetection | None:
        return better_side(lambda view: (self._pose_at(view, centre), 1), frame, camera, handedness_prior)

    def _pose_at(self, view: DepthView, centre: Array) -> Posture | None:
        model = default_model()
        starts = replace(model.posture(np.tile(USUAL, (len(_ROTATIONS), 1)), left=view.left), rotation=_ROTATIONS)
        joints = model.joints(starts)
        offsets = centre - joints.mean(axis=1)
        starts = replace(starts, position=starts.position + offsets)
        # With no pose yet, the hand is taken to be the readings in a ball.
        anywhere = Observation(view, centre + _AROUND)
        start = starts[int(anywhere.residual(starts).argmin())]
        observed = Observation(view, model.joints(start))
        return self.track(start, observed) if len(observed.points) >= _MIN_POINTS else None

    @cached_property
    def _default_method(self) -> Method:
        return default_method()
