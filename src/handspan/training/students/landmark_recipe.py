"""Distilling the lite landmark network: first the stem on the teacher's features, then all of it on the outputs too."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from handspan.core.arrays import Array
from handspan.inference.mediapipe_backend import CROP_SIZE
from handspan.inference.network_files import LITE_LANDMARK, write_network
from handspan.tracking.bones import bone_distances
from handspan.training.loop import Progress, fit
from handspan.training.students.augment import MotionBlur, corrupted
from handspan.training.students.crops import STUDENT_SIZE, crops
from handspan.training.students.examples import Examples, chosen_photos
from handspan.training.students.layers import CONV, Layer, as_tensor, read_layers, written
from handspan.training.students.network import Stem, Student, Tail, feature_error
from handspan.training.workspace import work_for

# Tensor numbers in the teacher's file. The student's stem replaces everything up to STEM.
STEM, REDUCED, MIDDLE, DEEP = 122, 125, 144, 159
SCORE_LOGIT, SIDE_LOGIT, JOINTS = 165, 163, 167
_OUTPUTS = [JOINTS, 166, 164, 168]
_SHAPES = {
    STEM: (28, 28, 24),
    REDUCED: (14, 14, 48),
    MIDDLE: (14, 14, 64),
    DEEP: (7, 7, 112),
    SCORE_LOGIT: (1,),
    SIDE_LOGIT: (1,),
    JOINTS: (63,),
}
_WIDTHS, _BATCH, _SAMPLE = (32, 32), 12, 200
_STEM_RATE, _TUNING_RATE = 8e-3, 2.5e-3
# The stem alone can undo little blur, so most is kept for when the later layers learn too.
_STEM_BLUR, _TUNING_BLUR = MotionBlur(0.12, 10), MotionBlur(0.25, 14)
# How much each of the teacher's feature maps counts, in each stage.
_STEM_LOSSES = {STEM: 1.0, REDUCED: 1.0}
_TUNING_LOSSES = {STEM: 0.3, MIDDLE: 1.0, DEEP: 1.0}
_JOINT_WEIGHT, _LOGIT_WEIGHT = 0.03, 0.3

Batch = tuple[Array, Array, Array]
"""Cached records, their corrupted crops, and how much each cell of the `STEM` grid matters."""


def train_student(
    folder: Path, output: Path, *, photos: int, stem_steps: int, tuning_steps: int, seed: int, report: Progress
) -> None:
    """Write a LiteRT model. Features and checkpoints wait in a folder beside it, from which a run resumes."""
    random, teacher = np.random.default_rng(seed), read_layers(LITE_LANDMARK.read_bytes())
    chosen, work = chosen_photos(folder, photos, random), work_for(output, seed)
    examples = Examples(chosen, crops, teacher, CROP_SIZE, _SHAPES, work / str(photos), seed)
    torch.manual_seed(seed)
    student = LandmarkStudent(teacher, examples.draw(_SAMPLE, random))
    checkpoint, draw = work / f"{photos}-{stem_steps}.pt", partial(_batch, examples, _STEM_BLUR)
    student.tail.requires_grad_(False)
    fit(student, draw, student.stem_loss, stem_steps, seed, checkpoint, report, _STEM_RATE)

    def report_tuning(step: int, loss: float) -> None:
        report(stem_steps + step, loss)

    checkpoint = checkpoint.with_stem(f"{checkpoint.stem}-{tuning_steps}")
    student.tail.requires_grad_(True)
    draw = partial(_batch, examples, _TUNING_BLUR)
    fit(student, draw, student.tuning_loss, tuning_steps, seed + 1, checkpoint, report_tuning, _TUNING_RATE)
    write_network(output, student.cpu().exported())
    shutil.rmtree(work)


class LandmarkStudent(Student):
    """With its losses. `records` are a sample of the cache, for the features' scales."""

    def __init__(self, teacher: list[Layer], records: Array) -> None:
        maps = {tensor: as_tensor(records[str(tensor)]) for tensor in (STEM, REDUCED, MIDDLE, DEEP)}
        tail = Tail(teacher, lambda layer: layer.kind == CONV and STEM < layer.output <= MIDDLE)
        super().__init__(Stem(_WIDTHS, STEM, maps[STEM]), tail)
        self._variances = {tensor: each.var(dim=(0, 2, 3)).mean().item() for tensor, each in maps.items()}

    def stem_loss(self, batch: Batch, device: torch.device) -> Tensor:
        return self._feature_loss(self(as_tensor(batch[1], device), [REDUCED]), batch, _STEM_LOSSES)

    def tuning_loss(self, batch: Batch, device: torch.device) -> Tensor:
        wanted = {tensor: as_tensor(batch[0][str(tensor)], device) for tensor in (SCORE_LOGIT, SIDE_LOGIT, JOINTS)}
        found, score = self(as_tensor(batch[1], device), wanted), wanted[SCORE_LOGIT].sigmoid()
        joints = (score * (found[JOINTS].float() - wanted[JOINTS]).view(-1, 21, 3).norm(dim=2)).mean()
        # The teacher's probabilities as targets keep the student's calibrated alike.
        logits = functional.binary_cross_entropy_with_logits(found[SCORE_LOGIT], score)
        logits += functional.binary_cross_entropy_with_logits(found[SIDE_LOGIT], wanted[SIDE_LOGIT].sigmoid(), score)
        return self._feature_loss(found, batch, _TUNING_LOSSES) + _JOINT_WEIGHT * joints + _LOGIT_WEIGHT * logits

    def exported(self) -> bytes:
        """With the teacher's outputs, in pixels of its own, smaller crop."""
        layers = [
            replace(layer, weights=[each * (STUDENT_SIZE / CROP_SIZE) for each in layer.weights])
            if layer.output == JOINTS
            else layer
            for layer in self.layers(_OUTPUTS)
        ]
        return written(layers, _OUTPUTS, STUDENT_SIZE)

    def _feature_loss(self, found: dict[int, Tensor], batch: Batch, weights: dict[int, float]) -> Tensor:
        device, losses = found[STEM].device, []
        for tensor, weight in weights.items():
            errors = found[tensor].float() - as_tensor(batch[0][str(tensor)], device)
            losses.append(weight * feature_error(errors, as_tensor(batch[2], device)[:, None], self._variances[tensor]))
        return torch.stack(losses).sum()


def _batch(examples: Examples, blur: MotionBlur, random: np.random.Generator) -> Batch:
    records = examples.draw(_BATCH, random)
    distances = bone_distances(records[str(JOINTS)].reshape(-1, 21, 3) / np.float32(CROP_SIZE), _SHAPES[STEM][0])
    clean = records["crop"] / np.float32(255)
    spoiled = np.stack([corrupted(crop, each, blur, random) for crop, each in zip(clean, distances, strict=True)])
    return records, spoiled, 0.15 + 2 * np.exp(-((distances / 0.08) ** 2))
