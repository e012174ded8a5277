"""Training a detector or classifier, with the official sampling and augmentation."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from handspan.baselines import build
from handspan.baselines.video import clips as defaults
from handspan.baselines.video.clips import DETECTOR_CLASSES, ClipModel, centred, pretrained
from handspan.baselines.video.extra_channel import ExtraChannel
from handspan.baselines.video.frame_cache import decoded
from handspan.baselines.video.hierarchy import clip_rows
from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.vocabulary import NO_GESTURE, Segment
from handspan.datasets.annotations import FRAME_RATE
from handspan.datasets.videos import LabelledVideo
from handspan.synth.filters import gaussian_blur
from handspan.training.loop import Progress, fit, process_group
from handspan.training.workspace import checkpoint_for

_SCALES = 2 ** (-np.arange(5) / 4)
_ELASTIC_CHANCE, _ELASTIC_SIGMA = 0.5, 2.0
_RATES = {"reslight10": 2e-3, "c3d": 1e-4, "resnet50": 6e-4, "resnext101": 6e-4}
_FINE_TUNING = 0.3


@dataclass(frozen=True)
class ClipRun:
    name: str
    detector: bool
    extra: str | None
    start: Path | None
    side: int
    frames: int | None
    batch: int
    steps: int
    seed: int


def train_clips(
    videos: Sequence[LabelledVideo],
    gestures: Sequence[str],
    run: ClipRun,
    output: Path,
    cache: Path,
    workers: int,
    report: Progress,
) -> None:
    extra = ExtraChannel.chosen(run.extra) if run.extra else None
    classes = DETECTOR_CLASSES if run.detector else gestures
    length = run.frames or (defaults.DETECTOR_FRAMES if run.detector else defaults.CLASSIFIER_FRAMES)
    torch.manual_seed(run.seed)
    shape = len(classes), 3 + bool(extra)
    network = pretrained(run.name, run.start, *shape) if run.start else build(run.name, *shape)
    images = decoded(videos, cache, run.side, extra, workers)
    examples = [
        (frames, segment, int(segment.gesture != NO_GESTURE) if run.detector else classes.index(segment.gesture))
        for video, frames in zip(videos, images, strict=True)
        for segment in _with_gaps_labelled(video.segments, len(frames) / FRAME_RATE)
        if run.detector or segment.gesture != NO_GESTURE
    ]
    if not examples:
        raise HandspanError(f"{videos[0].path.parent}: its labels hold no gesture to learn")

    def sample_batch(random: np.random.Generator) -> tuple[Array, Array, Array]:
        chosen = [examples[index] for index in random.integers(len(examples), size=run.batch)]
        squares = []
        for frames, segment, _ in chosen:
            top, left = random.integers(np.subtract(frames.shape[1:3], run.side) + 1)
            squares.append(
                frames[
                    clip_rows(segment, len(frames), length, random.random()),
                    top : top + run.side,
                    left : left + run.side,
                ]
            )
        return (
            np.stack(squares),
            np.stack([_augmentation_grid(run.side, random) for _ in chosen]),
            np.array([label for *_, label in chosen]),
        )

    def loss_of(batch: tuple[Array, Array, Array], device: torch.device) -> Tensor:
        squares, warps, labels = (torch.from_numpy(part).to(device) for part in batch)
        stacked = squares.permute(0, 4, 1, 2, 3).flatten(1, 2).float()
        warped = functional.grid_sample(stacked, warps, padding_mode="border", align_corners=False)
        # PyTorch's 3D convolutions in bfloat16 give NaN, or crash, on some CPUs.
        with torch.autocast(device.type, torch.bfloat16, enabled=squares.is_cuda and torch.is_autocast_enabled()):
            logits = network(centred(warped.view(len(warped), -1, length, run.side, run.side)))
        return functional.cross_entropy(logits.float(), labels)

    checkpoint = checkpoint_for(output, run, [(video.name, video.segments) for video in videos])
    rate = _RATES[run.name] * (_FINE_TUNING if run.start else 1)
    with process_group() as is_rank_0:
        fit(network, sample_batch, loss_of, run.steps, run.seed, checkpoint, report, rate)
        if is_rank_0:
            names = [video.name for video in videos]
            ClipModel(run.name, network.cpu(), classes, length, run.side, extra, names).save(output)
            checkpoint.unlink()


def _with_gaps_labelled(segments: Sequence[Segment], seconds: float) -> list[Segment]:
    """nvGesture labels only its gestures, so the gaps between them become `no_gesture` segments."""
    if any(segment.gesture == NO_GESTURE for segment in segments):
        return list(segments)
    gaps = zip([0.0, *(each.end for each in segments)], [*(each.start for each in segments), seconds], strict=True)
    return [*segments, *(Segment(NO_GESTURE, start, end) for start, end in gaps if end - start > 0.3)]


def _augmentation_grid(side: int, random: np.random.Generator) -> Array:
    """(side, side, 2): the sampling grid of a crop at one of five scales, half the time with elastic distortion."""
    scale, steps = random.choice(_SCALES), (2 * np.arange(side) + 1) / side - 1
    grid = scale * np.stack(np.meshgrid(steps, steps), axis=-1) + (1 - scale) * random.uniform(-1, 1, 2)
    if random.random() < _ELASTIC_CHANCE:
        grid += 2 * scale / side * gaussian_blur(random.uniform(-1, 1, grid.shape), _ELASTIC_SIGMA)
    return grid.astype(np.float32)
