"""From one hand's landmarks, step by step, to taught gestures, alone or beside the built-in ones."""

import math
from collections import deque
from typing import TYPE_CHECKING
from weakref import WeakSet

import numpy as np

from handspan.core.arrays import Array
from handspan.gestures.decoder import Decision, OneAtATime, Streak
from handspan.gestures.taught import Taught
from handspan.gestures.templates import Matcher, Templates, spread
from handspan.gestures.trunk import Trunk

if TYPE_CHECKING:
    from handspan.gestures.event_decoders import EventDecoder

# Scores, in log-odds, at which a taught gesture begins and is over, and seconds for which each must hold.
_BEGINS, _OVER = -1.4, -3.9
_MOVING_HOLD, _STATIC_HOLD, _OVER_HOLD = 0.19, 0.45, 0.25
# What a template distance costs in log-odds, beyond this plus half of the examples' own spread.
_DISTANCE_WEIGHT, _FREE_DISTANCE = 6, 0.4
# Examples that were made one after another differ less than later attempts will: a movement's, and a pose's.
_LEAST_SPREADS = (0.5, 0.25)
# Two hands may be these seconds out of step, and the better one makes up this much for the other.
_PARTNER_SECONDS, _PARTNER_HELP = 0.35, 1.5
_USUAL_SECONDS = 1.0
# How long a built-in gesture waits, if it may be the start of a taught one.
_WAIT_SECONDS = 0.75


class TaughtClassifier:
    """What the decoders of one stream's hands share. `shift` is added to every score."""

    def __init__(self, taught: Taught, shift: float) -> None:
        self.taught, parts = taught, taught.parts
        climaxes = np.split(taught.climaxes, np.cumsum([len(part.recorded) for part in parts]))
        templates = [part.templates(own) for part, own in zip(parts, climaxes, strict=False)]
        self.templates = Templates(templates)
        self.static = np.array([part.lesson.static for part in parts])
        spreads = np.maximum(list(map(spread, templates)), np.take(_LEAST_SPREADS, self.static))
        self._bias = taught.weights[-1] + shift
        self._free = _FREE_DISTANCE + spreads / 2
        self.first_parts = np.array([parts.index(lesson.parts[0]) for lesson in taught.lessons])
        self.two_handed = np.array([len(lesson.parts) > 1 for lesson in taught.lessons])
        self.hands = WeakSet[TaughtDecoder]()
        """The decoders in use."""

    def scores(self, state: Array, distances: Array) -> Array:
        """Each part's, from the embedding's state and the distances to its templates."""
        excess = np.maximum(distances - self._free, 0)
        return state @ self.taught.weights[:-1] + self._bias - _DISTANCE_WEIGHT * excess


class TaughtDecoder(OneAtATime):
    """One hand's state. A two-handed gesture is reported by the hand that plays its first part."""

    def __init__(self, classifier: TaughtClassifier, arriving: bool) -> None:
        self._classifier, self._lessons = classifier, classifier.taught.lessons
        self._trunk, self._matcher = (
            Trunk(classifier.taught.embedding.layers, 1, arriving),
            Matcher(classifier.templates),
        )
        self._likely, self._doubt = Streak(), Streak()
        self._recent: deque[tuple[float, Array]] = deque()
        self._open_with_two = False
        classifier.hands.add(self)

    @property
    def busy(self) -> bool:
        """Whether this hand is making a taught gesture, alone or with another."""
        return bool(self.open or any(hand.open and hand._open_with_two for hand in self._classifier.hands))

    def step(self, pose: Array, time: float) -> list[Decision]:
        scores = self._scores(pose, time)
        index, current = int(scores.argmax()), self.open.gesture if self.open else None
        best, likely = self._lessons[index], scores[index] > _BEGINS and (self.open or not self.busy)
        held = self._likely.update(best.name if likely and best.name != current else None)
        if held >= (_STATIC_HOLD if best.static else _MOVING_HOLD):
            start, self._open_with_two = time - (held if best.static else _USUAL_SECONDS), len(best.parts) > 1
            ended, self.open = super().close(), Decision("begin", best.name, start, _logistic(scores[index] - _BEGINS))
            return [*ended, self.open]
        doubted = current and scores[self._classifier.taught.names.index(current)] < _OVER
        return super().close() if self._doubt.update(current if doubted else None) >= _OVER_HOLD else []

    def close(self) -> list[Decision]:
        """End the open gesture, and this hand's part in the others'."""
        self._classifier.hands.discard(self)
        return super().close()

    def _scores(self, pose: Array, time: float) -> Array:
        """Each gesture's."""
        classifier, two = self._classifier, self._classifier.two_handed
        parts = classifier.scores(self._trunk.step(pose[None])[0, 0], self._matcher.step(pose))
        if np.isnan(pose[0, 0]):
            parts[classifier.static] = -np.inf
        scores = parts[classifier.first_parts]
        if two.any():
            self._recent = deque((when, each) for when, each in self._recent if time - when <= _PARTNER_SECONDS)
            self._recent.append((time, parts))
            others = [
                each
                for hand in classifier.hands
                for when, each in hand._recent
                if hand is not self and abs(time - when) <= _PARTNER_SECONDS
            ]
            own = np.max([each for _, each in self._recent], axis=0)[classifier.first_parts[two]]
            partner = np.max([np.full_like(parts, -np.inf), *others], axis=0)[classifier.first_parts[two] + 1]
            scores[two] = np.minimum((own + partner) / 2, np.minimum(own, partner) + _PARTNER_HELP)
            # What one hand does in a two-handed gesture is not a gesture of its own.
            if scores[two].max() > _BEGINS:
                scores[~two] = -np.inf
        return scores


def _logistic(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


class TaughtOverBuiltIn:
    """A taught gesture overrules the built-in ones while it lasts, and replaces one of the same name."""

    def __init__(self, built_in: "EventDecoder", classifier: TaughtClassifier, arriving: bool) -> None:
        taught = classifier.taught
        self._built_in, self._taught = built_in, TaughtDecoder(classifier, arriving)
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
        if self._taught.busy:
            self._waiting.clear()
            self._built_in.close()
        return decisions + self._due(time)

    def close(self) -> list[Decision]:
        self._taught.close()
        return self._due(math.inf) + self._reported.close()

    def _due(self, time: float) -> list[Decision]:
        decisions = []
        while self._waiting and self._waiting[0][0] <= time:
            decisions += self._passed_on(self._waiting.popleft()[1])
        return decisions

    def _passed_on(self, decision: Decision) -> list[Decision]:
        return self._reported.begin(decision) if decision.phase == "begin" else self._reported.close()
