"""Training the depth networks in two rounds. The second adds blurred frames, and what fooled the networks before."""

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
from handspan.depth.architecture import FINDER, POSER, SCOUT, Architecture
from handspan.depth.networks import Weights, read_weights, write_weights
from handspan.depth.windows import FARTHEST, NEAREST
from handspan.training.depth.examples import CLEAR, ON_HAND, Examples, Places, Report
from handspan.training.depth.hard_negatives import find_lures
from handspan.training.depth.module import WindowNetwork
from handspan.training.depth.sources import DepthRun, labelled, rendered
from handspan.training.depth.training_set import BATCHES, TrainingSet, loss_of
from handspan.training.loop import fit, gpu_loaders
from handspan.training.workspace import work_for

_FRAMES, _STEPS, _FINE_STEPS = 24_000, 12_000, 1000
_RATE, _FINE_RATE = 2.5e-3, 4e-4
# The others' steps in a round, against the poser's in both; and the poser's share in the first.
_SHARES, _FIRST_ROUND = {SCOUT: 0.4, FINDER: 1, POSER: 1}, 0.5


def train_to_file(output: Path, run: DepthRun, start: Path | None) -> None:
    """Fine-tune on the samples or, without them, learn from rendered frames. Work in progress stays beside `output`."""
    weights = read_weights(start) if start or run.samples else {}
    own = labelled(run.samples, run.side) if run.samples else None
    steps, work = run.steps or (_FINE_STEPS if weights else _STEPS), work_for(output, run.seed)

    def examples(second: bool) -> tuple[Examples, Examples]:
        return (own, own) if own else rendered(work, run.frames or _FRAMES, run.seed, run.workers, blurred=second)

    first = examples(False)
    # Checkpoints belong to one set of labels and one start.
    identity = hashlib.sha256(b"".join(map(np.ndarray.tobytes, [first[0].centres, *weights.values()]))).hexdigest()
    checkpoints = made(work / f"{identity[:12]}-{steps}")
    # Threads do not survive a fork, and a core for each network is the better use of two.
    torch.set_num_threads(1)
    trainer = _Trainer(checkpoints, steps, _FINE_RATE if weights else _RATE, run.seed, run.workers, run.report)
    weights = trainer.round(*first, weights, second=False)
    del first
    write_weights(output, trainer.round(*examples(True), weights, second=True))
    shutil.rmtree(work)


@dataclass(frozen=True)
class _Trainer:
    folder: Path
    steps: int
    rate: float
    seed: int
    workers: int
    report: Report

    def round(self, frames: Examples, close_ups: Examples, start: Weights, second: bool) -> Weights:
        slot, apart = frames.nearest_hand(frames.places)
        on_hands = frames.places[(apart < ON_HAND) & frames.usable[frames.places.frame, slot]]
        if not len(on_hands):
            raise HandspanError(f"frames: none has readings on a hand that is from {NEAREST} to {FARTHEST} m away")
        material = partial(TrainingSet, frames, close_ups, on_hands, clear := frames.places[apart > CLEAR], second)
        scout = {} if second else self._train(material(clear), start, SCOUT)
        if not (path := self.folder / f"lures{'-2' * second}.npz").exists():
            write_arrays(path, vars(find_lures(frames, clear, start | scout, second, self.workers)))
        train = partial(self._train, material(Places(**read_arrays(path))), start)
        networks, workers = [POSER, FINDER, SCOUT][: 2 + second], 1 if torch.cuda.is_available() else self.workers
        return scout | {
            name: part for trained in forked_map(train, networks, workers) for name, part in trained.items()
        }

    def _train(self, material: TrainingSet, start: Weights, architecture: Architecture) -> Weights:
        """The small networks run a whole schedule in each round; the poser runs one over both."""
        torch.manual_seed(self.seed)
        module = WindowNetwork(architecture)
        names = {key: f"{architecture.name}.{key}" for key in module.state_dict()}
        if start:
            module.load_state_dict({key: torch.from_numpy(start[name]) for key, name in names.items()})
        steps, again = max(1, round(_SHARES[architecture] * self.steps)), material.second and architecture != POSER
        until = round(_FIRST_ROUND * steps) if architecture == POSER and not material.second else steps
        checkpoint = self.folder / f"{architecture.name}{'-2' * again}.pt"
        draw, loss = partial(BATCHES[architecture], material), partial(loss_of, module)
        report, loaders = partial(self.report, architecture.name, steps), gpu_loaders(self.workers)
        fit(module, draw, loss, steps, self.seed + again, checkpoint, report, self.rate, until, loaders)
        return {names[key]: value.cpu().numpy().astype(np.float16) for key, value in module.state_dict().items()}
