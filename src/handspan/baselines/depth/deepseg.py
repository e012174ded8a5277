"""Pixel labelling after Farabet and others (2013): a network names each pixel's joint, and each name is clustered."""

from functools import partial

import numpy as np
from scipy.special import softmax
from torch.nn import functional

from handspan.baselines.depth.crops import part_modes, points_at
from handspan.baselines.depth.detector import Detected
from handspan.baselines.depth.fairness import lifted
from handspan.baselines.depth.learning import BATCH, loaded, trained
from handspan.baselines.depth.maps import MAP_SIDE, Maps
from handspan.baselines.depth.training_set import Stored, TrainingSet, parts
from handspan.core.arrays import Array

_IGNORED, _LEAST_WEIGHT = -100, 0.05


class Method(Detected):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self._network = loaded(Maps(22), stored["network"])

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        def draw(random: np.random.Generator) -> tuple[Array, Array]:
            pictures, joints = training_set.upright(BATCH, cls.SIDE, random)
            (pixels, points), labels = _labelled(pictures), np.full((BATCH, MAP_SIDE, MAP_SIDE), _IGNORED)
            labels[tuple(pixels.T)] = parts(points, joints[pixels[:, 0]])
            return pictures, labels

        return {"network": trained("deepseg", partial(Maps, 22), draw, functional.cross_entropy, training_set)}

    def joints(self, picture: Array) -> Array:
        pixels, points = _labelled(picture[None])
        if not len(pixels):
            return np.full((21, 3), np.nan)
        labels = softmax(self._network(picture[None])[0], axis=0)[:21, pixels[:, 1], pixels[:, 2]]
        return lifted(part_modes(points[:, :2], labels, _LEAST_WEIGHT), picture)


def _labelled(pictures: Array) -> tuple[Array, Array]:
    """The maps' pixels that show anything, and their points."""
    pixels = np.argwhere(pictures[:, ::2, ::2] > 0)
    return pixels, points_at(pictures, pixels * (1, 2, 2))
