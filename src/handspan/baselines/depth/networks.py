"""Training and running the depth baselines' PyTorch networks."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from handspan.baselines.depth.files import Stored
from handspan.baselines.depth.training_set import TrainingSet
from handspan.core.arrays import Array
from handspan.training.loop import fit, gpu_loaders

BATCH = 64


class _FromMatrix(nn.Module):
    """A kernel kept as a matrix, so that Muon trains it. Its channels come last, which is quicker on a CPU."""

    def __init__(self, shape: torch.Size) -> None:
        super().__init__()
        self._shape = shape[0], *shape[2:], shape[1]

    def forward(self, matrix: Tensor) -> Tensor:
        return matrix.view(self._shape).permute(0, 3, 1, 2)

    def right_inverse(self, kernel: Tensor) -> Tensor:
        return kernel.permute(0, 2, 3, 1).flatten(1).contiguous()


def train_network(
    name: str,
    new_network: Callable[[], nn.Module],
    sample_batch: Callable[[np.random.Generator], Sequence[Array]],
    loss: Callable[..., Tensor],
    training_set: TrainingSet,
    rate: float = 6e-3,
    share: float = 0.6,
) -> Stored:
    """`sample_batch` gives images and targets, and `loss` takes the network's outputs and those targets.

    It trains for a `share` of the run's steps.
    """
    torch.manual_seed(training_set.seed)
    network, steps = new_network(), max(1, round(share * training_set.steps))
    convolutions = [module for module in network.modules() if isinstance(module, nn.Conv2d)]
    for convolution in convolutions:
        parametrize.register_parametrization(convolution, "weight", _FromMatrix(convolution.weight.shape))

    def loss_of(batch: Sequence[Array], device: torch.device) -> Tensor:
        images, *targets = (torch.from_numpy(part).to(device) for part in batch)
        return loss(network(images).float(), *targets)

    checkpoint, report = training_set.work / f"{name}.pt", partial(training_set.report, name, steps)
    loaders = gpu_loaders(training_set.workers)
    fit(network, sample_batch, loss_of, steps, training_set.seed, checkpoint, report, rate, loaders=loaders)
    for convolution in convolutions:
        parametrize.remove_parametrizations(convolution, "weight")
    return {key: value.cpu().numpy() for key, value in network.state_dict().items()}


def load_network(network: nn.Module, stored: Stored) -> Callable[[Array], Array]:
    network.load_state_dict({key: torch.from_numpy(value) for key, value in stored.items()})
    network.eval().requires_grad_(False)
    return lambda images: network(torch.from_numpy(images)).numpy()
