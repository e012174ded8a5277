"""Training `parameter-cnn`, on rendered hands or on a set in FreiHAND's layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from handspan.baselines.photos.hand_layer import HandLayer
from handspan.baselines.photos.parameter_cnn import Crop, ParameterCnn, unpacked
from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.errors import HandspanError, error_context
from handspan.core.frame import Image
from handspan.core.parallel import forked_map
from handspan.core.rotations import from_vector
from handspan.datasets.samples import Sample
from handspan.model.fitting import fit as fit_model
from handspan.model.hand_model import HandModel, default_model
from handspan.model.posture import Posture
from handspan.synth.colour import random_portrait
from handspan.training.loop import Progress, fit
from handspan.training.workspace import checkpoint_for

_BATCH, _RATE, _SHARD = 128, 1.5e-3, 100
# In the crop's units: the noise added to the 2D joints behind the heat maps.
_KEYPOINT_ERROR = 0.035


@dataclass(frozen=True)
class PhotoRun:
    backbone: str
    pretrained: bool
    heat_maps: bool
    reprojection: bool
    mesh_loss: bool
    images: int
    steps: int
    seed: int


def _rendered(model: HandModel, random: np.random.Generator) -> tuple[Image, Camera, Posture]:
    """The default model is rendered, since MANO has no forearm; any other model is fitted to it."""
    image, camera, posture = random_portrait(random)
    if model is not default_model():
        posture = fit_model(default_model().joints(posture), model=model)
    return image, camera, posture


def _labelled(model: HandModel, sample: Sample) -> tuple[Image, Camera, Posture]:
    if not sample.hands:
        raise HandspanError(f"{sample.color_path}: has no labels; training needs training_xyz.json")
    return (
        sample.color(),
        sample.camera,
        fit_model(sample.hands[0].joints, skeleton=sample.hands[0].skeleton, model=model),
    )


def _example(
    model: HandModel, image: Image, camera: Camera, posture: Posture, random: np.random.Generator
) -> tuple[Array, ...]:
    crop = Crop.around(camera.project(joints := model.joints(posture)), camera, left=False)
    rotation = from_vector(np.array([*random.normal(0, 0.06 * crop.spread, 2), random.normal(0, 0.5)]))
    crop = Crop(crop.axes @ rotation, crop.spread * np.exp(random.normal(0, 0.08)))
    return (
        crop.extract(image, camera),
        crop.parameters(posture).astype(np.float32),
        crop.project(joints).astype(np.float32),
        np.array(crop.spread, np.float32),
    )


def train_photos(
    samples: Sequence[Sample] | None,
    model: HandModel,
    run: PhotoRun,
    output: Path,
    workers: int,
    report: Progress,
) -> None:
    def shard(start: int) -> list[Array]:
        random, rows = np.random.default_rng([run.seed, start]), range(start, min(start + _SHARD, run.images))
        shown = (
            _labelled(model, samples[row * len(samples) // run.images]) if samples else _rendered(model, random)
            for row in rows
        )
        return list(map(np.stack, zip(*[_example(model, *each, random) for each in shown], strict=True)))

    torch.manual_seed(run.seed)
    with error_context(
        run.backbone, "is not a timm model that can be had here", RuntimeError, ValueError, AssertionError
    ):
        network = ParameterCnn(run.backbone, model.shapes, run.heat_maps, run.pretrained)
    columns = list(map(np.concatenate, zip(*forked_map(shard, range(0, run.images, _SHARD), workers), strict=True)))
    layer = HandLayer(model)

    def sample_batch(random: np.random.Generator) -> list[Array]:
        rows = random.integers(run.images, size=min(_BATCH, run.images))
        return [column[rows] for column in columns]

    def loss_of(batch: list[Array], device: torch.device) -> Tensor:
        images, targets, keypoints, spreads = (torch.from_numpy(part).to(device) for part in batch)
        gains = torch.exp(
            0.2 * torch.randn(len(targets), 1, 1, 1, device=device)
            + 0.1 * torch.randn(len(targets), 1, 1, 3, device=device)
        )
        images = images * gains + 5 * torch.randn(images.shape, device=device)
        predicted = network(images, keypoints + _KEYPOINT_ERROR * torch.randn_like(keypoints))
        with torch.autocast(device.type, enabled=False):
            return _loss(predicted, targets, keypoints, spreads, layer.to(device), run)

    checkpoint = checkpoint_for(output, run, columns[1].sum())
    fit(network, sample_batch, loss_of, run.steps, run.seed, checkpoint, report, _RATE)
    network.save(output)
    checkpoint.unlink()


def _loss(
    predicted: Tensor, targets: Tensor, keypoints: Tensor, spreads: Tensor, layer: HandLayer, run: PhotoRun
) -> Tensor:
    (rotation, angles, shape, position), (*truth, true_position) = unpacked(predicted), unpacked(targets)
    pairs = zip((rotation, angles, shape, position), (*truth, true_position), (1, 2, 0.1, 1), strict=True)
    total = (
        sum(weight * (ours - theirs).abs().mean() for ours, theirs, weight in pairs)
        + 0.1 * (predicted - targets).abs().mean()
    )
    if run.reprojection or run.mesh_loss:
        joints, vertices = layer(rotation, angles, shape)
    if run.reprojection:
        # In units in which the wrist's distance is 1 over the crop's spread.
        points = joints * position[:, None, 2:].clamp(-2, 2).exp()
        flat = (points[..., :2] + position[:, None, :2]) / (1 + points[..., 2:] * spreads[:, None, None]).clamp(0.2)
        total = total + 2 * (flat - keypoints).abs().mean()
    if run.mesh_loss:
        total = total + 3 * (vertices - layer(*truth)[1]).norm(dim=2).mean()
    return total
