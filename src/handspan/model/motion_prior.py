"""The last pose as a prior: a hand rotates and changes its distance only so fast."""

import math

import numpy as np

from handspan.core.rotations import from_vector, to_vector
from handspan.model.estimate import Estimate

# The most that is believed in a second, of an unsure measurement and of a sure one: radians, and hand sizes.
_ROTATION_SPEEDS, _DEPTH_SPEEDS = (12.0, 30.0), (5.0, 14.0)
_PERSISTENT_SECONDS, _RESTART_SECONDS = 0.1, 0.4


class _Gate:
    """Passes a change that is possible. One that is not is an outlier at first, and is approached if it persists."""

    def __init__(self, speeds: tuple[float, float]) -> None:
        self._speeds, self._excess_seconds = speeds, 0.0

    def gain(self, change: float, elapsed: float, confidence: float) -> float:
        possible = elapsed * (self._speeds[0] + confidence * (self._speeds[1] - self._speeds[0]))
        self._excess_seconds = self._excess_seconds + elapsed if change > possible else 0
        if not self._excess_seconds:
            return 1
        return possible / change * max(possible / change, min(1, self._excess_seconds / _PERSISTENT_SECONDS))


class MotionPrior:
    """For one hand's estimates. It adds no lag to those that are plausible, since they pass unchanged."""

    def __init__(self) -> None:
        self._last: Estimate | None = None
        self._time = -math.inf
        self._rotation, self._depth = _Gate(_ROTATION_SPEEDS), _Gate(_DEPTH_SPEEDS)

    def update(self, estimate: Estimate, time: float, confidence: float) -> Estimate:
        """`confidence` is from 0 to 1."""
        last, elapsed, self._time = self._last, time - self._time, time
        if last is not None and 0 < elapsed < _RESTART_SECONDS:
            cosine = (float(np.vdot(last.rotation, estimate.rotation)) - 1) / 2
            pose_gain = self._rotation.gain(math.acos(min(max(cosine, -1), 1)), elapsed, confidence)
            before, now = last.joints[:, 2].mean(), estimate.joints[:, 2].mean()
            depth_gain = self._depth.gain(abs(now - before), elapsed, confidence)
            if min(pose_gain, depth_gain) < 1:
                estimate = _between(last, estimate, pose_gain, (before + depth_gain * (now - before)) / now)
        self._last = estimate
        return estimate


def _between(last: Estimate, new: Estimate, gain: float, distance_ratio: float) -> Estimate:
    """The pose `gain` of the way from `last` to `new`, on the latter's line of sight."""
    rotation = last.rotation @ from_vector(gain * to_vector(last.rotation.T @ new.rotation))
    before, now = ((each.joints - each.joints.mean(axis=0)) @ each.rotation for each in (last, new))
    joints = (before + gain * (now - before)) @ rotation.T + distance_ratio * new.joints.mean(axis=0)
    return Estimate(joints, rotation, last.angles + gain * (new.angles - last.angles))
