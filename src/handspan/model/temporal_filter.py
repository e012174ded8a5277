"""A filter for metric estimates, which holds still within their noise and follows at once beyond it."""

import math

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.model.estimate import Estimate

# Rates a second: at rest, and at a departure of `_TOLERANCE` hand sizes, from which it grows as the square.
_RESTING_RATE, _FOLLOWING_RATE, _TOLERANCE = 0.2, 30.0, 0.04
_RESTART_SECONDS = 0.3
_RADIANS_A_HAND = 4


class TemporalFilter:
    """Unlike a One Euro filter it answers to how far it has fallen behind, so its error stays small at any speed."""

    def __init__(self) -> None:
        self._time = self._start = -math.inf
        self._points = np.zeros(0)

    def update(self, points: Array, time: float, hand_size: float) -> Array:
        """`points` (N, D), filtered."""
        elapsed, self._time = time - self._time, time
        if elapsed > _RESTART_SECONDS:
            self._start, self._points = time, points
        elif elapsed > 0:
            behind = (lengths(points - self._points)[:, None] / (_TOLERANCE * hand_size)) ** 2
            # The last term makes it a running mean while it is young.
            rate = _RESTING_RATE + _FOLLOWING_RATE * (behind + behind.mean()) / 2 + 1 / (time - self._start)
            self._points = points + (self._points - points) / (1 + elapsed * rate)
        return self._points


class EstimateFilter:
    """Distance is filtered apart from the rest. Unless it is `measured`, it comes from apparent size and is noisier."""

    def __init__(self, measured: bool = False) -> None:
        self._measured = measured
        self._joints, self._angles, self._distance = TemporalFilter(), TemporalFilter(), TemporalFilter()

    def update(self, estimate: Estimate, time: float, hand_size: float = 1) -> Estimate:
        joints, distance = estimate.joints, estimate.joints[:, 2].mean()
        seen = np.column_stack([joints[:, :2] / joints[:, 2:], joints[:, 2] / distance - 1])
        seen = self._joints.update(seen, time, hand_size / distance)
        depths = (1 + seen[:, 2:]) * np.exp(
            self._distance.update(np.log([[distance]]), time, hand_size / distance if self._measured else 1)
        )
        angles = self._angles.update(estimate.angles[:, None], time, _RADIANS_A_HAND)[:, 0]
        return Estimate(np.column_stack([seen[:, :2] * depths, depths]), estimate.rotation, angles)
