"""Running a gesture model in NumPy, one step at a time."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handspan.core.vocabulary import ACTIONS, IN_A_MIRROR
from handspan.gestures.architecture import DILATIONS, NORM_EPSILON, TAPS, WIDTH
from handspan.gestures.beliefs import BELIEF_SIZE, FINISHED, HEADS, UNDER_WAY
from handspan.gestures.features import describe, features
from handspan.gestures.model import GestureModel

NO_HAND = np.full((21, 3), np.nan, np.float32)
_ARRIVAL_STEPS = 4
_VIEWS = np.array([[[1, 1, 1]], [[-1, 1, 1]]], np.float32)
_UNMIRRORED = np.arange(BELIEF_SIZE)
for _group in (UNDER_WAY, FINISHED):
    _UNMIRRORED[_group] = [_group.start + ACTIONS.index(IN_A_MIRROR.get(action, action)) for action in ACTIONS]
_HEAD_STARTS = [head.start for head in HEADS]
_HEAD_OF = np.repeat(np.arange(len(HEADS)), [head.stop - head.start for head in HEADS])
_MEAN = np.full((WIDTH, 1), 1 / WIDTH, np.float32)


class Network:
    """One hand's memory. Every member sees the hand and its mirror image, so left and right get the same answer."""

    def __init__(self, model: GestureModel, arriving: bool = False) -> None:
        """`arriving` says that the hand was absent until now, and so is not in the middle of a gesture."""
        self._layers = {name: (layer[:, None, :-1], layer[:, -1:]) for name, layer in model.layers.items()}
        nothing: NDArray[Any] = np.zeros((model.members, len(_VIEWS), WIDTH), np.float32)
        self._pasts = [deque([nothing] * span, span) for span in ((TAPS - 1) * gap + 1 for gap in DILATIONS)]
        self._hidden = self._cell = nothing
        self._last_seen = self._unseen = describe(NO_HAND * _VIEWS)
        for _ in range(_ARRIVAL_STEPS if arriving else 0):
            self.step(NO_HAND)

    def step(self, pose: NDArray[np.float32]) -> NDArray[np.float32]:
        """The beliefs after one more pose (21, 3), which is NaN if the hand was not seen."""
        seen = not np.isnan(pose[0, 0])
        now = describe(pose * _VIEWS) if seen else self._unseen
        logits = self._logits(features(now, self._last_seen))
        if seen:
            self._last_seen = now
        odds = np.exp(logits - np.maximum.reduceat(logits, _HEAD_STARTS, axis=-1)[..., _HEAD_OF])
        direct, mirrored = (odds / np.add.reduceat(odds, _HEAD_STARTS, axis=-1)[..., _HEAD_OF]).sum(axis=0)
        beliefs: NDArray[np.float32] = (direct + mirrored[_UNMIRRORED]) / (2 * len(odds))
        return beliefs

    def _logits(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        signal = self._affine("narrow", np.maximum(self._affine("embed", inputs), 0))
        for block, (dilation, past) in enumerate(zip(DILATIONS, self._pasts, strict=True)):
            past.append(_normalised(signal))
            taps = np.concatenate([past[tap * dilation] for tap in range(TAPS)], axis=-1)
            signal += self._affine(f"mix{block}", np.maximum(self._affine(f"look{block}", taps), 0))
        signal = _normalised(signal)
        gates = self._affine("gates", np.concatenate([signal, self._hidden], axis=-1))
        # PyTorch's order: input, forget, candidate, output.
        opened = np.tanh(gates / 2) / 2 + 0.5
        candidate = np.tanh(gates[..., 2 * WIDTH : 3 * WIDTH])
        self._cell = opened[..., WIDTH : 2 * WIDTH] * self._cell + opened[..., :WIDTH] * candidate
        self._hidden = opened[..., 3 * WIDTH :] * np.tanh(self._cell)
        return self._affine("heads", np.concatenate([signal, self._hidden], axis=-1))

    def _affine(self, name: str, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        weights, bias = self._layers[name]
        # Row by row: BLAS takes longer to rearrange a matrix for two rows than to use it twice.
        return (inputs[..., None, :] @ weights)[..., 0, :] + bias


def _normalised(signal: NDArray[np.float32]) -> NDArray[np.float32]:
    centred = signal - signal @ _MEAN
    normalised: NDArray[np.float32] = centred / np.sqrt(np.square(centred) @ _MEAN + NORM_EPSILON)
    return normalised
