"""Xu and Cheng's Hough forest (2013): pixels vote for poses, and rendering the model verifies the best two."""

import numpy as np

from handspan.baselines.depth.crops import DepthView, mean_shift, points_at, sample_pixels
from handspan.baselines.depth.files import Stored
from handspan.baselines.depth.forest import Forest
from handspan.baselines.depth.postprocessing import fit_model
from handspan.baselines.depth.render_compare import Observation
from handspan.baselines.depth.training_set import TrainingSet, parts
from handspan.baselines.depth.two_stage import TwoStageMethod
from handspan.core.arrays import Array, lengths
from handspan.depth.windows import Windows
from handspan.model.posture import Posture

_BANDWIDTH, _NEAR_A_JOINT = 0.8, 0.15
# The second mode wins only if its depth residual is smaller by this factor.
_SECOND_MODE_PENALTY = 1.5


class Method(TwoStageMethod):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self._forest, self._mean = Forest(stored["poses"]), stored["mean"].reshape(63)

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        images, joints = training_set.upright(training_set.count(120_000), cls.SIDE, training_set.random)
        pixels = sample_pixels(images, 10, training_set.random)
        pixels = pixels[parts(points_at(images, pixels).reshape(len(images), -1, 3), joints).ravel() < 21]
        return {
            "mean": joints.mean(axis=0),
            "poses": training_set.forest(images, pixels, joints.reshape(-1, 63)[pixels[:, 0]], 6, 6),
        }

    def joints(self, image: Array) -> Array:
        return self._hypotheses(image)[0]

    def estimate_pose(self, view: DepthView, window: Windows, image: Array) -> Posture | None:
        hypotheses = [window.to_camera(joints[None])[0] for joints in self._hypotheses(image)]
        postures = [posture for joints in hypotheses if (posture := fit_model(joints, view.handedness_prior))]
        if len(postures) < 2:
            return postures[0] if postures else None
        residuals = Observation(view, hypotheses[0]).residual(Posture.stack(postures))
        return postures[int((residuals * (1, _SECOND_MODE_PENALTY)).argmin())]

    def _hypotheses(self, image: Array) -> list[Array]:
        """The votes' two strongest modes.

        A vote near the mean pose says little, and one with no joint near its pixel is from clutter. Both count less.
        """
        pixels = sample_pixels(image[None], 200, np.random.default_rng(0))
        votes, points = self._forest(image[None], pixels), points_at(image[None], pixels)
        gaps = lengths(votes.reshape(len(points), -1, 21, 3) - points[:, None, None]).min(axis=2).ravel()
        votes = votes.reshape(-1, 63)
        weights = lengths(votes - self._mean) ** 4 * np.exp(-0.5 * (gaps / _NEAR_A_JOINT) ** 2)
        first = mean_shift(votes, weights, _BANDWIDTH)[0]
        second = mean_shift(votes, weights * (lengths(votes - first) > 1.5 * _BANDWIDTH), _BANDWIDTH)[0]
        return [first.reshape(21, 3), second.reshape(21, 3)]
