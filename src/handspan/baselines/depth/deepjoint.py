"""Tompson and others (2014): forest detection, a heat map for each joint, and inverse kinematics."""

from functools import partial

import numpy as np
from torch import Tensor

from handspan.baselines.depth.crops import HALF_SIDE, in_floats, mean_shift
from handspan.baselines.depth.files import Stored
from handspan.baselines.depth.map_network import MAP_SIDE, MapNetwork, load_map_network
from handspan.baselines.depth.networks import BATCH, train_network
from handspan.baselines.depth.postprocessing import lift_to_3d
from handspan.baselines.depth.training_set import TrainingSet
from handspan.baselines.depth.two_stage import TwoStageMethod
from handspan.core.arrays import Array

_STEPS = (2 * np.arange(MAP_SIDE, dtype=np.float32) + 1) / MAP_SIDE - 1
_CELLS = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1).reshape(-1, 2)
_SIGMA = 0.008 / HALF_SIDE


class Method(TwoStageMethod):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self._network = load_map_network(21, stored["network"])

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        def sample_batch(random: np.random.Generator) -> tuple[Array, Array]:
            images, joints = training_set.upright(BATCH, cls.SIDE, random)
            return in_floats(images), -0.5 * ((joints[..., :2, None] - _STEPS) / _SIGMA) ** 2

        def loss(maps: Tensor, log_targets: Tensor) -> Tensor:
            across, down = log_targets.softmax(dim=3).unbind(dim=2)
            targets = (down[..., None] * across[:, :, None]).flatten(2)
            return -(targets * maps.flatten(2).log_softmax(dim=2)).sum(dim=2).mean()

        return {"network": train_network("deepjoint", partial(MapNetwork, 21), sample_batch, loss, training_set)}

    def joints(self, image: Array) -> Array:
        maps = self._network(image[None]).reshape(21, -1)
        return lift_to_3d(
            np.array([mean_shift(_CELLS, np.exp(heat - heat.max()), 3 * _SIGMA)[0] for heat in maps]), image
        )
