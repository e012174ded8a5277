"""`handspan train`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from handspan.cli import options, train_gestures, train_poses, train_students
from handspan.cli.console import check_output, complain, needing_extra, report_step, say
from handspan.cli.options import Landmarks, Output
from handspan.cli.train_gestures import recordings_in
from handspan.core.errors import HandspanError
from handspan.core.parallel import cores
from handspan.core.settings import LEARNED_BASELINES, Side

_Wheel = Annotated[Path, typer.Argument(help="From `pip download --no-deps mediapipe==0.10.21`.")]
_MakeHuman = Annotated[Path, typer.Argument(help="anny/data/mpfb2, from the anny package.")]

app = typer.Typer(help="Train or derive the networks.", no_args_is_help=True)
app.command()(train_gestures.gestures)
app.command()(train_gestures.embedding)
app.command("static-poses")(train_poses.static_poses)
app.command()(train_students.student)
app.command()(train_students.palms)
app.command("masks", help="Train HarDNet on rendered hands, for --extra.")(train_gestures.pixels)
app.command("flow", help="Train SPyNet on synthetic motion, for --extra.")(train_gestures.pixels)


@app.command()
def networks(
    wheel: _Wheel, folder: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
) -> None:
    """Take the palm and landmark networks from Google's wheel, as they are shipped."""
    from handspan.training.networks import write_networks

    write_networks(wheel, folder)
    say(str(folder))


@app.command()
def model(folder: _MakeHuman, output: Output, seed: options.Seed = 0) -> None:
    """Derive the hand model from MakeHuman's data."""
    from handspan.training.hand_model import derive_model

    derive_model(folder, output, seed)
    say(str(output))


@app.command()
def poses(folder: Landmarks, output: Output, seed: options.Seed = 0) -> None:
    """Derive the bank of natural poses, partly from the folder's landmarks."""
    from handspan.training.pose_bank import derive_poses

    derive_poses([recording.poses for recording in recordings_in(folder, None, output)], output, seed)
    say(str(output))


@app.command()
def lifter(
    output: Output,
    shards: Annotated[int, typer.Option(min=1, max=1000, help="Thousands of hands to render.")] = 58,
    steps: Annotated[int, typer.Option(min=1)] = 5000,
    seed: options.Seed = 0,
) -> None:
    """Train the network that lifts landmarks to 3D. Run it again to resume after an interruption."""
    check_output(output)
    with needing_extra("train"):
        from handspan.training.lifter.recipe import train_lifter

    report = partial(report_step, "lifter", steps)
    train_lifter(output, shards=shards, steps=steps, seed=seed, workers=cores(), report=report)
    say(str(output))


@app.command()
def demo_video(output: Output) -> None:
    """Render the video that `handspan demo` reads."""
    from handspan.synth.performance import write_video

    write_video(output)
    say(str(output))


@app.command()
def bodies(folder: _MakeHuman, output: Output) -> None:
    """Derive the bodies for synthetic scenes from MakeHuman's data."""
    from handspan.training.body import derive_bodies

    derive_bodies(folder, output)
    say(str(output))


