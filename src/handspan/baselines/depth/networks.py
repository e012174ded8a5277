"""Training and running the depth baselines' PyTorch networks."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from handspan.baselines.depth.training_set import Stored, TrainingSet
from handspan.core.arrays import Array
from handspan.training.loop import fit, gpu_loaders

BATCH = 64


def train_network(
    name: str,
    new_network: Callable[[], nn.Module],
    sample_batch: Callable[[np.random.Generator], Sequence[Array]],
    loss: Callable[..., Tensor],
    training_set: TrainingSet,
    rate: float = 3e-3,
) -> Stored:
    """`sample_batch` gives images and targets; `loss` takes the network's outputs and those targets."""
    torch.manual_seed(training_set.seed)
    network = new_network()

    def loss_of(batch: Sequence[Array], device: torch.device) -> Tensor:
        images, *targets = (torch.from_numpy(part).to(device) for part in batch)
        return loss(network(images).float(), *targets)

    checkpoint, report = training_set.work / f"{name}.pt", partial(training_set.report, name, training_set.steps)
    loaders = gpu_loaders(training_set.workers)
    fit(
        network, sample_batch, loss_of, training_set.steps, training_set.seed, checkpoint, report, rate, loaders=loaders
    )
    return {key: value.cpu().numpy() for key, value in network.state_dict().items()}


def load_network(network: nn.Module, stored: Stored) -> Callable[[Array], Array]:
    network.load_state_dict({key: torch.from_numpy(value) for key, value in stored.items()})
    network.eval().requires_grad_(False)
    return lambda images: network(torch.from_numpy(images)).numpy()
