"""Pixel labelling after Farabet and others (2013): a network segments the parts, and mean shift finds each joint."""

from functools import partial

import numpy as np
from scipy.special import softmax
from torch.nn import functional

from handspan.baselines.depth.crops import part_modes, points_at
from handspan.baselines.depth.detector import TwoStageMethod
from handspan.baselines.depth.map_network import MAP_SIDE, MapNetwork
from handspan.baselines.depth.networks import BATCH, load_network, train_network
from handspan.baselines.depth.postprocessing import lift_to_3d
from handspan.baselines.depth.training_set import Stored, TrainingSet, parts
from handspan.core.arrays import Array

_IGNORED, _MIN_DENSITY = -100, 0.05


class Method(TwoStageMethod):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self._network = load_network(MapNetwork(22), stored["network"])

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        def sample_batch(random: np.random.Generator) -> tuple[Array, Array]:
            images, joints = training_set.upright(BATCH, cls.SIDE, random)
            (pixels, points), labels = _foreground(images), np.full((BATCH, MAP_SIDE, MAP_SIDE), _IGNORED)
            labels[tuple(pixels.T)] = parts(points, joints[pixels[:, 0]])
            return images, labels

        return {
            "network": train_network(
                "deepseg", partial(MapNetwork, 22), sample_batch, functional.cross_entropy, training_set
            )
        }

    def joints(self, image: Array) -> Array:
        pixels, points = _foreground(image[None])
        if not len(pixels):
            return np.full((21, 3), np.nan)
        labels = softmax(self._network(image[None])[0], axis=0)[:21, pixels[:, 1], pixels[:, 2]]
        return lift_to_3d(part_modes(points[:, :2], labels, _MIN_DENSITY), image)


def _foreground(images: Array) -> tuple[Array, Array]:
    """The foreground pixels at the network's output resolution, and their 3D points."""
    pixels = np.argwhere(images[:, ::2, ::2] > 0)
    return pixels, points_at(images, pixels * (1, 2, 2))
