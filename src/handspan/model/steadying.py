"""A filter for metric estimates, which holds still within their noise and follows at once beyond it."""

import math

import numpy as np

from handspan.core.rotations import Array, lengths

# Rates a second: at rest, and at a departure of `_TOLERANCE` hand sizes, from which it grows as the square.
_RESTING_RATE, _FOLLOWING_RATE, _TOLERANCE = 0.2, 30.0, 0.04
_RESTART_SECONDS = 0.3


class Steadier:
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
