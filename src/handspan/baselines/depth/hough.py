"""Xu and Cheng (2013): after detection and orientation, pixels vote for poses, and the model picks among them."""

import numpy as np

from handspan.baselines.depth.crops import Scene, mode, points_at, some_pixels
from handspan.baselines.depth.detector import Detected
from handspan.baselines.depth.fairness import completed
from handspan.baselines.depth.forest import Forest
from handspan.baselines.depth.matching import Observation
from handspan.baselines.depth.training_set import Stored, TrainingSet, parts
from handspan.core.arrays import Array, lengths
from handspan.depth.windows import Windows
from handspan.model.posture import Posture

_WIDTH = 0.8
# The weaker mode must explain the depth this much better.
_HANDICAP = 1.5


class Method(Detected):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self._forest, self._mean = Forest(stored["poses"]), stored["mean"].reshape(63)

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        pictures, joints = training_set.upright(training_set.count(120_000), cls.SIDE, training_set.random)
        pixels = some_pixels(pictures, 14, training_set.random)
        points, joints = points_at(pictures, pixels), joints[pixels[:, 0]]
        own = parts(points, joints) < 21
        return {
            "mean": joints.mean(axis=0),
            "poses": training_set.forest(pictures, pixels[own], joints.reshape(-1, 63)[own], 6, 6),
        }

    def joints(self, picture: Array) -> Array:
        return self._hypotheses(picture)[0]

    def posed(self, scene: Scene, window: Windows, picture: Array) -> Posture | None:
        hypotheses = [window.to_camera(joints[None])[0] for joints in self._hypotheses(picture)]
        postures = [posture for joints in hypotheses if (posture := completed(joints, scene.handedness_prior))]
        mismatches = Observation(scene, hypotheses[0]).mismatch(Posture.stack(postures))
        return postures[int((mismatches * (1, _HANDICAP)).argmin())]

    def _hypotheses(self, picture: Array) -> list[Array]:
        """The votes' two strongest modes. A vote for the mean pose says little, and counts for as little."""
        votes = self._forest(picture[None], some_pixels(picture[None], 200, np.random.default_rng(0))).reshape(-1, 63)
        weights = lengths(votes - self._mean) ** 4
        first = mode(votes, weights, _WIDTH)[0]
        second = mode(votes, weights * (lengths(votes - first) > 1.5 * _WIDTH), _WIDTH)[0]
        return [first.reshape(21, 3), second.reshape(21, 3)]
