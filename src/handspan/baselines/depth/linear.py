"""Training banks of linear templates on HOG features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from handspan.baselines.depth.crops import in_floats
from handspan.baselines.depth.files import Stored
from handspan.baselines.depth.hog import CELL, FEATURES, hog_features
from handspan.baselines.depth.networks import train_network
from handspan.baselines.depth.training_set import TrainingSet
from handspan.core.arrays import Array

SIDE = 32
_INPUTS = FEATURES * (SIDE // CELL) ** 2
_COMPONENTS, _BATCH, _RATE = 448, 512, 0.02


def features_of(images: Array) -> Array:
    return hog_features(in_floats(images)).reshape(len(images), _INPUTS)


@dataclass(frozen=True, eq=False)
class Templates:
    weight: Array
    bias: Array

    @classmethod
    def of(cls, stored: Stored) -> "Templates":
        return cls(stored["weight"].reshape(len(stored["bias"]), _INPUTS), stored["bias"].ravel())

    def __getitem__(self, rows: slice) -> "Templates":
        return Templates(self.weight[rows], self.bias[rows])

    def __call__(self, features: Array) -> Array:
        return features @ self.weight.T + self.bias


class _Linear(nn.Module):
    """Its weights are not a matrix, so that AdamW trains them: on whitened inputs, Muon costs more than it gains."""

    def __init__(self, start: Array) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.tensor(start[None], dtype=torch.float32))

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs @ self.weight[0].T


def train_templates(
    name: str,
    count: int,
    examples: Callable[[Templates | None], Sequence[Array]],
    loss: Callable[..., Tensor],
    training_set: TrainingSet,
    rounds: Sequence[float],
) -> Templates:
    """`count` templates, in `rounds` that each take a share of the run's steps.

    `examples` gives a round's crops and their targets, from the templates so far, with which it can mine negatives.
    """
    weights, templates = training_set.random.normal(0, 0.01, (count, _COMPONENTS + 1)), None
    for number, share in enumerate(rounds):
        arrays = examples(templates)
        if not number:
            whitening = _whitening(arrays[0][:: 1 + len(arrays[0]) // 20_000])

        def sample_batch(
            random: np.random.Generator, arrays: Sequence[Array] = arrays, whitening: Templates = whitening
        ) -> list[Array]:
            rows = random.integers(len(arrays[0]), size=_BATCH)
            return [whitening(features_of(arrays[0][rows])), *(targets[rows] for targets in arrays[1:])]

        trained = train_network(
            f"{name}-{number}", partial(_Linear, weights), sample_batch, loss, training_set, _RATE, share
        )
        weights = trained["weight"][0]
        templates = Templates(weights @ whitening.weight, weights @ whitening.bias)
        del arrays, sample_batch
    assert templates
    return templates


def _whitening(images: Array) -> Templates:
    """To the features' principal components, at nearly equal variances, and a constant for the bias."""
    features = features_of(images)
    mean = features.mean(axis=0)
    features -= mean
    variances, directions = np.linalg.eigh(features.T @ features / len(features))
    weight = (directions[:, -_COMPONENTS:] / np.sqrt(variances[-_COMPONENTS:] + 0.02)).T
    return Templates(np.pad(weight, ((0, 1), (0, 0))), np.append(-weight @ mean, np.float32(4)))
