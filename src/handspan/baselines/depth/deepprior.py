"""DeepPrior (Oberweger and others, 2015): a network regresses 30 principal components of the pose."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from handspan.baselines.depth.crops import in_floats
from handspan.baselines.depth.files import Stored
from handspan.baselines.depth.networks import BATCH, load_network, train_network
from handspan.baselines.depth.training_set import TrainingSet
from handspan.baselines.depth.two_stage import TwoStageMethod
from handspan.core.arrays import Array
from handspan.depth.architecture import Architecture
from handspan.training.depth.module import WindowNetwork

_COMPONENTS = 30
_NETWORK = Architecture("deepprior", "", 48, 1, ((4, 24, 1), (2, 48, 2), (6, 160, 0), (1, 160, 0)), _COMPONENTS)
_VERSION_1_NETWORK = replace(_NETWORK, stages=((4, 32, 1), (2, 64, 1), (6, 512, 0), (1, 512, 0)))


class Method(TwoStageMethod):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        architecture = _NETWORK if "verifier" in stored["detector"] else _VERSION_1_NETWORK
        self._network = load_network(WindowNetwork(architecture), stored["network"])
        self._mean, self._prior = stored["mean"].reshape(21, 3), stored["prior"].reshape(_COMPONENTS, 21, 3)

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        poses = training_set.upright(5000, 1, training_set.random)[1].reshape(-1, 63)
        mean = poses.mean(axis=0)
        prior = np.linalg.svd(poses - mean, full_matrices=False)[2][:_COMPONENTS]

        def sample_batch(random: np.random.Generator) -> tuple[Array, Array]:
            images, joints = training_set.upright(BATCH, cls.SIDE, random)
            return in_floats(images)[..., None], joints - mean.reshape(21, 3)

        def loss(components: Tensor, joints: Tensor) -> Tensor:
            found = components @ torch.from_numpy(prior).to(joints.device)
            return (found.view(joints.shape) - joints).norm(dim=2).mean()

        return {
            "mean": mean,
            "prior": prior,
            "network": train_network("deepprior", partial(WindowNetwork, _NETWORK), sample_batch, loss, training_set),
        }

    def joints(self, image: Array) -> Array:
        return self._mean + np.tensordot(self._network(image[None, ..., None])[0], self._prior, 1)
