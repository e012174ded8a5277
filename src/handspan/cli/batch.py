"""`handspan batch`."""

import time
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from handspan.cli import gesture_options, options
from handspan.cli.console import INTERRUPTED, complain, needing_extra, say
from handspan.core.parallel import cores
from handspan.core.settings import DEFAULT_HANDS, Side
from handspan.core.vocabulary import DEFAULT_SENSITIVITY

_PROGRESS_SECONDS = 10
_FOR_VIDEO = ["handspan.tracking.streams", "handspan.media.video", "handspan.tracking.landmark_tracker"]
_NEEDED = {"gestures": _FOR_VIDEO, "track": _FOR_VIDEO, "depth": ["handspan.depth.streams", "handspan.depth.cascade"]}


def batch(
    task: Literal["gestures", "track", "depth"],
    folder: Annotated[Path, typer.Argument(help="The inputs, at any depth within it.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the results.")],
    format: Annotated[
        str, typer.Option(help="jsonl, json or csv; for track and depth also npz or glb; for track also landmarks.")
    ] = "jsonl",
    workers: options.Workers = None,
    ray: options.Ray = None,
    hands: options.Hands = DEFAULT_HANDS,
    mirrored: options.Mirrored = False,
    fps: Annotated[float | None, typer.Option(help="Treat each folder's images as one sequence, at this rate.")] = None,
    intrinsics: options.Intrinsics = None,
    hand_size: options.HandSize = None,
    depth_scale: options.DepthScale = None,
    side: Annotated[Side | None, typer.Option(help="Only this hand; for depth, which hand they all are.")] = None,
    model: options.Model = None,
    taught: options.Taught = None,
    only_taught: options.OnlyTaught = False,
    gestures: gesture_options.Gestures = None,
    zone: gesture_options.Zone = None,
    sensitivity: gesture_options.Sensitivity = DEFAULT_SENSITIVITY,
    wake: gesture_options.Wake = None,
    raw: options.Raw = False,
    force: options.Force = False,
) -> None:
    """Write a result for each file in a folder. Run it again to do only what is left or has changed."""
    from handspan.batch.workers import on_cores, on_ray, warm_up

    format = format.lower().lstrip(".")
    in_3d = task != "gestures" and format != "landmarks"
    given_and_used = {
        "--workers": (workers, not ray),
        "--intrinsics": (intrinsics is not None, in_3d),
        "--hand-size": (hand_size is not None, in_3d and task == "track"),
        "--depth-scale": (depth_scale is not None, task == "depth"),
        "--model": (model, task != "track"),
        "--taught": (taught, task == "gestures"),
        "--only-taught": (only_taught, task == "gestures"),
        "--gestures": (gestures is not None, task == "gestures"),
        "--zone": (zone is not None, task == "gestures"),
        "--sensitivity": (sensitivity != DEFAULT_SENSITIVITY, task == "gestures"),
        "--raw": (raw, format == "glb"),
        "--wake": (wake is not None, task == "gestures"),
    }
    options.refuse_unused(f"batch {task} as {format}" + " with --ray" * bool(ray), given_and_used)
    if not ray:
        warm_up(["handspan.batch.jobs", *_NEEDED[task]])

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from handspan.batch.jobs import Settings, check, run_job
    from handspan.batch.ledger import opened_ledger
    from handspan.batch.plan import plan
    from handspan.export.overwriting import check_replaceable

    camera, area = options.parse_intrinsics(intrinsics), gesture_options.parse_zone(zone)
    settings = Settings(
        task,
        format,
        hands=hands,
        mirrored=mirrored,
        fps=fps,
        intrinsics=camera,
        hand_size=hand_size,
        depth_scale=depth_scale,
        side=side,
        model=model and model.resolve(),
        taught=taught and taught.resolve(),
        only_taught=only_taught,
        gestures=gestures,
        zone=tuple(area) if area else None,
        sensitivity=sensitivity,
        wake=wake,
        raw=raw,
    )
    check(settings)
    (jobs, left_out), console, began = plan(settings, folder, output), Console(stderr=True), time.monotonic()
    bar = Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=console, disable=not console.is_terminal
    )
    done, failed, stopped, told = 0, 0, False, began
    with opened_ledger(output) as ledger, needing_extra("ray"), bar:
        left = [job for job in jobs if not ledger.is_done(job)]
        for job in () if force else left:
            check_replaceable(job.output)
        if left_out:
            complain(left_out)
        outcomes = on_ray(run_job, left, ray) if ray else on_cores(run_job, left, workers or cores())
        try:
            with closing(outcomes):
                for job, problem in bar.track(outcomes, len(left), description=task):
                    if problem:
                        complain(problem if job.source.name in problem else f"{job.source}: {problem}")
                    else:
                        ledger.add(job)
                    done, failed = done + (not problem), failed + bool(problem)
                    if bar.disable and time.monotonic() - told > _PROGRESS_SECONDS:
                        told = time.monotonic()
                        complain(f"{done + failed} of {len(left)}")
        except KeyboardInterrupt:
            stopped = True
    counts = f"{done} done, {len(jobs) - len(left)} already done, {failed} failed, {len(left) - done - failed} left"
    say(f"{counts}, in {time.monotonic() - began:.1f} s")
    raise typer.Exit(INTERRUPTED if stopped else int(failed > 0))
