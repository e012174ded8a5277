"""Training the static pose classifier."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from handspan.core.arrays import Array, lengths
from handspan.core.npz import read_arrays, write_arrays
from handspan.core.static_pose import CURLED, FEATURES, pose_features
from handspan.training.loop import Progress, fit
from handspan.training.static_poses.examples import photographed, projected, rendered, without_lost_bends
from handspan.training.workspace import work_for

_WIDTH = 128
_SHARD, _PROJECTED_PER_SHARD = 500, 5000
# Of each batch: projected, rendered and photographed hands.
_COUNTS = (224, 224, 64)


def train_static_poses(photos: Path, output: Path, *, shards: int, steps: int, seed: int, report: Progress) -> None:
    """Write the weights. Landmarks and the checkpoint wait in a folder beside them, from which a run goes on."""
    work = work_for(output, seed)

    def cached(name: str, make: Callable[[], tuple[Array, Array]]) -> tuple[Array, Array]:
        if not (path := work / f"{name}.npz").exists():
            write_arrays(path, dict(zip(("points", "labels"), make(), strict=True)))
        arrays = read_arrays(path)
        return arrays["points"], arrays["labels"]

    real = cached("photos", partial(photographed, photos))
    read = [cached(f"{n}", partial(rendered, np.random.default_rng([seed, n]), _SHARD)) for n in range(shards)]
    read = [without_lost_bends(*shard) for shard in read]
    exact = [projected(np.random.default_rng([seed, n, 1]), _PROJECTED_PER_SHARD) for n in range(shards)]
    sets = [[np.concatenate(column) for column in zip(*parts, strict=True)] for parts in (exact, read, [real])]
    write_arrays(output, _trained(sets, steps, seed, work / f"{shards}-{steps}.pt", report))
    shutil.rmtree(work)


def _trained(
    sets: Sequence[Sequence[Array]], steps: int, seed: int, checkpoint: Path, report: Progress
) -> dict[str, Array]:
    def draw(random: np.random.Generator) -> tuple[Array, Array]:
        rows = [random.integers(len(labels), size=count) for (_, labels), count in zip(sets, _COUNTS, strict=True)]
        points, labels = (
            np.concatenate([each[column][own] for each, own in zip(sets, rows, strict=True)]) for column in (0, 1)
        )
        return pose_features(_augmented(points, random)), labels

    def loss_of(batch: tuple[Array, Array], device: torch.device) -> Tensor:
        features, labels = (torch.from_numpy(array).to(device) for array in batch)
        logits = module(features).float()
        shape = functional.cross_entropy(logits[:, :CURLED], labels[:, 0], label_smoothing=0.02)
        return shape + functional.binary_cross_entropy_with_logits(logits[:, CURLED], labels[:, 1].float())

    torch.manual_seed(seed)
    layers = [nn.Linear(FEATURES, _WIDTH), nn.Linear(_WIDTH, _WIDTH), nn.Linear(_WIDTH, CURLED + 1)]
    module = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    fit(module, draw, loss_of, steps, seed, checkpoint, report)
    return {
        f"layer{index}": torch.vstack([layer.weight.T, layer.bias]).detach().half().cpu().numpy()
        for index, layer in enumerate(layers)
    }


def _augmented(points: Array, random: np.random.Generator) -> Array:
    """With other proportions and more landmark error. Trackers differ most in depth, so its scale varies widely."""
    count, points = len(points), points - points[:, :1]
    # In photos, the networks see a shorter, wider palm than the model's, and the thumb's base further out.
    across = (points[:, 5] - points[:, 17])[:, None]
    points[:, 0] += random.normal(0.04, 0.07, (count, 1)) * points[:, 9]
    points[:, 1:5] += random.normal(0.08, 0.12, (count, 1, 1)) * across * np.array([1, 1, 0.7, 0.3])[:, None]
    points[:, 5::4] += random.normal(0.05, 0.08, (count, 1, 1)) * across * np.linspace(0.5, -0.5, 4)[:, None]
    points = points @ (np.eye(3) + random.normal(0, 0.08, (count, 3, 3)))
    points[..., 2] *= np.exp(random.normal(-0.1, 0.3, (count, 1)))
    size = lengths(np.diff(points[:, [0, 9, 10, 11, 12]], axis=1)).sum(axis=1)[:, None, None]
    # A finger's error grows towards its tip.
    fingers = random.normal(0, (0.015, 0.015, 0.04), (count, 5, 1, 3)) * np.linspace(0.3, 1, 4)[:, None]
    # The landmark networks misjudge the depth of all four together, above all from the back.
    fingers[:, 1:, :, 2] += random.normal(0, 0.05, (count, 1, 1)) * np.linspace(0, 1, 4)
    errors = random.normal(0, (0.008, 0.008, 0.016), points.shape)
    errors[:, 1:] += fingers.reshape(count, 20, 3)
    return (points + size * random.uniform(0, 1.6, (count, 1, 1)) * errors).astype(np.float32)
