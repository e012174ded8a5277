"""`handspan train gestures`, `embedding`, `masks` and `flow`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from handspan.cli import options
from handspan.cli.console import check_output, complain, needing_extra, report_step, say
from handspan.core.errors import HandspanError
from handspan.core.parallel import cores
from handspan.core.settings import MAX_MEMBERS
from handspan.core.vocabulary import ACTIONS

if TYPE_CHECKING:
    from handspan.datasets.ipn import Recording


def recordings_in(folder: Path, fold: str | None, output: Path) -> "list[Recording]":
    from handspan.datasets.ipn import read_recordings

    check_output(output, *folder.glob("landmarks/*.npz"), *folder.glob("annotations/*"), *folder.glob("*.csv"))
    return read_recordings(folder, fold, complain)


def gestures(
    folder: Annotated[Path, typer.Argument(help="Videos or landmark files with a labels.csv, or a data set.")],
    output: options.Output,
    method: Annotated[
        Literal["landmarks", "reslight10", "c3d", "resnet50", "resnext101"],
        typer.Option(help="handspan's recogniser, or one of the IPN Hand paper's networks."),
    ] = "landmarks",
    fold: options.Fold = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="For each network (1,000 to fine-tune the recogniser, or else 7,000).")
    ] = None,
    members: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_MEMBERS, help="Networks in the ensemble (2 with labels.csv, or else 4)."),
    ] = None,
    hold_out: Annotated[
        float | None,
        typer.Option(min=0, max=0.9, help="The share of subjects to score and not train on (0.2 with labels.csv)."),
    ] = None,
    held: Annotated[
        str | None,
        typer.Option(metavar="NAME,...", help="The classes that are held, not movements; by default, as they look."),
    ] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="With labels.csv: do not start from the shipped model.")
    ] = False,
    mirrored: options.Mirrored = False,
    fps: options.Fps = None,
    dataset: Annotated[Literal["ipn", "nvgesture"], typer.Option(help="The folder's layout.")] = "ipn",
    detector: Annotated[
        bool | None, typer.Option("--detector/--classifier", help="By default, only reslight10 is a detector.")
    ] = None,
    extra: Annotated[
        str | None, typer.Option(help="A fourth channel: dis, mesh, or a file from `train flow` or `train masks`.")
    ] = None,
    start: Annotated[Path | None, typer.Option(help="A model or pretrained checkpoint to fine-tune.")] = None,
    side: Annotated[int | None, typer.Option(min=32, max=512, help="Of the clips' images, in pixels (112).")] = None,
    frames: Annotated[int | None, typer.Option(min=8, max=256, help="In a clip (8 to detect, 32 to classify).")] = None,
    batch: Annotated[int | None, typer.Option(min=2, max=4096, help="Clips in a step, on each GPU (32).")] = None,
    cache: Annotated[Path | None, typer.Option(help="For the decoded videos (handspan-clips, by the output).")] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Train a gesture recogniser. Run it again to go on after an interruption."""
    workers = workers or cores()
    for_clips: dict[str, object] = {
        "--dataset": dataset != "ipn",
        "--detector/--classifier": detector is not None,
        "--extra": extra,
    }
    for_clips |= {"--side": side, "--frames": frames, "--batch": batch, "--cache": cache}
    for_landmarks: dict[str, object] = {
        "--members": members,
        "--hold-out": hold_out is not None,
        "--held": held is not None,
    }
    for_landmarks |= {"--from-scratch": from_scratch, "--mirrored": mirrored, "--fps": fps is not None}
    unused = for_clips if method == "landmarks" else for_landmarks
    options.refuse_unused(f"--method {method}", {name: (given, False) for name, given in unused.items()})
    if method == "landmarks":
        from handspan.cli.train_recogniser import Settings, train_recogniser

        settings = Settings(fold, steps, members, hold_out, held, start, from_scratch, mirrored, fps, seed, workers)
        train_recogniser(folder, output, settings)
    else:
        from handspan.datasets import videos
        from handspan.datasets.annotations import CLASSES

        if fold and dataset != "ipn":
            raise HandspanError(f"fold: {dataset} has none")
        check_output(output, start, Path(extra) if extra else None)
        with needing_extra("train"):
            from handspan.baselines.video.clip_trainer import ClipRun, train_clips
        labelled = (
            videos.ipn(folder, None if fold else "train", fold)
            if dataset == "ipn"
            else videos.nvgesture(folder, "train")
        )
        detector = method == "reslight10" if detector is None else detector
        steps = steps or 7000
        run = ClipRun(method, detector, extra, start, side or 112, frames, batch or 32, steps, seed)
        cache = cache or output.with_name("handspan-clips")
        complain(f"training on {len(labelled)} videos, which are kept decoded in {cache}")
        train_clips(
            labelled, CLASSES[dataset].gestures, run, output, cache, workers, partial(report_step, method, steps)
        )
    say(str(output))


def pixels(
    context: typer.Context,
    output: options.Output,
    images: Annotated[int, typer.Option("--images", "--pictures", min=2, max=200_000, help="To render.")] = 10_000,
    steps: Annotated[int, typer.Option(min=1)] = 3000,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    check_output(output)
    with needing_extra("train"):
        from handspan.baselines.video.pixel_trainer import train_pixels
    name = "hardnet" if context.info_name == "masks" else "spynet"
    train_pixels(name, output, images, steps, seed, workers or cores(), partial(report_step, name, steps))
    say(str(output))


def embedding(
    folder: options.Landmarks,
    output: options.Output,
    fold: options.Fold = None,
    without: Annotated[list[str] | None, typer.Option(help="An action to withhold. May be repeated.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Of training (8,000).")] = None,
    network: Annotated[
        Path | None, typer.Option(help="Keep this embedding's network, and only sample its negatives again.")
    ] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Train the embedding that `handspan teach` builds on. Run it again to go on after an interruption."""
    if unknown := set(without or ()) - set(ACTIONS):
        raise HandspanError(f"without: must be one of {', '.join(ACTIONS)}, not {min(unknown)!r}")
    options.refuse_unused("--network", {"--steps": (steps, not network), "--workers": (workers, not network)})
    recordings, steps = recordings_in(folder, fold, output), steps or 8000
    with needing_extra("train"):
        from handspan.gestures.embedding import load_embedding
        from handspan.training.embedding.recipe import train_embedding, with_negatives
    if network:
        with_negatives(load_embedding(network).layers, recordings, without or (), seed).save(output)
    else:
        report = partial(report_step, "embedding", steps)
        train_embedding(
            recordings,
            output,
            withheld=without or (),
            steps=steps,
            seed=seed,
            workers=workers or cores(),
            report=report,
        )
    say(str(output))
