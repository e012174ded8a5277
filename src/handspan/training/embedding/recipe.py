"""Training the embedding: the gesture network learns to tell invented gestures apart, and loses its last layer."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from handspan.core.arrays import Array
from handspan.core.vocabulary import ACTIONS, NO_GESTURE
from handspan.datasets.annotations import FRAME_RATE
from handspan.datasets.ipn import FRAME_SIZE, Recording
from handspan.gestures.embedding import TRUNK_LAYERS, Embedding, embedded
from handspan.gestures.features import STEPS_PER_SECOND, in_view, seen
from handspan.training.embedding.performances import Performer
from handspan.training.embedding.training_set import TrainingSet, allowed_segments
from handspan.training.gestures.augment import varied_features
from handspan.training.gestures.hard_negatives import IdleMotion
from handspan.training.gestures.module import GestureModule
from handspan.training.gestures.sequences import IGNORED
from handspan.training.loop import Progress, fit
from handspan.training.workspace import checkpoint_for

_SEQUENCES, _SEQUENCE_STEPS = 30, 128
_OUTPUTS, _SHARPNESS = 96, 16
_USUAL_STATES, _IDLE_STATES, _IDLE_SEQUENCES = 10_000, 3000, 300
# The first steps of a segment still remember the one before.
_SETTLING_STEPS = 8


def train_embedding(
    recordings: Sequence[Recording],
    output: Path,
    *,
    withheld: Collection[str],
    steps: int,
    seed: int,
    workers: int,
    report: Progress,
) -> None:
    """Write an embedding that has seen nothing of the `withheld` gestures. A checkpoint waits beside it meanwhile."""
    random = np.random.default_rng(seed)
    performer = Performer(TrainingSet(recordings, withheld, random), random)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    network, classes = GestureModule(_OUTPUTS), nn.Linear(_OUTPUTS, performer.classes, bias=False)

    def draw(random: np.random.Generator) -> tuple[Array, Array]:
        poses, targets = map(
            np.stack, zip(*(performer.draw(_SEQUENCE_STEPS, random) for _ in range(_SEQUENCES)), strict=True)
        )
        return varied_features(poses, random), targets.ravel()

    def loss_of(batch: tuple[Array, Array], device: torch.device) -> Tensor:
        inputs, targets = (torch.from_numpy(part).to(device) for part in batch)
        outputs = network(inputs).flatten(0, 1)[targets != IGNORED].float()
        cosines = functional.normalize(outputs) @ functional.normalize(classes.weight).T
        return functional.cross_entropy(_SHARPNESS * cosines.float(), targets[targets != IGNORED])

    checkpoint = checkpoint_for(output, [recording.name for recording in recordings], steps, seed, sorted(withheld))
    fit(nn.ModuleList([network, classes]), draw, loss_of, steps, seed, checkpoint, report, loaders=workers - 1)
    trained = network.affine_layers()
    layers = {name: trained[name].astype(np.float16).astype(np.float32)[None] for name in TRUNK_LAYERS}
    with_negatives(layers, recordings, withheld, seed).save(output)
    checkpoint.unlink()


def with_negatives(
    layers: Mapping[str, Array], recordings: Sequence[Recording], withheld: Collection[str], seed: int
) -> Embedding:
    """A trained network, with samples of its states in the recordings and in idle motion."""
    random = np.random.default_rng(seed)
    usual, names = usual_states(layers, recordings, withheld, random)
    poses = seen(np.concatenate([in_view(each.poses[::FRAME_RATE], FRAME_SIZE) for each in recordings]))
    motion = IdleMotion(poses)
    sequences = [motion.excursion(random, pose, True, False)[0] for pose in random.choice(poses, _IDLE_SEQUENCES)]
    states = np.concatenate(embedded(layers, sequences))[np.isfinite(np.concatenate(sequences)[:, 0, 0])]
    idle = random.permutation(states)[:_IDLE_STATES]
    return Embedding(layers, np.concatenate([usual, idle]), np.concatenate([names, [NO_GESTURE] * len(idle)]))


def usual_states(
    layers: Mapping[str, Array], recordings: Sequence[Recording], withheld: Collection[str], random: np.random.Generator
) -> tuple[Array, Array]:
    """A sample of the states in the recordings, and their gestures. Actions are short, so they are sampled densely."""
    streams = [in_view(each.poses[:: FRAME_RATE // STEPS_PER_SECOND], FRAME_SIZE) for each in recordings]
    rows, names, odds = [], [], []
    for recording, states in zip(recordings, embedded(layers, streams), strict=True):
        for segment in allowed_segments(recording, withheld):
            start, end = (int(STEPS_PER_SECOND * time) for time in (segment.start, segment.end))
            rows.append(states[start + _SETTLING_STEPS : end])
            names += [segment.gesture] * len(rows[-1])
            odds += [3 if segment.gesture in ACTIONS else 1.5 if segment.gesture == NO_GESTURE else 1] * len(rows[-1])
    kept = random.choice(len(names), min(_USUAL_STATES, len(names)), replace=False, p=np.divide(odds, sum(odds)))
    return np.concatenate(rows)[kept], np.array(names)[kept]
