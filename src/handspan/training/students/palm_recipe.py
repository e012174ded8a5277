"""Distilling the full palm network into the fast one, which is shown corrupted images and must find the same palms."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from handspan.core.arrays import Array
from handspan.inference.mediapipe_backend import PALM_SIZE
from handspan.inference.network_files import PALM, write_network
from handspan.training.loop import Progress, fit
from handspan.training.students.augment import MotionBlur, degraded, gloved, recoloured
from handspan.training.students.compression import compressed, resizing_later, sensitivity
from handspan.training.students.examples import Examples, chosen_photos
from handspan.training.students.layers import CONV, Layer, as_tensor, between, read_layers, run, written
from handspan.training.students.mosaics import mosaics
from handspan.training.students.network import Stem, Student, Tail, feature_error
from handspan.training.workspace import work_for

# Tensor numbers in the teacher's file. The student's stem replaces everything up to STEM.
STEM, COARSE, FINE, BOXES, LOGITS = 185, 257, 273, 279, 276
_SHAPES = {STEM: (24, 24, 128), COARSE: (12, 12, 256), FINE: (24, 24, 128), BOXES: (2016, 18), LOGITS: (2016,)}
_WIDTHS, _BATCH, _STEM_RATE, _TUNING_RATE = (16, 32, 64), 8, 8e-3, 2e-3
# How many images show what matters to the outputs, and how many the later layers are fitted to.
_PROBED, _FITTED = 48, 400
# The share of images that get a glove, and as many again another colour or blur. The stem alone can undo little.
_STEM_CORRUPTION, _TUNING_CORRUPTION = 0.07, 0.15

Batch = tuple[Array, Array]
"""Cached records, and their corrupted images."""


def train_palms(
    folder: Path, output: Path, *, photos: int, stem_steps: int, tuning_steps: int, seed: int, report: Progress
) -> None:
    """Write a LiteRT model. Features and checkpoints wait in a folder beside it, from which a run resumes."""
    random, work = np.random.default_rng(seed), work_for(output, seed)
    teacher = resizing_later(read_layers(PALM.read_bytes()))
    chosen = chosen_photos(folder, photos, random)
    examples = Examples(chosen, mosaics, teacher, PALM_SIZE, _SHAPES, work / f"palms-{photos}", seed)
    torch.manual_seed(seed)
    tail, sample = between(teacher, STEM, [BOXES, LOGITS]), examples.draw(min(_PROBED, 2 * len(chosen)), random)
    losses, stem = Losses(tail, sample), Stem(_WIDTHS, STEM, as_tensor(sample[str(STEM)]))
    draw, checkpoint = partial(_batch, examples, _BATCH), work / f"palms-{photos}-{stem_steps}.pt"
    fit(
        stem,
        partial(draw, _STEM_CORRUPTION),
        partial(losses.of_stem, stem),
        stem_steps,
        seed,
        checkpoint,
        report,
        _STEM_RATE,
    )

    batch = _batch(examples, min(_FITTED, 2 * len(chosen)), _STEM_CORRUPTION, random)
    student = Student(stem.cpu(), Tail(_compressed(tail, stem, batch, losses), lambda layer: layer.kind == CONV))

    def report_tuning(step: int, loss: float) -> None:
        report(stem_steps + step, loss)

    checkpoint, loss = checkpoint.with_stem(f"{checkpoint.stem}-{tuning_steps}"), partial(losses.of_student, student)
    fit(
        student,
        partial(draw, _TUNING_CORRUPTION),
        loss,
        tuning_steps,
        seed + 1,
        checkpoint,
        report_tuning,
        _TUNING_RATE,
    )
    write_network(output, written(student.cpu().layers([BOXES, LOGITS]), [BOXES, LOGITS], PALM_SIZE))
    shutil.rmtree(work)


class Losses:
    """`tail` is the teacher after `STEM`, and `records` are a sample of the cache."""

    def __init__(self, tail: list[Layer], records: Array) -> None:
        tensors = run(tail, {STEM: as_tensor(records[str(STEM)]).requires_grad_()})
        maps = sorted({STEM, COARSE, FINE, *(layer.output for layer in tail if layer.kind == CONV)})
        # Random signs give gradients whose covariance is the Fisher information.
        outputs = torch.cat([tensors[LOGITS], 20 * _used(tensors[BOXES], tensors[BOXES].detach())], 2)
        noisy = outputs * torch.randn_like(outputs) * tensors[LOGITS].detach().sigmoid().sqrt()
        gradients = torch.autograd.grad(noisy.sum(), [tensors[number] for number in maps])
        self.sensitivities = dict(zip(maps, map(sensitivity, gradients), strict=True))
        self._variances = {
            number: self._scaled(tensors[number].detach(), number).var(dim=(0, 2, 3)).mean().item()
            for number in (STEM, COARSE, FINE)
        }

    def of_stem(self, stem: Stem, batch: Batch, device: torch.device) -> Tensor:
        return self._of_features({STEM: stem(as_tensor(batch[1], device))}, batch[0], {STEM: 1})

    def of_student(self, student: Student, batch: Batch, device: torch.device) -> Tensor:
        found = student(as_tensor(batch[1], device), [BOXES, LOGITS])
        boxes, logits = (as_tensor(batch[0][str(tensor)], device) for tensor in (BOXES, LOGITS))
        scores, own = logits.sigmoid(), found[LOGITS][..., 0].float()
        # Only the anchors that either network takes for a palm matter.
        weights = torch.maximum(scores, own.detach().sigmoid()).square()
        score_loss = (weights * (own - logits).abs()).sum() / weights.sum()
        errors = _used(found[BOXES].float() - boxes, boxes).abs().mean(dim=2)
        box_loss = (scores.square() * errors).sum() / scores.square().sum()
        features = self._of_features(found, batch[0], {STEM: 0.3, COARSE: 1, FINE: 1})
        return features + 0.5 * score_loss + 3 * box_loss

    def _of_features(self, found: dict[int, Tensor], records: Array, weights: dict[int, float]) -> Tensor:
        device, losses = found[STEM].device, []
        importance = _importance(records).to(device)
        for tensor, weight in weights.items():
            errors = self._scaled(found[tensor].float() - as_tensor(records[str(tensor)], device), tensor)
            losses.append(weight * feature_error(errors, importance, self._variances[tensor]))
        return torch.stack(losses).sum()

    def _scaled(self, features: Tensor, tensor: int) -> Tensor:
        return (features.permute(0, 2, 3, 1) @ self.sensitivities[tensor].to(features.device)).permute(0, 3, 1, 2)


def _used(values: Tensor, boxes: Tensor) -> Tensor:
    """Of each anchor's values, those that tracking uses, in sides of its box: centre, size, wrist and knuckle."""
    return values[..., [0, 1, 2, 3, 4, 5, 8, 9]] / boxes[..., 2:3].clamp(min=10)


