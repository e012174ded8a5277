"""From one hand's poses, step by step, to its gestures: the built-in ones, the taught ones, or both."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from handspan.core.arrays import Array
from handspan.gestures.decoder import DEFAULT_SENSITIVITY, Decision, Decoder, prior_shift
from handspan.gestures.model import GestureModel
from handspan.gestures.network import Network
from handspan.gestures.taught import Taught
from handspan.gestures.taught_decoder import TaughtDecoder, TaughtOverBuiltIn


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
    if model and taught and taught.lessons:
        return lambda arriving: TaughtOverBuiltIn(_BuiltIn(model, shift, arriving), taught, shift, arriving)
    if model:
        return partial(_BuiltIn, model, shift)
    assert taught
    return partial(TaughtDecoder, taught, shift)


class _BuiltIn(Decoder):
    def __init__(self, model: GestureModel, shift: float, arriving: bool) -> None:
        super().__init__(model.heads, shift)
        self._network = Network(model, arriving)

    def step(self, pose: Array, time: float) -> list[Decision]:
        return self.decide(self._network.step(pose), time, present=not np.isnan(pose[0, 0]))
