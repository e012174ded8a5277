"""Training a depth baseline, on rendered frames or labelled ones."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from handspan.baselines.depth.lessons import Lessons
from handspan.baselines.depth.methods import train_method
from handspan.core.errors import blaming
from handspan.core.hand import Side
from handspan.datasets.samples import Sample
from handspan.synth.frames import CLOSE_UP, Recipe
from handspan.synth.shards import write_shards
from handspan.training.depth.examples import Examples, Report
from handspan.training.depth.sources import labelled

FRAMES, STEPS = 8000, 3000
_CLOSE_UPS_A_FRAME, _PLAIN_SHARE = 4, 0.25
# Of whole frames. That sensor leaves islands of background, which a detector must learn are not hands.
_BLURRED_SHARE = 0.35


def lessons_of(
    work: Path,
    samples: Sequence[Sample] | None,
    side: Side,
    frames: int | None,
    steps: int | None,
    seed: int,
    workers: int,
    report: Report,
) -> Lessons:
    """Without `samples`, frames are rendered into the folder `work`; a quarter of them have no clutter."""

    def rendered(name: str, recipe: Recipe, count: int, number: int, blurred: float = 0) -> Examples:
        plans = [
            (name, recipe, 1 - _PLAIN_SHARE - blurred),
            (f"plain-{name}", replace(recipe, clutter=False), _PLAIN_SHARE),
        ]
        plans += [(f"blurred-{name}", replace(recipe, sensor="blurred"), blurred)] * (blurred > 0)
        shards = (
            write_shards(
                work / key,
                own,
                max(1, int(share * count)),
                seed=8 * seed + number + place**2,
                workers=workers,
                compress=False,
            )
            for place, (key, own, share) in enumerate(plans)
        )
        return Examples.read([shard for some in shards for shard in some])

    if samples:
        whole = close_ups = labelled(samples, side, samples[0].sequence)
    else:
        whole = rendered("frames", Recipe(), frames or FRAMES, 0, _BLURRED_SHARE)
        close_ups = rendered("close-ups", Recipe(CLOSE_UP, close_up=True), _CLOSE_UPS_A_FRAME * (frames or FRAMES), 2)
    folder = work / f"{hashlib.sha256(whole.centres.tobytes()).hexdigest()[:12]}-{steps or STEPS}"
    with blaming(work, "cannot be made"):
        folder.mkdir(parents=True, exist_ok=True)
    return Lessons(whole, close_ups, steps or STEPS, seed, workers, folder, report)


def train_baseline(
    name: str,
    output: Path,
    samples: Sequence[Sample] | None,
    side: Side,
    *,
    frames: int | None,
    steps: int | None,
    seed: int,
    workers: int,
    report: Report,
) -> None:
    work = output.with_name(f"{output.name}.seed-{seed}")
    train_method(name, lessons_of(work, samples, side, frames, steps, seed, workers, report), output)
    shutil.rmtree(work)
