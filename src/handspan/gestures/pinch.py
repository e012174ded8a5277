"""The pinch as an event: from the contact of thumb and index finger to their release."""

import math
from collections import deque

import numpy as np

from handspan.core.arrays import Array
from handspan.gestures.decoder import Decision
from handspan.gestures.observation import Observation

# Values of `pinch`. The distance between them stops chatter.
_CONTACT, _RELEASE, _SENSITIVITY_RANGE = 0.8, 0.55, 0.2
# Seconds for which each reason to let go must last: one bad frame does not drop what is being dragged.
_APART_SECONDS, _FIST_SECONDS, _LOST_SECONDS = 0.03, 0.25, 0.2
# Seconds: from fingers apart to contact; that a hand which appears pinching must stay so; and of history.
_APPROACH_SECONDS, _ARRIVAL_SECONDS, _RECENT_SECONDS = 2.0, 0.3, 0.4
# Straightness a second, below which a finger is still; and palm lengths a second, for the hand.
_STILL_FINGER, _STILL_HAND = 0.6, 4
_SLOWING, _STRAIGHT, _HANGING = 0.7, 0.85, -0.5


class PinchDecoder:
    """One hand's state. Higher `sensitivity` accepts a wider gap."""

    def __init__(self, sensitivity: float) -> None:
        self.open: Decision | None = None
        self._ease = _SENSITIVITY_RANGE * (sensitivity - 0.5)
        self._recent: deque[Observation] = deque()
        self._touched = self._apart = self._fist = math.inf
        self._ready = self._appeared = -math.inf

    def update(self, now: Observation | None, time: float) -> None:
        """`now` is `None` if the frame at `time` did not show the hand."""
        if self._recent and now is None and time - self._recent[-1].time > _LOST_SECONDS:
            self.open, self._touched = None, math.inf
            self._recent.clear()
        if now is None:
            return
        pinch, release = now.static.pinch + self._ease, _RELEASE - self._ease
        if not self._recent:
            self._appeared = time
        if now.static.index_curled and now.straightness[0] < _STRAIGHT:
            self._ready = -math.inf
        elif now.static.closeness < release:
            self._ready = time
        if self.open:
            self._apart = min(self._apart, time) if now.static.closeness < release else math.inf
            self._fist = min(self._fist, time) if pinch < _RELEASE else math.inf
            was_parting = self._recent[-1].static.closeness + self._ease < _CONTACT
            if time - self._apart >= (0 if was_parting else _APART_SECONDS) or time - self._fist >= _FIST_SECONDS:
                self.open, self._touched = None, math.inf
        elif pinch >= _CONTACT and now.upright > _HANGING:
            self._touched = min(self._touched, time)
            if self._is_meant(now):
                self.open = Decision("begin", "pinch", self._touched, now.static.pinch)
                self._apart = self._fist = math.inf
        else:
            self._touched = math.inf
        self._recent.append(now)
        while len(self._recent) > 2 and time - self._recent[0].time > _RECENT_SECONDS:
            self._recent.popleft()

    def _is_meant(self, now: Observation) -> bool:
        """The fingertips also meet in passing, as a fist closes or opens. Then the fingers do not stop."""
        earlier = [each for each in self._recent if now.time - each.time > 0.05]
        if not earlier or now.palms_from(before := earlier[-1]) > _STILL_HAND * (now.time - before.time):
            return False
        # A relaxed fist can look like a pinch now and then, but its fingers were not apart just before.
        if now.time - self._ready > _APPROACH_SECONDS:
            return self._touched - self._appeared < _ARRIVAL_SECONDS <= now.time - self._touched
        rates = _bending(before, now)
        if rates[0] < _STILL_FINGER:
            return True
        # Waiting for the index finger to stop costs a frame, which other signs can save.
        slowing = rates[0] < _SLOWING * max(_bending(each, before)[0] for each in earlier[-3:])
        return bool((rates[2:] < _STILL_FINGER).all() and (slowing or now.straightness[1] > _STRAIGHT))


def _bending(before: Observation, after: Observation) -> Array:
    """(4,): how fast each finger's straightness changes."""
    return np.abs(after.straightness - before.straightness) / max(after.time - before.time, 1e-3)
