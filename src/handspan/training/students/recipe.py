"""Distilling the lite landmark network: first the stem on the teacher's features, then all of it on the outputs too."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.inference.mediapipe_backend import CROP_SIZE
from handspan.inference.network_files import write_network
from handspan.media.images import is_image
from handspan.training.loop import Progress, fit
from handspan.training.students.augment import MotionBlur, bone_distances, corrupted
from handspan.training.students.crops import cached_crops
from handspan.training.students.export import exported
from handspan.training.students.network import Stem, Tail
from handspan.training.students.teacher import DEEP, JOINTS, MIDDLE, REDUCED, SCORE_LOGIT, SHAPES, SIDE_LOGIT, STEM
from handspan.training.workspace import work_for

_PHOTOS_PER_SHARD, _BATCH = 100, 12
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
    chosen, work = _chosen_photos(folder, photos, np.random.default_rng(seed)), work_for(output, seed)
    shards = [
        cached_crops(chosen[start:][:_PHOTOS_PER_SHARD], work / f"{photos}-{n}.npy", np.random.default_rng([seed, n]))
        for n, start in enumerate(range(0, len(chosen), _PHOTOS_PER_SHARD))
    ]
    torch.manual_seed(seed)
    student, draw = Student(shards[0]), partial(_batch, shards, _STEM_BLUR)
    checkpoint = work / f"{photos}-{stem_steps}.pt"
    student.tail.requires_grad_(False)
    fit(student, draw, student.stem_loss, stem_steps, seed, checkpoint, report, _STEM_RATE)

    def report_tuning(step: int, loss: float) -> None:
        report(stem_steps + step, loss)

    checkpoint = checkpoint.with_stem(f"{checkpoint.stem}-{tuning_steps}")
    student.tail.requires_grad_(True)
    draw = partial(_batch, shards, _TUNING_BLUR)
    fit(student, draw, student.tuning_loss, tuning_steps, seed + 1, checkpoint, report_tuning, _TUNING_RATE)
    write_network(output, exported(student.stem, student.tail))
    shutil.rmtree(work)


class Student(nn.Module):
    """With its losses. `records` are a sample of the cache, for the features' scales."""

    def __init__(self, records: Array) -> None:
        super().__init__()
        maps = {tensor: _tensor(records[str(tensor)][:200]) for tensor in (STEM, REDUCED, MIDDLE, DEEP)}
        self._variances = {tensor: each.var(dim=(0, 2, 3)).mean().item() for tensor, each in maps.items()}
        self.stem, self.tail = Stem(maps[STEM].mean(dim=(0, 2, 3)), maps[STEM].std(dim=(0, 2, 3))), Tail()

    def stem_loss(self, batch: Batch, device: torch.device) -> Tensor:
        return self._feature_loss(self.tail(self.stem(_tensor(batch[1], device)), REDUCED), batch, _STEM_LOSSES)

    def tuning_loss(self, batch: Batch, device: torch.device) -> Tensor:
        found = self.tail(self.stem(_tensor(batch[1], device)), JOINTS)
        wanted = {tensor: _tensor(batch[0][str(tensor)], device) for tensor in (SCORE_LOGIT, SIDE_LOGIT, JOINTS)}
        score = wanted[SCORE_LOGIT].sigmoid()
        joints = (score * (found[JOINTS].float() - wanted[JOINTS]).view(-1, 21, 3).norm(dim=2)).mean()
        # The teacher's probabilities as targets keep the student's calibrated alike.
        logits = functional.binary_cross_entropy_with_logits(found[SCORE_LOGIT], score)
        logits += functional.binary_cross_entropy_with_logits(found[SIDE_LOGIT], wanted[SIDE_LOGIT].sigmoid(), score)
        return self._feature_loss(found, batch, _TUNING_LOSSES) + _JOINT_WEIGHT * joints + _LOGIT_WEIGHT * logits

    def _feature_loss(self, found: dict[int, Tensor], batch: Batch, weights: dict[int, float]) -> Tensor:
        """Each crop's relative root mean square error, so that the hopelessly corrupted ones do not dominate."""
        device, losses = found[STEM].device, []
        for tensor, weight in weights.items():
            errors = (found[tensor].float() - _tensor(batch[0][str(tensor)], device)).square().mean(dim=1)
            importance = functional.adaptive_avg_pool2d(_tensor(batch[2], device), SHAPES[tensor][0])
            losses.append(weight * ((errors * importance).mean(dim=(1, 2)) / self._variances[tensor]).sqrt().mean())
        return torch.stack(losses).sum()


def _chosen_photos(folder: Path, limit: int, random: np.random.Generator) -> list[Path]:
    """Up to `limit` from each subfolder, shuffled."""
    groups: dict[Path, list[Path]] = {}
    for path in filter(is_image, sorted(folder.rglob("*"))):
        groups.setdefault(path.parent, []).append(path)
    if not groups:
        raise HandspanError(f"{folder}: holds no photos")
    photos = [group[index] for group in groups.values() for index in random.permutation(len(group))[:limit]]
    return [photos[index] for index in random.permutation(len(photos))]


def _batch(shards: Sequence[Array], blur: MotionBlur, random: np.random.Generator) -> Batch:
    chosen = [shards[index] for index in random.integers(len(shards), size=_BATCH)]
    records = np.concatenate([shard[random.integers(len(shard)) :][:1] for shard in chosen])
    distances = bone_distances(records[str(JOINTS)].reshape(-1, 21, 3) / np.float32(CROP_SIZE), SHAPES[STEM][0])
    clean = records["crop"] / np.float32(255)
    crops = np.stack([corrupted(crop, each, blur, random) for crop, each in zip(clean, distances, strict=True)])
    return records, crops, 0.15 + 2 * np.exp(-((distances / 0.08) ** 2))


def _tensor(array: Array, device: torch.device | None = None) -> Tensor:
    """In float32, with the channels of images second, as PyTorch wants them."""
    tensor = torch.tensor(np.ascontiguousarray(array), device=device).float()
    return tensor.permute(0, 3, 1, 2) if tensor.ndim == 4 else tensor
