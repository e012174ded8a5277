"""Running a gesture model in NumPy, one step at a time."""

import numpy as np
from numpy.typing import NDArray

from handspan.core.vocabulary import ACTIONS, IN_A_MIRROR
from handspan.gestures.model import GestureModel
from handspan.gestures.probabilities import FINISHED, HEADS, PROBABILITY_COUNT, UNDER_WAY
from handspan.gestures.trunk import Trunk

_VIEWS = np.array([[[1, 1, 1]], [[-1, 1, 1]]], np.float32)
_UNMIRRORED = np.arange(PROBABILITY_COUNT)
for _group in (UNDER_WAY, FINISHED):
    _UNMIRRORED[_group] = [_group.start + ACTIONS.index(IN_A_MIRROR.get(action, action)) for action in ACTIONS]
_HEAD_STARTS = [head.start for head in HEADS]
_HEAD_OF = np.repeat(np.arange(len(HEADS)), [head.stop - head.start for head in HEADS])


class Network:
    """One hand's memory. Every member sees the hand and its mirror image, so left and right get the same answer."""

    def __init__(self, model: GestureModel, arriving: bool = False) -> None:
        """`arriving` says that the hand was absent until now, and so is not in the middle of a gesture."""
        self._trunk = Trunk(model.layers, len(_VIEWS), arriving)

    def step(self, pose: NDArray[np.float32]) -> NDArray[np.float32]:
        """The probabilities after one more pose (21, 3), which is NaN if the hand was not seen."""
        logits = self._trunk.affine("heads", self._trunk.step(pose * _VIEWS))
        odds = np.exp(logits - np.maximum.reduceat(logits, _HEAD_STARTS, axis=-1)[..., _HEAD_OF])
        direct, mirrored = (odds / np.add.reduceat(odds, _HEAD_STARTS, axis=-1)[..., _HEAD_OF]).sum(axis=0)
        probabilities: NDArray[np.float32] = (direct + mirrored[_UNMIRRORED]) / (2 * len(odds))
        return probabilities
