"""`handspan train student` and `handspan train palms`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from handspan.cli import options
from handspan.cli.console import check_output, needing_extra, report_step, say

_Folder = Annotated[Path, typer.Argument(help="Photos of hands, in any subfolders. They need no labels.")]
_Photos = Annotated[int, typer.Option(min=1, help="The most to take from each subfolder.")]
_StemSteps = Annotated[int, typer.Option(min=1, help="On the teacher's early features.")]
_TuningSteps = Annotated[int, typer.Option(min=1, help="On its later features and its outputs.")]


def student(
    folder: _Folder,
    output: options.Output,
    photos: _Photos = 450,
    stem_steps: _StemSteps = 6000,
    tuning_steps: _TuningSteps = 3000,
    seed: options.Seed = 0,
) -> None:
    """Distil the lite landmark network into a faster .tflite. Run it again to resume after an interruption."""
    check_output(output)
    with needing_extra("train"):
        from handspan.training.students.landmark_recipe import train_student

    report = partial(report_step, "student", stem_steps + tuning_steps)
    train_student(
        folder, output, photos=photos, stem_steps=stem_steps, tuning_steps=tuning_steps, seed=seed, report=report
    )
    say(str(output))


def palms(
    folder: _Folder,
    output: options.Output,
    photos: _Photos = 250,
    stem_steps: _StemSteps = 3000,
    tuning_steps: _TuningSteps = 1000,
    seed: options.Seed = 0,
) -> None:
    """Distil the full palm network into the fast one. Run it again to resume after an interruption."""
    check_output(output)
    with needing_extra("train"):
        from handspan.training.students.palm_recipe import train_palms

    report = partial(report_step, "palms", stem_steps + tuning_steps)
    train_palms(
        folder, output, photos=photos, stem_steps=stem_steps, tuning_steps=tuning_steps, seed=seed, report=report
    )
    say(str(output))
