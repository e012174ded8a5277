"""The One Euro filter (Casiez, Roussel and Vogel, 2012): steady when still, quick when moving."""

import math

import numpy as np
from numpy.typing import NDArray

_STILL_CUTOFF_HZ = 1.0
_CUTOFF_HZ_PER_HAND_A_SECOND = 8.0
_VELOCITY_CUTOFF_HZ = 3.0
_RESTART_SECONDS = 0.3


class Smoother:
    """Filters points (N, 2). Speed counts in hand sizes, so near and far hands feel alike."""

    def __init__(self) -> None:
        self.time = -math.inf
        self.points = self.velocity = self._raw = np.zeros((0, 2), np.float32)

    def update(self, points: NDArray[np.float32], time: float, hand_size: float) -> NDArray[np.float32]:
        elapsed = time - self.time
        if elapsed > _RESTART_SECONDS:
            self.points, self.velocity = points.copy(), np.zeros_like(points)
        elif elapsed > 0:
            phase = 2 * math.pi * elapsed
            velocity = (points - self._raw) / elapsed
            self.velocity = velocity + (self.velocity - velocity) / (1 + phase * _VELOCITY_CUTOFF_HZ)
            speed = np.hypot(self.velocity[:, :1], self.velocity[:, 1:]) / hand_size
            cutoff = _STILL_CUTOFF_HZ + _CUTOFF_HZ_PER_HAND_A_SECOND * speed
            self.points = points + (self.points - points) / (1 + phase * cutoff)
        self.time, self._raw = time, points.copy()
        return self.points
