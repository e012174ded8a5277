"""From one hand's poses, step by step, to its gestures: the built-in ones, the taught ones, or both."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from handspan.core.arrays import Array
from handspan.core.vocabulary import DEFAULT_SENSITIVITY
from handspan.gestures.decoder import Decision, Decoder, OneAtATime, prior_shift
from handspan.gestures.model import GestureModel
from handspan.gestures.network import Network
from handspan.gestures.taught import Taught
from handspan.gestures.taught_decoder import TaughtClassifier, TaughtDecoder, TaughtOverBuiltIn


class EventDecoder(Protocol):
    @property
    def open(self) -> Decision | None: ...

    def step(self, pose: Array, time: float) -> list[Decision]:
        """`pose` (21, 3) is NaN if the hand was not seen."""
        ...

    def close(self) -> list[Decision]: ...


def event_decoders(
    model: GestureModel | None, taught: Taught | None, sensitivity: float = DEFAULT_SENSITIVITY
) -> Callable[[bool], EventDecoder]:
    """What makes a hand's decoder, given whether the hand has just arrived. `sensitivity` runs from 0 to 1."""
    shift = prior_shift(sensitivity)
    if not (taught and taught.lessons):
        return partial(_BuiltIn, model, shift) if model else lambda arriving: _Silent()
    classifier = TaughtClassifier(taught, shift)
    if model:
        return lambda arriving: TaughtOverBuiltIn(_BuiltIn(model, shift, arriving), classifier, arriving)
    return partial(TaughtDecoder, classifier)


class _Silent(OneAtATime):
    def step(self, pose: Array, time: float) -> list[Decision]:
        return []


class _BuiltIn(Decoder):
    def __init__(self, model: GestureModel, shift: float, arriving: bool) -> None:
        super().__init__(model.heads, shift)
        self._network = Network(model, arriving)

    def step(self, pose: Array, time: float) -> list[Decision]:
        return self.decide(self._network.step(pose), time, present=not np.isnan(pose[0, 0]))
