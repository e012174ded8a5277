"""All but the last layer of the gesture networks, in NumPy, one step at a time."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handspan.gestures.architecture import DILATIONS, NORM_EPSILON, TAPS, WIDTH
from handspan.gestures.features import describe, features

NO_HAND = np.full((21, 3), np.nan, np.float32)
_ARRIVAL_STEPS = 4
_MEAN = np.full((WIDTH, 1), 1 / WIDTH, np.float32)


class Trunk:
    """The memory of some streams of poses. `arriving` says that their hands were absent until now."""

    def __init__(self, layers: Mapping[str, NDArray[np.float32]], streams: int, arriving: bool) -> None:
        self._layers = {name: (layer[:, None, :-1], layer[:, -1:]) for name, layer in layers.items()}
        nothing: NDArray[Any] = np.zeros((len(layers["embed"]), streams, WIDTH), np.float32)
        self._pasts = [deque([nothing] * span, span) for span in ((TAPS - 1) * gap + 1 for gap in DILATIONS)]
        self._hidden = self._cell = nothing
        unseen = np.tile(NO_HAND, (streams, 1, 1))
        self._last_seen = describe(unseen)
        self._unseen_features = features(self._last_seen, self._last_seen)
        for _ in range(_ARRIVAL_STEPS if arriving else 0):
            self.step(unseen)

    def step(self, poses: NDArray[np.float32]) -> NDArray[np.float32]:
        """The state (members, streams, 2 WIDTH) after a pose (streams, 21, 3) for each, NaN where none was seen."""
        if np.isnan(poses[:, 0, 0]).all():
            return self._advance(self._unseen_features)
        now = describe(poses)
        state = self._advance(features(now, self._last_seen))
        self._last_seen = np.where(np.isnan(now[:, -1:]), self._last_seen, now)
        return state

    def _advance(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        signal = self.affine("narrow", np.maximum(self.affine("embed", inputs), 0))
        for block, (dilation, past) in enumerate(zip(DILATIONS, self._pasts, strict=True)):
            past.append(_normalised(signal))
            taps = np.concatenate([past[tap * dilation] for tap in range(TAPS)], axis=-1)
            signal += self.affine(f"mix{block}", np.maximum(self.affine(f"look{block}", taps), 0))
        signal = _normalised(signal)
        gates = self.affine("gates", np.concatenate([signal, self._hidden], axis=-1))
        # PyTorch's order: input, forget, candidate, output.
        opened = np.tanh(gates / 2) / 2 + 0.5
        candidate = np.tanh(gates[..., 2 * WIDTH : 3 * WIDTH])
        self._cell = opened[..., WIDTH : 2 * WIDTH] * self._cell + opened[..., :WIDTH] * candidate
        self._hidden = opened[..., 3 * WIDTH :] * np.tanh(self._cell)
        return np.concatenate([signal, self._hidden], axis=-1)

    def affine(self, name: str, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        weights, bias = self._layers[name]
        # Row by row: BLAS takes longer to rearrange a matrix for two rows than to use it twice.
        return (inputs[..., None, :] @ weights)[..., 0, :] + bias


def _normalised(signal: NDArray[np.float32]) -> NDArray[np.float32]:
    centred = signal - signal @ _MEAN
    normalised: NDArray[np.float32] = centred / np.sqrt(np.square(centred) @ _MEAN + NORM_EPSILON)
    return normalised
