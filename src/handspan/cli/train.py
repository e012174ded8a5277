"""`handspan train`."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from handspan.cli import options
from handspan.cli.console import complain, needing_extra, protect_inputs, say
from handspan.core.errors import HandspanError
from handspan.core.settings import MAX_MEMBERS, DepthMethod, Side
from handspan.core.vocabulary import ACTIONS

app = typer.Typer(help="Train or derive the networks.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(help="Holds landmarks/*.npz and annotations/Annot_List.txt.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]


@app.command()
def gestures(
    folder: Folder,
    output: Output,
    fold: options.Fold = None,
    members: Annotated[int, typer.Option(min=1, max=MAX_MEMBERS, help="Networks in the ensemble.")] = 4,
    steps: Annotated[int, typer.Option(min=1, help="Training steps for each.")] = 7000,
    seed: options.Seed = 0,
    workers: Annotated[int | None, typer.Option(min=1, help="Networks to train at once (one a core).")] = None,
) -> None:
    """Train the gesture recogniser on labelled landmarks. Run it again to go on after an interruption."""
    from handspan.datasets.ipn import read_recordings

    recordings = read_recordings(folder, fold)
    protect_inputs(folder.glob("landmarks/*.npz"), [output])
    with needing_extra("train"):
        from handspan.training.gestures.recipe import train_gestures

    complain(f"training on {len(recordings)} videos of {len({r.subject for r in recordings})} subjects")
    workers = workers or os.cpu_count() or 1
    report = partial(_report, members, steps)
    train_gestures(recordings, output, members=members, steps=steps, seed=seed, workers=workers, report=report)
    say(str(output))


def _report(members: int, steps: int, member: int, done: int, loss: float) -> None:
    complain(f"network {member + 1} of {members}: step {done} of {steps}, loss {loss:.3f}")


@app.command()
def embedding(
    folder: Folder,
    output: Output,
    fold: options.Fold = None,
    without: Annotated[list[str] | None, typer.Option(help="An action to withhold. May be repeated.")] = None,
    steps: Annotated[int, typer.Option(min=1)] = 10_000,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Train the embedding that `handspan teach` builds on. Run it again to go on after an interruption."""
    from handspan.datasets.ipn import read_recordings

    if unknown := set(without or ()) - set(ACTIONS):
        raise HandspanError(f"without: must be one of {', '.join(ACTIONS)}, not {min(unknown)!r}")
    with needing_extra("train"):
        from handspan.training.embedding.recipe import train_embedding
    recordings, report = read_recordings(folder, fold), partial(_report, 1, steps, 0)
    protect_inputs(folder.glob("landmarks/*.npz"), [output])
    train_embedding(
        recordings, output, withheld=without or (), steps=steps, seed=seed, workers=workers or 1, report=report
    )
    say(str(output))


@app.command()
def quantize(folder: Folder, output: Output, seed: options.Seed = 0) -> None:
    """Derive the 8-bit landmark network, calibrated on hands drawn from the folder's poses."""
    from handspan.datasets.ipn import read_recordings

    poses = [recording.poses for recording in read_recordings(folder)]
    with needing_extra("quantize"):
        from handspan.training.quantize import quantize_landmarks

    quantize_landmarks(poses, output, seed)
    say(str(output))


@app.command()
def model(
    folder: Annotated[Path, typer.Argument(help="anny/data/mpfb2, from the anny package.")],
    output: Output,
    seed: options.Seed = 0,
) -> None:
    """Derive the hand model from MakeHuman's data."""
    from handspan.training.hand_model import derive_model

    derive_model(folder, output, seed)
    say(str(output))


@app.command()
def poses(folder: Folder, output: Output, seed: options.Seed = 0) -> None:
    """Derive the bank of natural poses, partly from the folder's landmarks."""
    from handspan.datasets.ipn import read_recordings
    from handspan.training.pose_bank import derive_poses

    derive_poses([recording.poses for recording in read_recordings(folder)], output, seed)
    say(str(output))


@app.command()
def lifter(
    output: Output,
    shards: Annotated[int, typer.Option(min=1, max=1000, help="Thousands of hands to render.")] = 58,
    steps: Annotated[int, typer.Option(min=1)] = 5000,
    seed: options.Seed = 0,
) -> None:
    """Train the network that lifts landmarks to 3D. Run it again to go on after an interruption."""
    with needing_extra("train"):
        from handspan.training.lifter.recipe import train_lifter

    report = partial(_report, 1, steps, 0)
    train_lifter(output, shards=shards, steps=steps, seed=seed, workers=os.cpu_count() or 1, report=report)
    say(str(output))


@app.command()
def demo_video(output: Output) -> None:
    """Render the video that `handspan demo` reads."""
    from handspan.synth.performance import write_video

    write_video(output)
    say(str(output))


@app.command()
def bodies(
    folder: Annotated[Path, typer.Argument(help="anny/data/mpfb2, from the anny package.")], output: Output
) -> None:
    """Derive the bodies that stand in synthetic scenes from MakeHuman's data."""
    from handspan.training.body import derive_bodies

    derive_bodies(folder, output)
    say(str(output))


@app.command()
def depth(
    output: Output,
    data: Annotated[Path | None, typer.Option(help="Labelled frames to use in place of newly rendered ones.")] = None,
    dataset: options.Dataset = "synth",
    side: Annotated[Side, typer.Option(help="Of the labelled hands, if they do not say.")] = "right",
    method: Annotated[DepthMethod, typer.Option(help="The networks, or a bank of exemplars.")] = "network",
    start: Annotated[Path | None, typer.Option(help="Networks to fine-tune. With --data, the shipped ones.")] = None,
    frames: Annotated[int | None, typer.Option(min=1, help="To render, or the most to take from --data.")] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="For the pose network (12000, or 1000 to fine-tune).")
    ] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Train or fine-tune a depth method. Run it again to go on after an interruption."""
    from handspan.datasets.labelled_depth import depth_samples

    workers, samples = workers or os.cpu_count() or 1, depth_samples(dataset, data, most=frames) if data else None
    protect_inputs([*filter(None, [start]), *(data.glob("*") if data else ())], [output])
    if method == "exemplars":
        from handspan.training.exemplars import build_bank

        build_bank(samples, side, frames, seed).save(output)
    else:
        with needing_extra("train"):
            from handspan.training.depth.recipe import train_to_file

        def report(network: str, done: int, total: int, loss: float) -> None:
            complain(f"{network}: step {done} of {total}, loss {loss:.3f}")

        train_to_file(
            output, samples, side, start=start, frames=frames, steps=steps, seed=seed, workers=workers, report=report
        )
    say(str(output))
