"""Training the depth networks in two rounds. Each renders its own frames, and mines hard negatives in them."""

import hashlib
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from handspan.core.errors import HandspanError
from handspan.core.files import made
from handspan.core.npz import read_arrays, write_arrays
from handspan.core.parallel import forked_map
from handspan.depth.architecture import POSE, PROPOSAL, VERIFICATION, Architecture
from handspan.depth.networks import Weights, read_weights, write_weights
from handspan.depth.provenance import TRAINING_SEQUENCES, recorded
from handspan.depth.windows import FARTHEST, NEAREST
from handspan.training.depth.hard_negatives import mine_hard_negatives
from handspan.training.depth.labelled_frames import NEGATIVE_RADIUS, POSITIVE_RADIUS, LabelledFrames, Locations, Report
from handspan.training.depth.module import WindowNetwork
from handspan.training.depth.sources import DepthRun, labelled, rendered
from handspan.training.depth.training_set import BATCHES, TrainingSet, loss_of
from handspan.training.loop import fit, gpu_loaders
from handspan.training.workspace import work_for

_FRAMES, _STEPS, _FINE_TUNING_STEPS = 24_000, 18_000, 1000
# From scratch; from given networks on rendered frames; and on a data set, which is small enough to overfit.
_RATE, _CONTINUING_RATE, _FINE_TUNING_RATE = 2.5e-3, 1e-3, 4e-4
# Each network's steps as a share of the run's (in each round, but for the pose network, whose schedule spans both), and
# the share of the pose network's that falls in the first round.
_SHARES, _FIRST_ROUND = {PROPOSAL: 0.25, VERIFICATION: 0.4, POSE: 1}, 0.5


def train_depth_networks(output: Path, run: DepthRun, start: Path | None) -> None:
    """Fine-tune on the samples or, without them, train on rendered frames. Checkpoints are kept beside `output`."""
    weights = read_weights(start) if start or run.samples else {}
    sequences = [*np.ravel(weights.pop(TRAINING_SEQUENCES, [])), *run.sequences]
    from_samples = labelled(run.samples, run.side) if run.samples else None
    steps, work = run.steps or (_FINE_TUNING_STEPS if weights else _STEPS), work_for(output, run.seed)

    def frames_for(second_round: bool) -> tuple[LabelledFrames, LabelledFrames]:
        if from_samples:
            return from_samples, from_samples
        return rendered(work, run.frames or _FRAMES, run.seed, run.workers, int(second_round))

    first = frames_for(False)
    # Checkpoints belong to one set of labels and one set of initial weights.
    identity = hashlib.sha256(b"".join(map(np.ndarray.tobytes, [first[0].centres, *weights.values()]))).hexdigest()
    checkpoints = made(work / f"{identity[:12]}-{steps}")
    # Threads do not survive a fork, and a core for each network is faster than sharing them.
    torch.set_num_threads(1)
    rate = _FINE_TUNING_RATE if run.samples else _CONTINUING_RATE if weights else _RATE
    trainer = _Trainer(checkpoints, steps, rate, run.seed, run.workers, run.report)
    weights = trainer.round(*first, weights, second_round=False)
    del first
    write_weights(output, trainer.round(*frames_for(True), weights, second_round=True) | recorded(sequences))
    shutil.rmtree(work)


@dataclass(frozen=True)
class _Trainer:
    folder: Path
    steps: int
    rate: float
    seed: int
    workers: int
    report: Report

    def round(self, frames: LabelledFrames, close_ups: LabelledFrames, start: Weights, second_round: bool) -> Weights:
        slot, distances = frames.nearest_hand(frames.locations)
        positives = frames.locations[(distances < POSITIVE_RADIUS) & frames.usable[frames.locations.frame, slot]]
        if not len(positives):
            raise HandspanError(f"frames: none has readings on a hand that is from {NEAREST} to {FARTHEST} m away")
        negatives = frames.locations[distances > NEGATIVE_RADIUS]
        training_set = partial(TrainingSet, frames, close_ups, positives, negatives, second_round)
        proposal = {} if second_round else self._train(training_set(negatives), start, PROPOSAL)
        if not (path := self.folder / f"hard-negatives{'-2' * second_round}.npz").exists():
            write_arrays(
                path, vars(mine_hard_negatives(frames, negatives, start | proposal, bool(start), self.workers))
            )
        train = partial(self._train, training_set(Locations(**read_arrays(path))), start)
        networks = [POSE, VERIFICATION, PROPOSAL][: 2 + second_round]
        workers = 1 if torch.cuda.is_available() else self.workers
        return proposal | {
            name: part for trained in forked_map(train, networks, workers) for name, part in trained.items()
        }

    def _train(self, training_set: TrainingSet, start: Weights, architecture: Architecture) -> Weights:
        """The two small networks run a whole schedule in each round; the pose network runs one over both."""
        torch.manual_seed(self.seed)
        module = WindowNetwork(architecture)
        names = {key: f"{architecture.key}.{key}" for key in module.state_dict()}
        if start:
            module.load_state_dict({key: torch.from_numpy(start[name]) for key, name in names.items()})
        steps = max(1, round(_SHARES[architecture] * self.steps))
        restarted = training_set.second_round and architecture != POSE
        until = round(_FIRST_ROUND * steps) if architecture == POSE and not training_set.second_round else steps
        checkpoint = self.folder / f"{architecture.name}{'-2' * restarted}.pt"
        sample_batch, loss = partial(BATCHES[architecture], training_set), partial(loss_of, module)
        report, loaders = partial(self.report, architecture.name, steps), gpu_loaders(self.workers)
        fit(module, sample_batch, loss, steps, self.seed + restarted, checkpoint, report, self.rate, until, loaders)
        return {names[key]: value.cpu().numpy().astype(np.float16) for key, value in module.state_dict().items()}
