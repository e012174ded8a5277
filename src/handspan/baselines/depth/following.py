"""What the trackers share: each frame starts from the last one's pose."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from handspan.baselines.depth.crops import Scene
from handspan.baselines.depth.fairness import completed, sighting_of
from handspan.baselines.depth.matching import Observation
from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.pose import Pose
from handspan.depth.detection import DepthDetection, Method
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture

_LEAST_POINTS = 20


class Following(ABC):
    """A tracker cannot find a hand. It starts from the pose it is `given`, or else from the default method's."""

    _given: DepthDetection | None = None

    @abstractmethod
    def follow(self, posture: Posture, seen: Observation) -> Posture: ...

    def give(self, truth: Pose) -> None:
        """From here on it has no other help, however lost it gets."""
        posture = completed(truth.joints, {"left": -1, "right": 1, None: 0}[truth.side], 1, truth.skeleton)
        self._given = sighting_of(posture, 1) if posture else None

    def __call__(
        self, frame: Array, camera: Camera, limit: int, earlier: Sequence[DepthDetection], handedness_prior: float
    ) -> list[DepthDetection]:
        found = []
        for start in earlier or (
            [self._given] if self._given else self._finder(frame, camera, 1, (), handedness_prior)
        ):
            posture = default_model().posture(start.estimate.angles, size=start.size, left=start.left)
            posture = replace(posture, rotation=start.estimate.rotation, position=start.joints[0])
            seen = Observation(Scene(frame, camera), start.joints)
            if len(seen.points) >= _LEAST_POINTS:
                posture = self.follow(posture, seen)
                found.append(sighting_of(posture, np.exp(-seen.mismatch(posture[None])[0])))
            elif self._given:
                found.append(replace(start, score=0))
        return found

    @cached_property
    def _finder(self) -> Method:
        from handspan.depth.cascade import Cascade
        from handspan.depth.networks import read_weights

        return Cascade(read_weights())
