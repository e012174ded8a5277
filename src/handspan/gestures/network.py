"""Running a gesture model in NumPy, one step at a time."""

import numpy as np
from numpy.typing import NDArray

from handspan.core.vocabulary import ACTIONS, IN_A_MIRROR
from handspan.gestures.model import GestureModel
from handspan.gestures.probabilities import IPN_HEADS
from handspan.gestures.trunk import Trunk

_VIEWS = np.array([[[1, 1, 1]], [[-1, 1, 1]]], np.float32)
_UNMIRRORED = np.arange(IPN_HEADS.size)
for _group in (IPN_HEADS.under_way, IPN_HEADS.finished):
    _UNMIRRORED[_group] = [_group.start + ACTIONS.index(IN_A_MIRROR.get(action, action)) for action in ACTIONS]


class Network:
    """One hand's memory. With IPN Hand's classes it averages over the hand and its mirror image."""

    def __init__(self, model: GestureModel, arriving: bool = False) -> None:
        """`arriving` says that the hand was absent until now, and so is not in the middle of a gesture."""
        self._views = _VIEWS[: 1 + model.heads.mirrors]
        self._trunk = Trunk(model.layers, len(self._views), arriving)
        heads = model.heads.distributions
        self._starts = [head.start for head in heads]
        self._head_of = np.repeat(np.arange(len(heads)), [head.stop - head.start for head in heads])

    def step(self, pose: NDArray[np.float32]) -> NDArray[np.float32]:
        """The probabilities after one more pose (21, 3), which is NaN if the hand was not seen."""
        logits = self._trunk.affine("heads", self._trunk.step(pose * self._views))
        odds = np.exp(logits - np.maximum.reduceat(logits, self._starts, axis=-1)[..., self._head_of])
        views = (odds / np.add.reduceat(odds, self._starts, axis=-1)[..., self._head_of]).sum(axis=0) / len(odds)
        probabilities: NDArray[np.float32] = (views[0] + views[1, _UNMIRRORED]) / 2 if len(views) > 1 else views[0]
        return probabilities
