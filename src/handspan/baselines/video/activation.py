"""Filtering and single activation (Köpüklü and others, 2019), at the IPN Hand paper's settings."""

import math
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from handspan.core.arrays import Array
from handspan.gestures.decoder import Decision, OneAtATime

_DETECTOR_QUEUE, _CLASSIFIER_QUEUE, _NEGATIVES = 4, 16, 2
_EARLY_MARGIN, _LATE_THRESHOLD = 0.15, 0.15
_STEEPNESS, _MIDPOINT = 0.2, 9


class Activation(OneAtATime):
    """Without `repeats` it is the official rule, by which no class ever fires twice in a row.

    With them, a class may fire again once the detector has switched off.
    """

    def __init__(self, classes: Sequence[str], repeats: bool = True) -> None:
        self._classes, self._repeats, self._nothing = classes, repeats, np.zeros(len(classes))
        self._detections = deque([0.0] * _DETECTOR_QUEUE, _DETECTOR_QUEUE)
        self._outputs = deque[Array]([self._nothing] * _CLASSIFIER_QUEUE, _CLASSIFIER_QUEUE)
        self._filtered = self._scores = self._nothing
        self._negatives, self._active_steps, self._start = _NEGATIVES, 0, 0.0
        self._last: str | None = None

    def step(self, gesture: float, classify: Callable[[], Array], time: float) -> list[Decision]:
        """`gesture` is the detector's probability. `classify` is called only while the detector says so."""
        self._detections.append(2 * gesture - 1)
        if sum(self._detections) > 0:
            self._outputs.append(classify())
            self._filtered, self._negatives = np.mean(self._outputs, axis=0), 0
        else:
            self._outputs.append(self._nothing)
            self._negatives += 1
        if self._negatives >= _NEGATIVES:
            return self.switch_off(time)
        self._start = self._start if self._active_steps else time
        self._active_steps += 1
        weight = 1 / (1 + math.exp(-_STEEPNESS * (self._active_steps - _MIDPOINT)))
        self._scores = self._scores + (weight * self._filtered - self._scores) / self._active_steps
        second, first = np.sort([0, *self._scores])[-2:]
        return self._fire(time) if first - second > _EARLY_MARGIN else []

    def switch_off(self, time: float) -> list[Decision]:
        decisions = self._fire(time) if self._scores.max() > _LATE_THRESHOLD else []
        self._scores, self._active_steps, self._last = self._nothing, 0, None if self._repeats else self._last
        return decisions + self.close()

    def _fire(self, time: float) -> list[Decision]:
        best = int(self._scores.argmax())
        decision = Decision("begin", self._classes[best], self._start, float(self._filtered[best]))
        again = decision.gesture == self._last
        self._last, self._scores, self._start = decision.gesture, self._nothing, time
        return [] if again else self.begin(decision)
