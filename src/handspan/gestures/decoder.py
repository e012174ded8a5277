"""From the network's probabilities about one hand, step by step, to gestures that begin and end once."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError
from handspan.core.event import Phase
from handspan.core.vocabulary import DEFAULT_SENSITIVITY
from handspan.gestures.features import STEPS_PER_SECOND
from handspan.gestures.probabilities import AGE_BIN_SECONDS, AGE_BINS, Heads

# The log-odds that lie between sensitivities 0 and 1.
_SENSITIVITY_RANGE = 6
_AGES = (np.arange(AGE_BINS) + 0.5) * AGE_BIN_SECONDS

# Probabilities and seconds that trade early events against wrong ones, chosen on held-out subjects.
_NEEDED_UNDER_WAY, _NEEDED_FINISHED, _ACTION_HOLD = 0.91, 0.18, 0.25
_RIVAL_WEIGHT, _NEEDED_NEW, _ACTION_OVER = 0.4, 0.8, 0.4
_HELD_FLOOR, _HELD_OVER, _HELD_OVER_HOLD = 0.6, 0.2, 0.45
# Log-odds above the floor's, times seconds: for a held gesture to begin, and to replace another. One step counts for
# no more than these probabilities do.
_HELD_EVIDENCE, _SWITCH_EVIDENCE, _LEAST_SURE, _SUREST = 0.8, 2.2, 0.02, 0.995


@dataclass(frozen=True, slots=True)
class Decision:
    """A gesture's beginning or end, before it is tied to a hand and a frame."""

    phase: Phase
    gesture: str
    start: float
    score: float


class Streak:
    """How long one candidate has held without a break."""

    def __init__(self) -> None:
        self._candidate: str | None = None
        self._steps = 0

    def update(self, candidate: str | None) -> float:
        self._steps = self._steps + 1 if candidate == self._candidate else 1
        self._candidate = candidate
        return self._steps / STEPS_PER_SECOND if candidate else 0.0


class OneAtATime:
    """At most one gesture is open at a time, and every begin gets its end."""

    open: Decision | None = None

    def begin(self, decision: Decision) -> list[Decision]:
        ended, self.open = self.close(), decision
        return [*ended, decision]

    def close(self) -> list[Decision]:
        """End the open gesture, if there is one."""
        ended, self.open = self.open, None
        return [replace(ended, phase="end")] if ended else []


def prior_shift(sensitivity: float) -> float:
    """What a sensitivity from 0 to 1 adds to the log-odds of every gesture against none."""
    if not 0 <= sensitivity <= 1:
        raise HandspanError(f"sensitivity: must be from 0 to 1, not {sensitivity}")
    return _SENSITIVITY_RANGE * (sensitivity - DEFAULT_SENSITIVITY)


def _above_floor(probability: float) -> float:
    clipped = min(max(probability, _LEAST_SURE), _SUREST)
    return math.log(clipped / (1 - clipped) * (1 - _HELD_FLOOR) / _HELD_FLOOR)


class Decoder(OneAtATime):
    """One hand's state. `shift` is added to the log-odds of every gesture against none."""

    def __init__(self, heads: Heads, shift: float = 0) -> None:
        self._heads, self._shift = heads, shift
        self._last_action = -math.inf
        self._not_holding_at = math.inf
        self._action, self._doubt = Streak(), Streak()
        self._evidence = dict.fromkeys(heads.held, 0.0)

    def decide(self, probabilities: NDArray[np.float32], time: float, present: bool) -> list[Decision]:
        """What one more step decides; `present` says whether the hand was seen in it."""
        if self._shift:
            probabilities = self._shifted(probabilities)
        action = self._new_action(probabilities, time) if self._heads.actions else None
        held = self._new_held(probabilities, time, present) if self._heads.held else None
        over = self._is_over(probabilities)
        acting = self.open is not None and self.open.gesture in self._heads.actions and not over
        begun = action or (None if acting else held)
        return self.begin(begun) if begun else self.close() if over else []

    def _shifted(self, probabilities: NDArray[np.float32]) -> NDArray[np.float32]:
        shifted = probabilities.copy()
        for head in (self._heads.holding, self._heads.acting):
            shifted[head.start] *= math.exp(-self._shift)
            shifted[head] /= shifted[head].sum()
        return shifted

    def _new_action(self, probabilities: NDArray[np.float32], time: float) -> Decision | None:
        heads = self._heads
        evidence = probabilities[heads.under_way] + probabilities[heads.finished]
        best = heads.actions[int(evidence.argmax())]
        rival, score = sorted([0.0, *evidence.tolist()])[-2:]
        # Once the movement is over no more evidence will come, so less of it has to do.
        finished = float(probabilities[heads.finished].sum())
        needed = _NEEDED_UNDER_WAY + finished * (_NEEDED_FINISHED - _NEEDED_UNDER_WAY)
        ages = probabilities[heads.age]
        is_new = ages[time - self._last_action > _AGES].sum() >= _NEEDED_NEW
        sure = is_new and score - _RIVAL_WEIGHT * rival >= needed
        if self._action.update(best if sure else None) < _ACTION_HOLD:
            return None
        self._last_action = time
        self._action.update(None)
        self._evidence = dict.fromkeys(heads.held, 0.0)
        return Decision("begin", best, time - float(ages @ _AGES), score)

    def _new_held(self, probabilities: NDArray[np.float32], time: float, present: bool) -> Decision | None:
        """A cumulative sum (CUSUM) of log-odds, so that a clear shape fires soon and a likely one after a while."""
        held = self._heads.held
        none, *kinds = probabilities[self._heads.holding].tolist()
        if none > 0.5 or time < self._not_holding_at:
            self._not_holding_at = time
        current = self.open.gesture if self.open else None
        for gesture, probability in zip(held, kinds, strict=True):
            evidence = self._evidence[gesture] + _above_floor(probability * present) / STEPS_PER_SECOND
            self._evidence[gesture] = 0 if gesture == current else min(max(evidence, 0), _SWITCH_EVIDENCE)
        gesture = max(held, key=self._evidence.__getitem__)
        score, switching = kinds[held.index(gesture)], current in held
        needed = _SWITCH_EVIDENCE if switching else _HELD_EVIDENCE
        if score * present <= _HELD_FLOOR or self._evidence[gesture] < needed:
            return None
        start = time - needed / _above_floor(1) if switching else self._not_holding_at
        return Decision("begin", gesture, start, score)

    def _is_over(self, probabilities: NDArray[np.float32]) -> bool:
        heads, gesture = self._heads, self.open.gesture if self.open else None
        doubted = gesture in heads.held and 1 - probabilities[heads.holding][0] < _HELD_OVER
        if self._doubt.update(gesture if doubted else None) >= _HELD_OVER_HOLD:
            return True
        return gesture in heads.actions and bool(probabilities[heads.under_way].sum() < _ACTION_OVER)
