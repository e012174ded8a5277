"""`handspan train static-poses`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from handspan.cli import options
from handspan.cli.console import check_output, needing_extra, report_step, say


def static_poses(
    folder: Annotated[Path, typer.Argument(help="Holds digits/ and asl-letters/: photos named after their signs.")],
    output: options.Output,
    shards: Annotated[int, typer.Option(min=1, max=1000, help="Batches of 500 hands to render.")] = 12,
    steps: Annotated[int, typer.Option(min=1)] = 3000,
    seed: options.Seed = 0,
) -> None:
    """Train the classifier behind `hand.pose` and `hand.pinch`. Run it again to go on after an interruption."""
    check_output(output)
    with needing_extra("train"):
        from handspan.training.static_poses.recipe import train_static_poses

    report = partial(report_step, "static poses", steps)
    train_static_poses(folder, output, shards=shards, steps=steps, seed=seed, report=report)
    say(str(output))
