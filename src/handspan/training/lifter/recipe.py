"""Training the 2D-to-3D lifting network on the landmark networks' predictions for rendered hands."""

import shutil
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from handspan.core.arrays import Array, lengths
from handspan.core.npz import read_arrays, write_arrays
from handspan.core.parallel import forked_map
from handspan.core.rotations import from_vector
from handspan.core.settings import DEFAULT_MIN_SCORE
from handspan.model.anatomy import HAND_ANGLES, HIGHEST, LOWEST, USUAL
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture
from handspan.tracking import lifter
from handspan.training.lifter.predictions import predict_shard
from handspan.training.loop import Progress, fit
from handspan.training.workspace import work_for

_WIDTH, _BLOCKS, _BATCH = 256, 3, 1024
_VARIANTS = 10
# In hand sizes. A prediction with a larger error is a failed detection, and is left out.
_MAX_ERROR = 0.11


class Lifter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(lifter.INPUTS, _WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(_WIDTH, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH)) for _ in range(_BLOCKS)
        )
        self.last = nn.Linear(_WIDTH, lifter.OUTPUTS)

    def forward(self, features: Tensor) -> Tensor:
        state = self.first(features)
        for block in self.blocks:
            state = state + block(state)
        return self.last(state).float()


def train_lifter(output: Path, *, shards: int, steps: int, seed: int, workers: int, report: Progress) -> None:
    """Write the weights.

    The predictions and the checkpoint are kept in a folder beside them, from which a run resumes.
    """
    work = work_for(output, seed)

    def shard_examples(shard: int) -> list[Array]:
        if not (path := work / f"predictions-{shard}.npz").exists():
            write_arrays(path, predict_shard(seed, shard))
        return examples(read_arrays(path), np.random.default_rng([seed, shard, 1]), _VARIANTS)

    columns = [
        np.concatenate(column) for column in zip(*forked_map(shard_examples, range(shards), workers), strict=True)
    ]

    def sample_batch(random: np.random.Generator) -> Array:
        return random.integers(len(columns[0]), size=_BATCH)

    def loss_of(rows: Array, device: torch.device) -> Tensor:
        features, *rest = (torch.from_numpy(column[rows]).to(device) for column in columns)
        return _loss(module(features), features, *rest)

    torch.manual_seed(seed)
    module = Lifter()
    fit(module, sample_batch, loss_of, steps, seed, work / f"{shards}-{steps}.pt", report)
    write_arrays(
        output,
        {name: value.cpu().numpy().T.astype(np.float16, order="C") for name, value in module.state_dict().items()},
    )
    shutil.rmtree(work)


def examples(predictions: dict[str, Array], random: np.random.Generator, variants: int) -> list[Array]:
    """Features, spreads and true joints, axes and angles, `variants` times over.

    Rendering is slow, so each prediction is also reused for perturbed poses: it moves with their joints, and keeps its
    error.
    """
    rays = predictions["joints"][..., :2] / predictions["joints"][..., 2:]
    errors = lengths(predictions["points"][..., :2] - rays[:, None]).mean(axis=2) * predictions["joints"][:, None, 9, 2]
    usable = np.nonzero((errors < _MAX_ERROR) & (predictions["scores"][..., 0] > DEFAULT_MIN_SCORE))
    hand, lite = (np.tile(indices, variants) for indices in usable)
    count, joints, left = len(hand), predictions["joints"][hand], predictions["left"][hand] > 0
    angles, shape = predictions["angles"][hand], predictions["shape"][hand]
    perturbed = Posture(
        from_vector(random.normal(0, 0.05, (count, 3))) @ predictions["rotation"][hand],
        joints[:, 0],
        np.clip(angles + random.normal(0, 0.035, angles.shape) * (HIGHEST - LOWEST), LOWEST, HIGHEST),
        0.95 * shape + random.normal(0, 0.35, shape.shape),
        np.ones(count),
        left,
    )
    moved, points = default_model().joints(perturbed), predictions["points"][hand, lite].astype(float)
    # The networks learned x and y from photos, so a bias that they show on renders should not be learned.
    # Those errors keep only their pattern.
    share = random.uniform(-1, 1, (count, 1, 1))
    points[..., :2] = moved[..., :2] / moved[..., 2:] + share * (points[..., :2] - rays[hand])
    # The networks see only part of a change in depth.
    points[..., 2] += 0.5 * (moved - joints)[..., 2] / joints[:, :1, 2]
    # How well they read depth in photos is not known, so it is varied.
    depths = (moved[..., 2] - moved[:, :1, 2]) / moved[:, :1, 2]
    points[..., 2] += random.uniform(0, 0.7, (count, 1)) * (depths - points[..., 2])
    points += _noise(random, count) / joints[:, :1, 2:]
    points[..., 2] *= np.exp(random.normal(0, 0.12, (count, 1)))

    view = lifter.View(points, left)
    handedness = predictions["scores"][hand, lite, 1] * (random.random(count) < 0.8)
    from_camera = (view.frame * view.mirror.swapaxes(1, 2)).swapaxes(1, 2)
    axes = (from_camera @ perturbed.rotation * view.mirror).swapaxes(1, 2)[:, :2].reshape(count, 6)
    angles = (perturbed.angles - USUAL)[:, : len(HAND_ANGLES)]
    columns = view.features(handedness, lite), view.spread, moved @ from_camera.swapaxes(1, 2), axes, angles
    return [column.astype(np.float32) for column in columns]


def _noise(random: np.random.Generator, count: int) -> Array:
    """(N, 21, 3) in hand sizes. Predictions on real hands differ a little, so no fine detail may be relied on."""
    each = random.normal(0, (0.006, 0.006, 0.012), (count, 21, 3))
    digit = random.normal(0, (0.005, 0.005, 0.015), (count, 6, 3))
    return each + digit[:, (np.arange(21) + 3) // 4]


def _loss(outputs: Tensor, features: Tensor, spread: Tensor, joints: Tensor, axes: Tensor, angles: Tensor) -> Tensor:
    found = lifter.joints_in_view(outputs, features[:, :42].reshape(-1, 21, 2), spread, torch)
    centres = found.mean(dim=1, keepdim=True), joints.mean(dim=1, keepdim=True)
    error = (found - centres[0] - joints + centres[1]).norm(dim=2).mean(dim=1)
    reprojection = (found[..., :2] / found[..., 2:] * joints[..., 2:] - joints[..., :2]).norm(dim=2).mean()
    distance = (centres[0][..., 2] / centres[1][..., 2] - 1).abs().mean()
    uncertainty = (outputs[:, lifter.LOG_UNCERTAINTY] - 3 - error.detach().log()).square().mean()
    rotations = (outputs[:, lifter.AXES] - axes).abs().mean() + 2 * (outputs[:, lifter.ANGLES] - angles).abs().mean()
    return 10 * error.mean() + 3 * reprojection + 2 * distance + 0.1 * uncertainty + 0.5 * rotations
