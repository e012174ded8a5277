"""Training a gesture model: an ensemble whose members train side by side, one to a core."""

import hashlib
import multiprocessing
import os
import shutil
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from handspan.core.arrays import Array
from handspan.core.files import made
from handspan.datasets.ipn import Recording
from handspan.gestures.architecture import LAYERS
from handspan.gestures.model import GestureModel
from handspan.gestures.probabilities import Heads
from handspan.training.gestures.augment import varied_features
from handspan.training.gestures.module import GestureModule
from handspan.training.gestures.sequences import IGNORED, Corpus, Splicer
from handspan.training.loop import fit

_SEQUENCES, _SEQUENCE_STEPS = 30, 128
_HEAD_WEIGHTS = (1, 1, 0.2)
# Learning rates: from scratch, and fine-tuning.
_RATE, _SAME_CLASSES_RATE, _NEW_CLASSES_RATE = 6e-3, 1.5e-3, 4e-3
# One thread a worker; and glibc would hand each batch's memory back to the system, only to fault it in again.
_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
}


@dataclass(frozen=True)
class _Run:
    corpus: Corpus
    start: GestureModel | None
    steps: int
    seed: int
    checkpoints: Path
    report: Callable[[int, int, float], None]


def train_gestures(
    recordings: Sequence[Recording],
    output: Path,
    *,
    heads: Heads,
    start: GestureModel | None,
    members: int,
    steps: int,
    seed: int,
    workers: int,
    report: Callable[[int, int, float], None],
) -> None:
    """Write a model to `output`. The same call goes on from the checkpoints that an interrupted one left beside it.

    Each member is fine-tuned from one of `start`'s, if that is given.
    `report` gets a member's number, its steps done and its loss; it is called in the worker, so it must pickle.
    """
    digest = hashlib.sha256(repr((heads, steps, seed, [(r.name, r.subject, r.segments) for r in recordings])).encode())
    for array in [*(recording.poses for recording in recordings), *(start.layers.values() if start else ())]:
        digest.update(array.tobytes())
    corpus = Corpus(recordings, heads)
    checkpoints = made(output.with_name(f"{output.name}.checkpoints-{digest.hexdigest()[:8]}"))

    os.environ.update(_WORKER_ENVIRONMENT)
    run = _Run(corpus, start, steps, seed, checkpoints, report)
    spawning = multiprocessing.get_context("spawn")
    with spawning.Pool(min(workers, members), signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        trained = pool.map(partial(_train_member, run), range(members), chunksize=1)
    layers = {name: np.stack([member[name] for member in trained]) for name in LAYERS}
    videos = {*(recording.name for recording in recordings), *(start.training_videos if start else ())}
    GestureModel(layers, heads, tuple(sorted(videos))).save(output)
    shutil.rmtree(checkpoints)


def _train_member(run: _Run, member: int) -> dict[str, NDArray[np.float32]]:
    seed = int(np.random.default_rng([run.seed, member]).integers(2**62))
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    heads = run.corpus.heads
    module, rate = GestureModule(heads.size), _RATE
    if run.start:
        same = run.start.heads == heads
        kept = [name for name in LAYERS if same or name != "heads"]
        module.load_affine_layers({name: run.start.layers[name][member % run.start.members] for name in kept})
        rate = _SAME_CLASSES_RATE if same else _NEW_CLASSES_RATE
    checkpoint = run.checkpoints / f"member-{member}.pt"
    draw, loss = partial(_batch, run.corpus), partial(_loss, module, heads)
    fit(module, draw, loss, run.steps, seed, checkpoint, partial(run.report, member), rate)
    return module.affine_layers()


def _batch(corpus: Corpus, random: np.random.Generator) -> tuple[Array, Array]:
    splicer = Splicer(corpus, random)
    examples = [splicer.draw(_SEQUENCE_STEPS) for _ in range(_SEQUENCES)]
    inputs = varied_features(np.stack([example.poses for example in examples]), random)
    return inputs, np.concatenate([example.targets for example in examples])


def _loss(module: GestureModule, heads: Heads, batch: tuple[Array, Array], device: torch.device) -> Tensor:
    inputs, targets = (torch.from_numpy(part).to(device) for part in batch)
    logits = module(inputs).float().flatten(0, 1)
    losses = [
        weight * functional.cross_entropy(logits[:, head], target, reduction="sum") / (target != IGNORED).sum().clamp(1)
        for head, weight, target in zip(heads.distributions, _HEAD_WEIGHTS, targets.T, strict=True)
    ]
    return torch.stack(losses).sum()