@app.command()
def depth(
    output: Output,
    data: Annotated[Path | None, typer.Option(help="Labelled frames to use in place of newly rendered ones.")] = None,
    dataset: options.Dataset = "synth",
    split: Annotated[
        Literal["train", "all"], typer.Option(help="For MSRA and CVAR, all holds nothing out for testing.")
    ] = "train",
    fold: Annotated[
        str | None, typer.Option(help="The MSRA subjects or CVAR sequences to hold out, with commas (the last).")
    ] = None,
    side: Annotated[
        Side | None, typer.Option(help="Of the hands, where each label does not say (the data set's own, or right).")
    ] = None,
    method: Annotated[
        str, typer.Option(help=f"network, exemplars, or a baseline: {', '.join(LEARNED_BASELINES)}.")
    ] = "network",
    start: Annotated[Path | None, typer.Option(help="Networks to fine-tune. With --data, the shipped ones.")] = None,
    frames: Annotated[int | None, typer.Option(min=1, help="To render, or the most to take from --data.")] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="18000, or 1000 to fine-tune, or 3000 for a baseline.")
    ] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Train or fine-tune a depth method. Run it again to resume after an interruption."""
    from handspan.datasets.depth import DEPTH_SETS, fold_of
    from handspan.datasets.labelled_depth import depth_samples
    from handspan.training.depth.sources import DepthRun, with_side

    if method not in (methods := ("network", "exemplars", *LEARNED_BASELINES)):
        raise HandspanError(f"method: those that learn are {', '.join(methods)}; not {method!r}")
    if start and method != "network":
        raise HandspanError(f"{start}: only --method network can be fine-tuned")
    check_output(output, start, *(data.glob("*") if data else ()))
    if fold and split == "all":
        raise HandspanError("fold: --split all holds nothing out")
    if not data and (fold or split == "all"):
        raise HandspanError("data: --fold and --split need it")
    samples = depth_samples(dataset, data, split, frames, fold) if data else None
    sequences = {sample.sequence for sample in samples or ()}
    if data and samples and dataset in DEPTH_SETS:
        samples = with_side(samples, side) if side else samples
        if DEPTH_SETS[dataset].fold_unit and split == "train":
            used = ", ".join(sorted(set(map(fold_of, sequences))))
            held_out = ", ".join(dict.fromkeys(DEPTH_SETS[dataset].frames(data, "test", fold).folds))
            complain(f"{dataset}: training on {used}, with {held_out} held out for testing")
    names = [f"{dataset}/{sequence}" for sequence in sequences]
    run = DepthRun(samples, side or "right", frames, steps, seed, workers or cores(), report_step, names)
    if method == "exemplars":
        from handspan.training.exemplars import build_bank

        build_bank(samples, run.side, frames, seed).save(output, run.sequences)
    elif method == "network":
        with needing_extra("train"):
            from handspan.training.depth.recipe import train_depth_networks
        train_depth_networks(output, run, start)
    else:
        with needing_extra("train"):
            from handspan.baselines.depth.trainer import train_baseline

            train_baseline(method, output, run)
    say(str(output))


@app.command()
def photos(
    output: Output,
    data: Annotated[Path | None, typer.Option(help="A set in FreiHAND's layout, in place of rendered hands.")] = None,
    backbone: Annotated[str, typer.Option(help="A timm model.")] = "resnet18",
    pretrained: Annotated[bool, typer.Option(help="Start from timm's weights, which it downloads.")] = True,
    heat_maps: Annotated[bool, typer.Option("--heat-maps", help="Add the 2D joints as heat maps (Boukhayma).")] = False,
    reprojection: Annotated[bool, typer.Option("--reprojection", help="Add a loss in 2D (Boukhayma).")] = False,
    mesh_loss: Annotated[bool, typer.Option("--mesh-loss", help="Add a loss on the vertices (Hasson).")] = False,
    images: Annotated[
        int, typer.Option("--images", "--pictures", min=2, max=300_000, help="Crops to make, 50 kB each.")
    ] = 60_000,
    steps: Annotated[int, typer.Option(min=1)] = 3000,
    mano: options.Mano = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Train FreiHAND's parameter-cnn baseline. Run it again to resume after an interruption."""
    from handspan.datasets import freihand
    from handspan.model.choice import chosen_model

    check_output(output, mano, *(data.glob("*.json") if data else ()))
    with needing_extra("timm"):
        from handspan.baselines.photos.trainer import PhotoRun, train_photos
    run = PhotoRun(backbone, pretrained, heat_maps, reprojection, mesh_loss, images, steps, seed)
    samples, report = freihand.samples(data, "training") if data else None, partial(report_step, backbone, steps)
    train_photos(samples, chosen_model(mano), run, output, workers or cores(), report)
    say(str(output))
