"""Static poses as events: one begins when it is held still, and ends when the shape changes."""

import math
from collections.abc import Collection

from handspan.core.static_pose import RESTING
from handspan.gestures.decoder import Decision
from handspan.gestures.observation import Observation

_HOLD_SECONDS, _OVER_SECONDS = 0.4, 0.3
_MIN_PROBABILITY, _SENSITIVITY_RANGE = 0.7, 0.4
# In palm lengths. A hand on its way somewhere passes through many shapes.
_STILL = 0.25
# A palm that faces the floor this much is resting on a desk or hovering over it.
_LEVEL = 0.8


class PoseDecoder:
    """One hand's state. Higher `sensitivity` accepts a less certain pose, sooner.

    The `preludes` are poses from which other gestures start, so they must be held twice as long.
    """

    def __init__(self, sensitivity: float, preludes: Collection[str]) -> None:
        self._preludes = preludes
        self.open: Decision | None = None
        self.moved = 0.0
        """Palm lengths from where the open pose began."""
        self._hold = _HOLD_SECONDS * 2 ** (1 - 2 * sensitivity)
        self._needed = _MIN_PROBABILITY - _SENSITIVITY_RANGE * (sensitivity - 0.5)
        self._first: Observation | None = None
        self._began: Observation | None = None
        self._confirmed = self._paused_until = -math.inf

    def update(self, now: Observation | None, time: float) -> None:
        """`now` is `None` if the frame at `time` did not show the hand."""
        name, probability = now.static.best if now and time >= self._paused_until else (None, 0)
        if now and self.open and self._began and name == self.open.gesture:
            self._confirmed, self._first, self.moved = time, None, now.palms_from(self._began)
            return
        if time - self._confirmed > _OVER_SECONDS:
            self.open = None
        first = self._first
        if now is None or name is None or probability < self._needed or (name in RESTING and now.facing[1] > _LEVEL):
            self._first = None
        elif first is None or first.static.best[0] != name or now.palms_from(first) > _STILL:
            self._first = now
        elif time - first.time >= self._hold * (1 + (name in self._preludes)) - 1e-3:
            self.open = Decision("begin", name, first.time, probability)
            self._confirmed, self._began, self.moved = time, now, 0

    def pause(self, until: float) -> None:
        """End the pose, and look for none before `until` seconds."""
        self.open, self._paused_until = None, max(until, self._paused_until)
