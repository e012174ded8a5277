"""When the gesture networks take their steps."""

import math

from handspan.core.hand import MEMORY_SECONDS
from handspan.gestures.features import STEPS_PER_SECOND

# A frame this much before a step stands for it, so that a camera's jitter adds no frame of lag.
_EARLY_SECONDS = 0.01


class Steps:
    """Evenly spaced from `origin`, which is a stream's first frame or the first after a long gap."""

    def __init__(self) -> None:
        self.origin, self._taken = -math.inf, 0

    def is_due(self, time: float) -> bool:
        return time + _EARLY_SECONDS >= self.upcoming()

    def upcoming(self, later: int = 0) -> float:
        """The time of the next step, or of one `later` steps after it."""
        return self.origin + (self._taken + later) / STEPS_PER_SECOND

    def take(self, time: float) -> list[float]:
        """The times of the steps that a frame at `time` brings."""
        if time - self.upcoming() > MEMORY_SECONDS:
            self.origin, self._taken = time, 0
        times = []
        while self.is_due(time):
            times.append(self.upcoming())
            self._taken += 1
        return times
