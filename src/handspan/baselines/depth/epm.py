"""An exemplar part model (Zhu and others, 2012): linear parts, which may only take the layouts of 3D exemplars."""

from functools import partial

import numpy as np
from scipy.ndimage import grey_dilation
from scipy.special import log_softmax
from torch import Tensor, nn
from torch.nn import functional

from handspan.baselines.depth import cascades
from handspan.baselines.depth.crops import DepthView, in_floats
from handspan.baselines.depth.files import Stored
from handspan.baselines.depth.hog import CELL, FEATURES, hog_features
from handspan.baselines.depth.networks import BATCH, load_network, train_network
from handspan.baselines.depth.training_set import TrainingSet, centred, nearest
from handspan.core.arrays import Array
from handspan.core.skeleton import BONES
from handspan.depth.windows import Windows
from handspan.model.posture import Posture

_SIDE, _MIXTURES, _EXEMPLARS, _WINDOWS = 64, 6, 20_000, 4
_CELLS = _SIDE // CELL
_PARENTS = [9, *(parent for parent, _ in BONES)]
# The deformation cost of a part that lies a cell away from where its exemplar has it.
_DEFORMATION = -1.0 * np.array([[2, 1, 2], [1, 0, 1], [2, 1, 2]])
_PART_WEIGHT = 0.1
_new_filters = partial(nn.Conv2d, FEATURES, 21 * _MIXTURES, 7, padding=3)


class Method(cascades.Method):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored["roots"])
        self._filters = load_network(_new_filters(), stored["parts"])
        self._exemplars = stored["exemplars"].reshape(-1, 21, 3)
        self._classes = nearest(centred(self._exemplars), self.poses.reshape(-1, 63))
        self._layouts = _layouts(self._exemplars)
        # The filters favour common layouts, and so a fist over every other pose. Their log prior is subtracted.
        counts = np.array([np.bincount(column, minlength=_MIXTURES * _CELLS**2) for column in self._layouts.T])
        self._log_prior = np.log(counts[np.arange(21), self._layouts] + 3).sum(axis=1)

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        def sample_batch(random: np.random.Generator) -> tuple[Array, Array]:
            images, joints = training_set.upright(BATCH // 2, _SIDE, random)
            return hog_features(in_floats(images)), _layouts(joints)

        def loss(responses: Tensor, layouts: Tensor) -> Tensor:
            return functional.cross_entropy(responses.reshape(layouts.numel(), -1), layouts.flatten())

        return {
            "exemplars": training_set.upright(training_set.count(_EXEMPLARS), 1, training_set.random)[1],
            "roots": super().train(training_set),
            "parts": train_network("epm", _new_filters, sample_batch, loss, training_set, 0.05, 0.4),
        }

    def estimate_pose(self, view: DepthView, windows: Windows, scores: Array) -> Posture | None:
        windows, roots = windows[np.arange(len(scores))[:_WINDOWS]], scores[:_WINDOWS]
        responses = self._filters(hog_features(view.images(windows, _SIDE)))
        responses = log_softmax(responses.reshape(len(roots), 21, -1), axis=2)
        deformed = grey_dilation(responses.reshape(-1, _CELLS, _CELLS), structure=_DEFORMATION[None])
        parts = deformed.reshape(responses.shape)[:, np.arange(21), self._layouts].sum(axis=2) - self._log_prior
        return cascades.averaged(view, windows, self._exemplars, roots[:, self._classes] + _PART_WEIGHT * parts)


def _layouts(joints: Array) -> Array:
    """(N, 21): each part's mixture type, which is its bone's direction, and its cell, as one number."""
    x, y = np.moveaxis((joints - joints[:, _PARENTS])[..., :2], -1, 0)
    mixtures = np.floor(np.arctan2(y, x) / (2 * np.pi) * _MIXTURES).astype(int) % _MIXTURES
    return mixtures * _CELLS**2 + ((joints[..., :2] + 1) * _CELLS / 2).astype(int).clip(0, _CELLS - 1) @ (1, _CELLS)
