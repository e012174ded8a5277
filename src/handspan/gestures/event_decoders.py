"""From one hand's poses, step by step, to its gestures: the built-in ones, the taught ones, or both."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from handspan.core.arrays import Array
from handspan.gestures.decoder import Decision, Decoder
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


def event_decoders(model: GestureModel | None, taught: Taught | None) -> Callable[[bool], EventDecoder]:
    """What makes a hand's decoder, given whether the hand has just arrived."""
    if model and taught and taught.lessons:
        return lambda arriving: TaughtOverBuiltIn(_BuiltIn(model, arriving), taught, arriving)
    if model:
        return partial(_BuiltIn, model)
    assert taught
    return partial(TaughtDecoder, taught)


class _BuiltIn(Decoder):
    def __init__(self, model: GestureModel, arriving: bool) -> None:
        super().__init__()
        self._network = Network(model, arriving)

    def step(self, pose: Array, time: float) -> list[Decision]:
        return self.decide(self._network.step(pose), time, present=not np.isnan(pose[0, 0]))
