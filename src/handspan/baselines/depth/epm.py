"""An exemplar part model (Zhu and others, 2012): linear parts, which may only take the layouts of 3D exemplars."""

from functools import partial

import numpy as np
from scipy.ndimage import grey_dilation
from scipy.special import log_softmax
from torch import Tensor, nn
from torch.nn import functional

from handspan.baselines.depth import cascades
from handspan.baselines.depth.crops import Scene
from handspan.baselines.depth.fairness import OneHand
from handspan.baselines.depth.gradients import CELL, FEATURES, histograms
from handspan.baselines.depth.learning import BATCH, loaded, trained
from handspan.baselines.depth.training_set import Stored, TrainingSet, centred, nearest
from handspan.core.arrays import Array, lengths
from handspan.core.skeleton import BONES
from handspan.model.posture import Posture

_SIDE, _KINDS, _EXEMPLARS, _WINDOWS = 64, 6, 20_000, 4
_CELLS = _SIDE // CELL
_PARENTS = [9, *(parent for parent, _ in BONES)]
# What it costs a part to lie a cell away from where its exemplar has it.
_SPRING = -1.0 * np.array([[2, 1, 2], [1, 0, 1], [2, 1, 2]])
_PART_WEIGHT = 0.1
_new_filters = partial(nn.Conv2d, FEATURES, 21 * _KINDS, 7, padding=3)


class Method(OneHand):
    def __init__(self, stored: Stored) -> None:
        self._roots, self._filters = cascades.Method(stored["roots"]), loaded(_new_filters(), stored["parts"])
        self._exemplars = stored["exemplars"].reshape(-1, 21, 3)
        self._classes = nearest(centred(self._exemplars), self._roots.poses.reshape(-1, 63))
        self._layouts = _layouts(self._exemplars)
        # The filters favour where parts usually are, which would favour a fist over every other pose.
        counts = np.array([np.bincount(column, minlength=_KINDS * _CELLS**2) for column in self._layouts.T])
        self._usualness = np.log(counts[np.arange(21), self._layouts] + 3).sum(axis=1)

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        def draw(random: np.random.Generator) -> tuple[Array, Array]:
            pictures, joints = training_set.hands(BATCH // 2, _SIDE, cascades.SLIP, False, random)
            return histograms(pictures), _layouts(joints)

        def loss(responses: Tensor, layouts: Tensor) -> Tensor:
            return functional.cross_entropy(responses.reshape(layouts.numel(), -1), layouts.flatten())

        exemplars = training_set.hands(training_set.count(_EXEMPLARS), 1, cascades.SLIP, False, training_set.random)[1]
        return {
            "exemplars": exemplars,
            "roots": cascades.Method.train(training_set.anew()),
            "parts": trained("epm", _new_filters, draw, loss, training_set, 0.03),
        }

    def find(self, scene: Scene) -> tuple[Posture | None, float]:
        centres, roots = (each[:_WINDOWS] for each in self._roots.scan(scene))
        if not len(centres):
            return None, 0
        responses = log_softmax(
            self._filters(histograms(scene.crops(centres, _SIDE)[1])).reshape(len(centres), 21, -1), axis=2
        )
        slack = grey_dilation(responses.reshape(-1, _CELLS, _CELLS), structure=_SPRING[None]).reshape(responses.shape)
        scores = roots[:, self._classes] + _PART_WEIGHT * (
            slack[:, np.arange(21), self._layouts].sum(axis=2) - self._usualness
        )
        near = lengths(centres - centres[scores.max(axis=1).argmax()]) < 0.05
        weights = np.exp(scores - scores.max()) * near[:, None]
        return cascades.averaged(scene, centres, self._exemplars, weights), float(np.exp(roots[0]).sum())


def _layouts(joints: Array) -> Array:
    """(N, 21): each part's kind, which is the way that its bone lies, and its cell, as one number."""
    x, y = np.moveaxis((joints - joints[:, _PARENTS])[..., :2], -1, 0)
    kinds = np.floor(np.arctan2(y, x) / (2 * np.pi) * _KINDS).astype(int) % _KINDS
    return kinds * _CELLS**2 + ((joints[..., :2] + 1) * _CELLS / 2).astype(int).clip(0, _CELLS - 1) @ (1, _CELLS)
