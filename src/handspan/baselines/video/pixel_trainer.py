"""Training HarDNet on rendered hands, and SPyNet on those hands and their backgrounds in motion."""

from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from handspan.baselines import build
from handspan.baselines.files import write_baseline
from handspan.baselines.layers import standardised
from handspan.baselines.video.extra_channel import WORKING_SIZE
from handspan.baselines.video.spynet import SpyNet, warp_backward
from handspan.core.arrays import Array
from handspan.core.parallel import forked_map
from handspan.model.anatomy import BONES
from handspan.synth.colour import random_background
from handspan.synth.frames import Recipe, stream
from handspan.training.loop import Progress, fit
from handspan.training.workspace import checkpoint_for

_BATCH, _SHARD = 24, 100
_RATES = {"hardnet": 3e-3, "spynet": 3e-4}
_FOREARM = 1 + BONES.index("forearm")
# Pixels a frame: the typical translation, and the typical stretch at the image's edge.
_SHIFT, _STRETCH = 3.0, 1.5


def rendered(count: int, seed: int, workers: int) -> Array:
    """(count, H, W, 4): RGB, then a label: 2 for a hand, 1 for a forearm, else 0. Half have a random background."""

    def shard(number: int) -> Array:
        random, images = np.random.default_rng([seed, number]), []
        for frame in islice(stream(Recipe(WORKING_SIZE, sensor="none", parts=True, colour=True), random), _SHARD):
            labels = ((frame["parts"] > 0) * (2 - (frame["parts"] % 32 == _FOREARM))).astype(np.uint8)
            kept = labels > 0 if random.random() < 0.5 else frame["depth"] > 0
            images.append(
                np.dstack([np.where(kept[..., None], frame["colour"], random_background(random, WORKING_SIZE)), labels])
            )
        return np.array(images)

    return np.concatenate(forked_map(shard, range(-(-count // _SHARD)), workers))[:count]


def mask_examples(images: Tensor) -> tuple[Tensor, Tensor]:
    """Inputs in varied light, and masks (N, H, W)."""
    gains = torch.exp(0.25 * torch.randn(len(images), 1, 1, 1) + 0.08 * torch.randn(len(images), 1, 1, 3))
    inputs = standardised((images[..., :3] * gains.to(images.device)).clamp(0, 255))
    return inputs + 0.06 * torch.randn_like(inputs), (images[..., 3] == 2).long()


def flow_examples(images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Two inputs and their true flow: each image's arms move one way, over another image that moves another way."""
    front, cover = mask_examples(images)[0], (images[:, None, ..., 3] > 0).float()
    behind = front.roll(1, 0)
    flows = [_random_flow(front), _random_flow(front) * (torch.rand_like(front[:, :1, :1, :1]) < 0.6)]
    covered = warp_backward(cover, flows[0])
    first = torch.lerp(warp_backward(behind, flows[1]), warp_backward(front, flows[0]), covered)
    pair = (each + 0.03 * torch.randn_like(each) for each in (first, torch.lerp(behind, front, cover)))
    return next(pair), next(pair), torch.where(covered > 0.5, flows[0], flows[1])


def _random_flow(like: Tensor) -> Tensor:
    rows, columns = (torch.linspace(-_STRETCH, _STRETCH, side, device=like.device) for side in like.shape[2:])
    shift, across, down = (
        torch.randn(3, len(like), 2, 1, 1, device=like.device) * 1.5 * torch.rand_like(like[:, :1, :1, :1])
    )
    return _SHIFT * shift + across * columns + down * rows[:, None]


def pixel_loss(network: nn.Module, images: Tensor) -> Tensor:
    if not isinstance(network, SpyNet):
        inputs, masks = mask_examples(images)
        return functional.cross_entropy(network(inputs).float(), masks)
    first, second, truth = flow_examples(images)
    errors = []
    for flow in network.pyramid(first, second):
        height, width = flow.shape[2:]
        target = functional.adaptive_avg_pool2d(truth, (height, width)) * width / truth.shape[3]
        errors.append((flow - target).norm(dim=1).mean())
    return torch.stack(errors).sum()


def train_pixels(name: str, output: Path, count: int, steps: int, seed: int, workers: int, report: Progress) -> None:
    images = rendered(count, seed, workers)
    torch.manual_seed(seed)
    network, checkpoint = build(name, classes=2), checkpoint_for(output, name, count, steps, seed)

    def sample_batch(random: np.random.Generator) -> Array:
        return images[random.integers(count, size=_BATCH), :, :: random.choice((-1, 1))].copy()

    def loss_of(batch: Array, device: torch.device) -> Tensor:
        return pixel_loss(network, torch.from_numpy(batch).to(device))

    fit(network, sample_batch, loss_of, steps, seed, checkpoint, report, _RATES[name])
    write_baseline(output, name, state_dict=network.cpu().state_dict())
    checkpoint.unlink()
