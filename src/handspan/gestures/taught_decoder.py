"""From one hand's landmarks, step by step, to taught gestures, alone or beside the built-in ones."""

import math
from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from handspan.core.arrays import Array
from handspan.gestures.decoder import Decision, OneAtATime, Streak
from handspan.gestures.taught import Taught
from handspan.gestures.trunk import Trunk

if TYPE_CHECKING:
    from handspan.gestures.event_decoders import EventDecoder

# Log-odds at which a taught gesture begins and is over, and seconds for which each must hold.
_BEGINS, _OVER = -0.7, -1.7
_MOVING_HOLD, _STATIC_HOLD, _OVER_HOLD = 0.19, 0.39, 0.25
_USUAL_SECONDS = 1.0
# How long a built-in gesture waits, if it may be the start of a taught one.
_WAIT_SECONDS = 0.75


class TaughtDecoder(OneAtATime):
    def __init__(self, taught: Taught, shift: float, arriving: bool) -> None:
        """`shift` is added to each gesture's log-odds."""
        self._bias = taught.weights[-1] + shift
        self._taught, self._trunk = taught, Trunk(taught.embedding.layers, 1, arriving)
        self._likely, self._doubt = Streak(), Streak()

    def step(self, pose: Array, time: float) -> list[Decision]:
        if not (lessons := self._taught.lessons):
            return []
        odds = self._trunk.step(pose[None])[0, 0] @ self._taught.weights[:-1] + self._bias
        if np.isnan(pose[0, 0]):
            odds[[lesson.static for lesson in lessons]] = -np.inf
        best, current = lessons[int(odds.argmax())], self.open.gesture if self.open else None
        held = self._likely.update(best.name if odds.max() > _BEGINS and best.name != current else None)
        if held >= (_STATIC_HOLD if best.static else _MOVING_HOLD):
            start = time - (held if best.static else _USUAL_SECONDS)
            return self.begin(Decision("begin", best.name, start, 1 / (1 + math.exp(_BEGINS - odds.max()))))
        doubted = current and odds[self._taught.names.index(current)] < _OVER
        return self.close() if self._doubt.update(current if doubted else None) >= _OVER_HOLD else []


class TaughtOverBuiltIn:
    """A taught gesture overrules the built-in ones while it lasts, and replaces one of the same name."""

    def __init__(self, built_in: "EventDecoder", taught: Taught, shift: float, arriving: bool) -> None:
        self._built_in, self._taught = built_in, TaughtDecoder(taught, shift, arriving)
        self._replaced = set(taught.names)
        self._rivals = {rival for lesson in taught.lessons for rival in lesson.rivals}
        self._waiting: deque[tuple[float, Decision]] = deque()
        self._reported = OneAtATime()

    @property
    def open(self) -> Decision | None:
        return self._reported.open

    def step(self, pose: Array, time: float) -> list[Decision]:
        for decision in self._built_in.step(pose, time):
            if decision.gesture not in self._replaced:
                waits = decision.phase == "begin" and decision.gesture in self._rivals
                self._waiting.append((time + _WAIT_SECONDS * waits, decision))
        decisions = [each for decision in self._taught.step(pose, time) for each in self._passed_on(decision)]
        if self._taught.open:
            self._waiting.clear()
            self._built_in.close()
        return decisions + self._due(time)

    def close(self) -> list[Decision]:
        return self._due(math.inf) + self._reported.close()

    def _due(self, time: float) -> list[Decision]:
        decisions = []
        while self._waiting and self._waiting[0][0] <= time:
            decisions += self._passed_on(self._waiting.popleft()[1])
        return decisions

    def _passed_on(self, decision: Decision) -> list[Decision]:
        return self._reported.begin(decision) if decision.phase == "begin" else self._reported.close()
