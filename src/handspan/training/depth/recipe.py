"""Training the depth networks: the scout first, and then the other two on what it falls for."""

import hashlib
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from handspan.core.arrays import read_arrays, write_arrays
from handspan.core.errors import blaming
from handspan.core.hand import Side
from handspan.core.parallel import forked_map
from handspan.core.rotations import Array
from handspan.datasets.samples import Sample
from handspan.depth.architecture import CENTRE, FINDER, IS_HAND, POSER, SCOUT, Architecture
from handspan.depth.networks import UP, Weights, load_network, read_weights, write_weights
from handspan.depth.windows import Windows
from handspan.model.anatomy import DEFAULT_SIZE
from handspan.training.depth.examples import CLEAR, ON_HAND, Examples, Places
from handspan.training.depth.lessons import BATCHES, Material, loss_of
from handspan.training.depth.module import WindowNetwork
from handspan.training.depth.sources import labelled, rendered
from handspan.training.loop import fit

_FRAMES, _STEPS, _FINE_STEPS = 24_000, 12_000, 1000
_SHARES = {SCOUT: 0.4, FINDER: 1, POSER: 1}
_RATE, _FINE_RATE = 2.5e-3, 4e-4
_LURES_A_FRAME, _CHUNK = 12, 2**15


def train_to_file(
    output: Path,
    samples: Sequence[Sample] | None,
    side: Side,
    *,
    start: Path | None,
    frames: int | None,
    steps: int | None,
    seed: int,
    workers: int,
    report: Callable[[str, int, int, float], None],
) -> None:
    """Fine-tune on `samples` or, without them, learn from rendered frames. Work in progress stays beside `output`."""
    weights = read_weights(start) if start or samples else None
    steps = steps or (_FINE_STEPS if weights else _STEPS)
    each = {network: max(1, round(share * steps)) for network, share in _SHARES.items()}
    work = output.with_name(f"{output.name}.seed-{seed}")
    with blaming(work, "cannot be made"):
        work.mkdir(exist_ok=True)
    whole, close_ups = (
        (labelled(samples, side, samples[0].sequence),) * 2
        if samples
        else rendered(work, frames or _FRAMES, seed, workers)
    )
    # Checkpoints belong to one set of labels and one start.
    identity = hashlib.sha256(b"".join(map(np.ndarray.tobytes, [whole.centres, *(weights or {}).values()]))).hexdigest()
    with blaming(work, "cannot be written"):
        (work := work / f"{identity[:12]}-{steps}").mkdir(exist_ok=True)

    def told(network: Architecture, done: int, loss: float) -> None:
        report(network.name, done, each[network], loss)

    write_weights(
        output, _train(whole, close_ups, work, steps=each, start=weights, seed=seed, workers=workers, report=told)
    )
    shutil.rmtree(work.parent)


def _train(
    frames: Examples,
    close_ups: Examples,
    work: Path,
    *,
    steps: Mapping[Architecture, int],
    start: Weights | None,
    seed: int,
    workers: int,
    report: Callable[[Architecture, int, float], None],
) -> Weights:
    """Checkpoints go in the folder `work`, from which a run goes on. With `start`, those weights are fine-tuned."""
    # Threads do not survive a fork, and a core for each network is the better use of two.
    torch.set_num_threads(1)
    slot, apart = frames.nearest_hand(frames.places)
    on_hands = frames.places[(apart < ON_HAND) & frames.usable[frames.places.frame, slot]]
    material = Material(frames, close_ups, on_hands, frames.places[apart > CLEAR], frames.places[:0])

    def train(architecture: Architecture) -> Weights:
        torch.manual_seed(seed)
        module = WindowNetwork(architecture)
        names = {key: f"{architecture.name}.{key}" for key in module.state_dict()}
        if start:
            module.load_state_dict({key: torch.from_numpy(start[name]) for key, name in names.items()})

        def loss(random: np.random.Generator, device: torch.device) -> torch.Tensor:
            return loss_of(module, BATCHES[architecture](material, random), device)

        count, rate = steps[architecture], _FINE_RATE if start else _RATE
        fit(module, loss, count, seed, work / f"{architecture.name}.pt", partial(report, architecture), rate)
        return {names[key]: value.cpu().numpy().astype(np.float16) for key, value in module.state_dict().items()}

    scout = train(SCOUT)
    if not (path := work / "lures.npz").exists():
        write_arrays(path, vars(_lures(frames, material.clear, scout)))
    material = replace(material, lures=Places(**read_arrays(path)))
    finder, poser = forked_map(train, [FINDER, POSER], 1 if torch.cuda.is_available() else workers)
    return scout | finder | poser


def _lures(frames: Examples, clear: Places, weights: Weights) -> Places:
    """The places that are most like hands to the scout, moved to where it puts the hand's centre."""
    scout, scores, moved = load_network(SCOUT, weights), np.zeros(len(clear)), np.zeros_like(clear.point)
    for start in range(0, len(clear), _CHUNK):
        rows = slice(start, start + _CHUNK)
        windows = Windows.facing(clear.point[rows], SCOUT.reach * DEFAULT_SIZE, UP)
        outputs: Array = scout(frames.pictures(clear.frame[rows], windows, SCOUT))
        scores[rows], moved[rows] = outputs[:, IS_HAND], windows.to_camera(outputs[:, None, CENTRE])[:, 0]
    best = Places(clear.frame, moved)[np.argsort(-scores)[: _LURES_A_FRAME * len(frames.centres)]]
    return best[frames.nearest_hand(best)[1] > CLEAR]
