"""Training a depth baseline, on rendered frames or labelled ones."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

from handspan.baselines.depth.methods import method_class, train_method
from handspan.baselines.depth.training_set import TrainingSet
from handspan.core.files import made
from handspan.synth.frames import CLOSE_UP, Recipe
from handspan.synth.shards import on_processes, write_shards
from handspan.training.depth.labelled_frames import LabelledFrames
from handspan.training.depth.sources import DepthRun, labelled
from handspan.training.workspace import work_for

_FRAMES, _STEPS, _CLOSE_UPS_PER_FRAME = 6000, 2000, 5
# The shares without clutter, of whole frames and of close-ups.
_PLAIN_FRAMES, _PLAIN_CLOSE_UPS = 0.1, 0.3


def training_set_of(work: Path, run: DepthRun) -> TrainingSet:
    """Without samples, frames are rendered into the folder `work`."""

    def rendered(name: str, recipe: Recipe, count: int, plain: float, number: int) -> LabelledFrames:
        plans = [(name, recipe, 1 - plain), (f"plain-{name}", replace(recipe, clutter=False), plain)]
        shards = []
        for index, (key, variant, share) in enumerate(plans):
            length, seed = max(1, round(share * count)), 4 * run.seed + number + index
            shards += write_shards(
                work / key, variant, length, seed=seed, mapper=on_processes(run.workers), compress=False
            )
        return LabelledFrames.read(shards)

    frames, steps = run.frames or _FRAMES, run.steps or _STEPS
    if run.samples:
        whole = close_ups = labelled(run.samples, run.side)
    else:
        whole, recipe = rendered("frames", Recipe(), frames, _PLAIN_FRAMES, 0), Recipe(CLOSE_UP, close_up=True)
        close_ups = rendered("close-ups", recipe, _CLOSE_UPS_PER_FRAME * frames, _PLAIN_CLOSE_UPS, 2)
    folder = made(work / f"{hashlib.sha256(whole.centres.tobytes()).hexdigest()[:12]}-{steps}")
    return TrainingSet(whole, close_ups, steps, run.seed, run.workers, folder, run.report)


def train_baseline(name: str, output: Path, run: DepthRun) -> None:
    # Some need PyTorch, whose absence should be reported before minutes of rendering.
    method_class(name)
    work = work_for(output, run.seed)
    train_method(name, training_set_of(work, run), output, run.sequences)
    shutil.rmtree(work)
