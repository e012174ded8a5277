"""Tompson and others (2014): forest detection, a heat map for each joint, and inverse kinematics."""

from functools import partial

import numpy as np
from torch import Tensor

from handspan.baselines.depth.crops import REACH, mode
from handspan.baselines.depth.detector import Detected
from handspan.baselines.depth.fairness import lifted
from handspan.baselines.depth.learning import BATCH, loaded, trained
from handspan.baselines.depth.maps import MAP_SIDE, Maps
from handspan.baselines.depth.training_set import Stored, TrainingSet
from handspan.core.arrays import Array

_STEPS = (2 * np.arange(MAP_SIDE, dtype=np.float32) + 1) / MAP_SIDE - 1
_CELLS = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1).reshape(-1, 2)
_BLOB = 0.008 / REACH


class Method(Detected):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self._network = loaded(Maps(21), stored["network"])

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        def draw(random: np.random.Generator) -> tuple[Array, Array]:
            pictures, joints = training_set.upright(BATCH, cls.SIDE, random)
            return pictures, -0.5 * ((joints[..., :2, None] - _STEPS) / _BLOB) ** 2

        def loss(maps: Tensor, nearness: Tensor) -> Tensor:
            across, down = nearness.softmax(dim=3).unbind(dim=2)
            wanted = (down[..., None] * across[:, :, None]).flatten(2)
            return -(wanted * maps.flatten(2).log_softmax(dim=2)).sum(dim=2).mean()

        return {"network": trained("deepjoint", partial(Maps, 21), draw, loss, training_set)}

    def joints(self, picture: Array) -> Array:
        maps = self._network(picture[None]).reshape(21, -1)
        return lifted(np.array([mode(_CELLS, np.exp(heat - heat.max()), 3 * _BLOB)[0] for heat in maps]), picture)
