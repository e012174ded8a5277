"""The pose network's readings of one hand, and the decision between its two sides."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from handspan.core.arrays import Array, lengths, unit
from handspan.core.camera import Camera
from handspan.depth import architecture as nets
from handspan.depth.detection import DepthDetection
from handspan.depth.icp import SurfaceFit
from handspan.depth.windows import Windows
from handspan.model.anatomy import DEFAULT_HAND_SIZE
from handspan.model.estimate import Estimate

# Log-odds of a side: those that rule out the other, and those that two hands in view are a left and a right.
SURE_HANDEDNESS, _PAIR = 2.5, 2.5
# Log-odds for each unit of the network's logits of the side and of accuracy, and of misfit. The first knows renders
# best, but the other two hold up better on real hands.
_SIDE_ODDS, _ACCURACY_ODDS, _MISFIT_ODDS = 0.2, 0.45, 10.0
# In hand sizes: the usual error of a window in training, and the distance within which two wrists are one.
_WINDOW_ERROR, _SAME_WRIST = 0.07, 0.35


class Placement(NamedTuple):
    """Where the pose network looks: a hand's centre, size and direction."""

    centre: Array
    size: float
    up: Array

    @classmethod
    def of(cls, hand: DepthDetection) -> "Placement":
        return cls(hand.centre, hand.size, hand.joints[9] - hand.joints[0])

    def window(self, left: bool) -> Windows:
        return Windows.facing(self.centre[None], nets.POSE.half_side * self.size, self.up + 1e-6, left)


class Reading:
    """The network's outputs in a `window`. Most readings are dropped on their logits, so the rest is done on demand."""

    def __init__(self, outputs: Array, window: Windows, left: bool, frame: Array, camera: Camera) -> None:
        self._outputs, self._window, self._left, self._frame, self._camera = outputs, window, left, frame, camera
        self.is_hand, self.is_side, self.is_accurate = outputs[[nets.IS_HAND, nets.IS_RIGHT, nets.IS_ACCURATE]].tolist()

    @cached_property
    def hand(self) -> DepthDetection:
        outputs, window = self._outputs[None], self._window
        joints = window.to_camera(outputs[:, nets.JOINTS].reshape(1, 21, 3))
        size = float(window.half_side[0]) / nets.POSE.half_side * math.exp(outputs[0, nets.LOG_SIZE])
        size = min(max(size, 0.5 * DEFAULT_HAND_SIZE), 1.7 * DEFAULT_HAND_SIZE)
        axes, angles = outputs[:, nets.AXES], outputs[:, nets.ANGLES]
        estimate = Estimate.from_outputs(joints / size, axes, angles, window.axes, np.array([self._left]))
        return DepthDetection(estimate[0], size, self._left, 0)

    @cached_property
    def fit(self) -> SurfaceFit:
        return SurfaceFit(self.hand, self._frame, self._camera)

    @property
    def well_placed(self) -> bool:
        """Whether the hand is so nearly central, upright and to scale that a second pass would add nothing."""
        joints = self._outputs[nets.JOINTS].reshape(21, 3)
        lean = unit(joints[9] - joints[0])[0]
        errors = *nets.POSE.half_side * joints.mean(axis=0), self._outputs[nets.LOG_SIZE], 0.4 * lean
        return bool(joints[9, 1] < joints[0, 1] and lengths(np.array(errors)) < _WINDOW_ERROR)


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """One hand's readings, by whether each is of a left hand, and the log-odds of a right one."""

    readings: dict[bool, Reading]
    handedness: float

    @classmethod
    def weighed(cls, readings: dict[bool, Reading], prior: float) -> "Hypotheses":
        """Where the network leaves the side in doubt, the fit to the point cloud decides."""
        if len(readings) == 1:
            return cls(readings, prior)
        right, left = readings[False], readings[True]
        odds = prior + _SIDE_ODDS * (right.is_side - left.is_side)
        odds += _ACCURACY_ODDS * (right.is_accurate - left.is_accurate)
        if abs(odds) < SURE_HANDEDNESS:
            odds += _MISFIT_ODDS * (left.fit.misfit - right.fit.misfit)
        return cls(readings, odds)

    @property
    def best(self) -> Reading:
        return self.readings[self.handedness < 0]

    def detection(self) -> DepthDetection:
        """The best reading, refined. It is accurate only if it is a hand, of this side, and well read."""
        # A logistic regression, on rendered hands.
        well_read = self.best.is_accurate - 2.4 * self.best.fit.misfit - 1
        score = math.prod(0.5 + 0.5 * math.tanh(x / 2) for x in (self.best.is_hand, abs(self.handedness), well_read))
        return replace(self.best.fit.refined(), score=score, handedness=self.handedness)


def without_forearms(hands: list[Hypotheses]) -> list[Hypotheses]:
    """A forearm that widens to the frame's edge can pass for a hand, pointing back from a likelier one's wrist."""

    def is_forearm(one: Reading, other: Reading) -> bool:
        wrist, other_wrist = one.hand.joints[0], other.hand.joints[0]
        opposed = float(unit(one.hand.centre - wrist) @ unit(other.hand.centre - other_wrist)) < -0.5
        return one.is_hand < other.is_hand and opposed and math.dist(wrist, other_wrist) < _SAME_WRIST * other.hand.size

    return [one for one in hands if not any(is_forearm(one.best, other.best) for other in hands if other is not one)]


def as_a_pair(hands: list[Hypotheses]) -> list[Hypotheses]:
    """Two hands are most often one person's, so the side of the surer one counts against the other's being the same."""
    if len(hands) != 2:
        return hands
    doubtful, surer = sorted(hands, key=lambda each: abs(each.handedness))
    if len(doubtful.readings) == 2:
        doubtful = replace(doubtful, handedness=doubtful.handedness - _PAIR * math.tanh(surer.handedness / 2))
    return [surer, doubtful]