def _importance(records: Array) -> Tensor:
    """(N, 1, 24, 24): most at the hands."""
    masks = functional.avg_pool2d(as_tensor(records["mask"][..., None]) / 255, 8)
    return 0.3 + 2.5 * functional.max_pool2d(masks, 3, 1, 1).sqrt()


@torch.no_grad()
def _compressed(tail: list[Layer], stem: Stem, batch: Batch, losses: Losses) -> list[Layer]:
    teacher = {STEM: as_tensor(batch[0][str(STEM)])}
    student = {STEM: torch.cat([stem(images) for images in torch.split(as_tensor(batch[1]), _BATCH)])}
    return compressed(
        tail,
        teacher,
        student,
        _importance(batch[0]),
        losses.sensitivities,
        is_shrunk=lambda shape: shape[2] == 24,
        # Small palms are lost if the finest maps get a low rank too.
        rank=lambda shape: {(256, 12): 64, (256, 6): 96}.get((shape[1], shape[2])),
    )


def _batch(examples: Examples, count: int, share: float, random: np.random.Generator) -> Batch:
    records = examples.draw(count, random)
    images = records["image"] * np.float32(1 / 255)
    for image, mask in zip(images, records["mask"], strict=True):
        if (chance := random.random()) < 2 * share:
            image[:] = (
                gloved(image, mask / np.float32(255), random) if chance < 1.3 * share else recoloured(image, random)
            )
        image[:] = degraded(image, MotionBlur(share, 7), random)
    return records, images
