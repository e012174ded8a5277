"""The One Euro filter (Casiez, Roussel and Vogel, 2012): steady when still, quick when moving."""

import math

import numpy as np

from handspan.core.rotations import Array, lengths

_VELOCITY_CUTOFF_HZ = 3.0
_RESTART_SECONDS = 0.3


class Smoother:
    """Filters points (N, D). Speed counts in hand sizes, so near and far hands feel alike.

    The cutoff is `still_hertz` at rest, and rises by `hertz_per_speed` for each hand size a second.
    """

    def __init__(self, still_hertz: float = 1.0, hertz_per_speed: float = 8.0) -> None:
        self._still_hertz, self._hertz_per_speed = still_hertz, hertz_per_speed
        self.time = -math.inf
        self.points = self.velocity = self._raw = np.zeros((0, 2), np.float32)

    def update(self, points: Array, time: float, hand_size: float) -> Array:
        elapsed = time - self.time
        if elapsed > _RESTART_SECONDS:
            self.points, self.velocity = points.copy(), np.zeros_like(points)
        elif elapsed > 0:
            turn = 2 * math.pi * elapsed
            velocity = (points - self._raw) / elapsed
            self.velocity = velocity + (self.velocity - velocity) / (1 + turn * _VELOCITY_CUTOFF_HZ)
            speed = lengths(self.velocity)[:, None] / hand_size
            cutoff = self._still_hertz + self._hertz_per_speed * speed
            self.points = points + (self.points - points) / (1 + turn * cutoff)
        self.time, self._raw = time, points.copy()
        return self.points
