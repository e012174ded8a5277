"""From the network's beliefs about one hand, step by step, to gestures that begin and end once."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from handspan.core.event import Phase
from handspan.core.vocabulary import ACTIONS, POINTING
from handspan.gestures.beliefs import AGE_BIN_SECONDS, AGE_BINS, AGE_HEAD, FINISHED, POINTING_HEAD, UNDER_WAY
from handspan.gestures.features import STEPS_PER_SECOND

_AGES = (np.arange(AGE_BINS) + 0.5) * AGE_BIN_SECONDS


@dataclass(frozen=True)
class Thresholds:
    """Probabilities and seconds that trade early events against wrong ones."""

    action_under_way: float = 1.0
    action_finished: float = 0.3
    action_hold: float = 0.1
    action_is_new: float = 0.7
    pointing: float = 0.7
    pointing_hold: float = 0.3
    pointing_switch_hold: float = 1.5
    pointing_over: float = 0.1
    pointing_over_hold: float = 0.7


@dataclass(frozen=True, slots=True)
class Decision:
    """A gesture's beginning or end, before it is tied to a hand and a frame."""

    phase: Phase
    gesture: str
    start: float
    score: float


class _Streak:
    """How long one candidate has held without a break."""

    def __init__(self) -> None:
        self._candidate: str | None = None
        self._steps = 0

    def update(self, candidate: str | None) -> float:
        self._steps = self._steps + 1 if candidate == self._candidate else 1
        self._candidate = candidate
        return self._steps / STEPS_PER_SECOND if candidate else 0.0


class Decoder:
    """One hand's state. At most one gesture is open at a time, and every begin gets its end."""

    def __init__(self, thresholds: Thresholds) -> None:
        self._limits = thresholds
        self.open: Decision | None = None
        self._last_action = -math.inf
        self._not_pointing_at = math.inf
        self._action, self._pointing, self._doubt = _Streak(), _Streak(), _Streak()

    def step(self, beliefs: NDArray[np.float32], time: float, present: bool) -> list[Decision]:
        """What one more step decides; `present` says whether the hand was seen in it."""
        action, pointing = self._new_action(beliefs, time), self._new_pointing(beliefs, time, present)
        over = self._is_over(beliefs)
        acting = self.open is not None and self.open.gesture in ACTIONS and not over
        begun = action or (None if acting else pointing)
        decisions = self.close() if over or begun else []
        if begun:
            self.open = begun
            decisions.append(begun)
        return decisions

    def close(self) -> list[Decision]:
        """End the open gesture, if there is one."""
        ended, self.open = self.open, None
        return [replace(ended, phase="end")] if ended else []

    def _new_action(self, beliefs: NDArray[np.float32], time: float) -> Decision | None:
        limits = self._limits
        evidence = beliefs[UNDER_WAY] + beliefs[FINISHED]
        best = int(evidence.argmax())
        score = float(evidence[best])
        # Once the movement is over no more evidence will come, so less of it has to do.
        finished = float(beliefs[FINISHED].sum())
        needed = limits.action_under_way + finished * (limits.action_finished - limits.action_under_way)
        ages = beliefs[AGE_HEAD]
        sure = score >= needed and ages[time - self._last_action > _AGES].sum() >= limits.action_is_new
        if self._action.update(ACTIONS[best] if sure else None) < limits.action_hold:
            return None
        self._last_action = time
        self._action.update(None)
        return Decision("begin", ACTIONS[best], time - float(ages @ _AGES), score)

    def _new_pointing(self, beliefs: NDArray[np.float32], time: float, present: bool) -> Decision | None:
        limits = self._limits
        none, *kinds = beliefs[POINTING_HEAD].tolist()
        if none > 0.5 or time < self._not_pointing_at:
            self._not_pointing_at = time
        score = max(kinds)
        gesture = POINTING[kinds.index(score)]
        current = self.open.gesture if self.open else None
        held = self._pointing.update(gesture if present and score >= limits.pointing else None)
        if gesture == current or held < (limits.pointing_switch_hold if current in POINTING else limits.pointing_hold):
            return None
        return Decision("begin", gesture, time - held if current in POINTING else self._not_pointing_at, score)

    def _is_over(self, beliefs: NDArray[np.float32]) -> bool:
        gesture = self.open.gesture if self.open else None
        doubted = gesture in POINTING and 1 - beliefs[POINTING_HEAD][0] < self._limits.pointing_over
        if self._doubt.update(gesture if doubted else None) >= self._limits.pointing_over_hold:
            return True
        return gesture in ACTIONS and bool(beliefs[UNDER_WAY].sum() < 0.4)
