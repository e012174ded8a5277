"""`handspan train student`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from handspan.cli import options
from handspan.cli.console import check_output, needing_extra, report_step, say


def student(
    folder: Annotated[Path, typer.Argument(help="Photos of hands, in any subfolders. They need no labels.")],
    output: options.Output,
    photos: Annotated[int, typer.Option(min=1, help="The most to take from each subfolder.")] = 450,
    stem_steps: Annotated[int, typer.Option(min=1, help="On the teacher's early features.")] = 6000,
    tuning_steps: Annotated[int, typer.Option(min=1, help="On its later features and its outputs.")] = 3000,
    seed: options.Seed = 0,
) -> None:
    """Distil the lite landmark network into a faster .tflite. Run it again to resume after an interruption."""
    check_output(output)
    with needing_extra("train"):
        from handspan.training.students.recipe import train_student

    report = partial(report_step, "student", stem_steps + tuning_steps)
    train_student(
        folder, output, photos=photos, stem_steps=stem_steps, tuning_steps=tuning_steps, seed=seed, report=report
    )
    say(str(output))
