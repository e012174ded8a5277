"""Pixel labelling after Farabet and others (2013): a network segments the parts, and mean shift finds each joint."""

from functools import partial

import numpy as np
from scipy.special import softmax
from torch.nn import functional

from handspan.baselines.depth.crops import in_floats, part_modes, points_at
from handspan.baselines.depth.files import Stored
from handspan.baselines.depth.map_network import MAP_SIDE, MapNetwork, load_map_network
from handspan.baselines.depth.networks import BATCH, train_network
from handspan.baselines.depth.postprocessing import lift_to_3d
from handspan.baselines.depth.training_set import TrainingSet, parts
from handspan.baselines.depth.two_stage import TwoStageMethod
from handspan.core.arrays import Array

_IGNORED, _MIN_DENSITY = -100, 0.05
# The network's output has every second pixel.
_BATCH_PIXELS = np.argwhere(np.ones((BATCH, MAP_SIDE, MAP_SIDE))) * (1, 2, 2)


class Method(TwoStageMethod):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self._network = load_map_network(22, stored["network"])

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        def sample_batch(random: np.random.Generator) -> tuple[Array, Array]:
            images, joints = training_set.upright(BATCH, cls.SIDE, random)
            labels = parts(points_at(images, _BATCH_PIXELS).reshape(BATCH, -1, 3), joints)
            return in_floats(images), np.where(images[:, ::2, ::2], labels.reshape(BATCH, MAP_SIDE, -1), _IGNORED)

        return {
            "network": train_network(
                "deepseg", partial(MapNetwork, 22), sample_batch, functional.cross_entropy, training_set
            )
        }

    def joints(self, image: Array) -> Array:
        pixels = np.argwhere(image[None, ::2, ::2] > 0)
        points = points_at(image[None], pixels * (1, 2, 2))
        if not len(pixels):
            return np.full((21, 3), np.nan)
        labels = softmax(self._network(image[None])[0], axis=0)[:21, pixels[:, 1], pixels[:, 2]]
        return lift_to_3d(part_modes(points[:, :2], labels, _MIN_DENSITY), image)
