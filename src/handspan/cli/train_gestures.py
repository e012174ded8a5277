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

    check_output(output, *folder.glob("landmarks/*.npz"), *folder.glob("annotations/*"), folder / "videos.csv")
    return read_recordings(folder, fold)


def gestures(
    folder: Annotated[Path, typer.Argument(help="Labelled landmarks or, for the other methods, the data set.")],
    output: options.Output,
    method: Annotated[
        Literal["landmarks", "reslight10", "c3d", "resnet50", "resnext101"],
        typer.Option(help="handspan's recogniser, or one of the IPN Hand paper's networks."),
    ] = "landmarks",
    fold: options.Fold = None,
    steps: Annotated[int, typer.Option(min=1, help="Training steps for each network.")] = 7000,
    members: Annotated[int, typer.Option(min=1, max=MAX_MEMBERS, help="For landmarks: networks in the ensemble.")] = 4,
    dataset: Annotated[Literal["ipn", "nvgesture"], typer.Option(help="The folder's layout.")] = "ipn",
    detector: Annotated[
        bool | None, typer.Option("--detector/--classifier", help="By default, only reslight10 is a detector.")
    ] = None,
    extra: Annotated[
        str | None, typer.Option(help="A fourth channel: dis, mesh, or a file from `train flow` or `train masks`.")
    ] = None,
    start: Annotated[Path | None, typer.Option(help="A pretrained checkpoint.")] = None,
    side: Annotated[int, typer.Option(min=32, max=512, help="Of the clips' pictures.")] = 112,
    frames: Annotated[int | None, typer.Option(min=8, max=256, help="In a clip (8 to detect, 32 to classify).")] = None,
    batch: Annotated[int, typer.Option(min=2, max=4096, help="Clips in a step, on each GPU.")] = 32,
    cache: Annotated[Path | None, typer.Option(help="For the decoded videos (handspan-clips, by the output).")] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Train a gesture recogniser. Run it again to go on after an interruption."""
    workers = workers or cores()
    if method == "landmarks":
        if dataset != "ipn" or detector is not None or extra or start:
            raise HandspanError("method: --dataset, --detector, --extra and --start need one other than landmarks")
        _train_recogniser(folder, output, fold, members, steps, seed, workers)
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
        run = ClipRun(method, detector, extra, start, side, frames, batch, steps, seed)
        cache = cache or output.with_name("handspan-clips")
        complain(f"training on {len(labelled)} videos, which are kept decoded in {cache}")
        train_clips(
            labelled, CLASSES[dataset].gestures, run, output, cache, workers, partial(report_step, method, steps)
        )
    say(str(output))


def _train_recogniser(
    folder: Path, output: Path, fold: str | None, members: int, steps: int, seed: int, workers: int
) -> None:
    recordings = recordings_in(folder, fold, output)
    with needing_extra("train"):
        from handspan.training.gestures.recipe import train_gestures
    complain(f"training on {len(recordings)} videos of {len({r.subject for r in recordings})} subjects")
    report = partial(_report_member, members, steps)
    train_gestures(recordings, output, members=members, steps=steps, seed=seed, workers=workers, report=report)


def _report_member(members: int, steps: int, member: int, done: int, loss: float) -> None:
    report_step(f"network {member + 1} of {members}", steps, done, loss)


def pixels(
    context: typer.Context,
    output: options.Output,
    pictures: Annotated[int, typer.Option(min=2, max=200_000, help="To render.")] = 10_000,
    steps: Annotated[int, typer.Option(min=1)] = 3000,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    check_output(output)
    with needing_extra("train"):
        from handspan.baselines.video.pixel_trainer import train_pixels
    name = "hardnet" if context.info_name == "masks" else "spynet"
    train_pixels(name, output, pictures, steps, seed, workers or cores(), partial(report_step, name, steps))
    say(str(output))


def embedding(
    folder: options.Landmarks,
    output: options.Output,
    fold: options.Fold = None,
    without: Annotated[list[str] | None, typer.Option(help="An action to withhold. May be repeated.")] = None,
    steps: Annotated[int, typer.Option(min=1)] = 8000,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Train the embedding that `handspan teach` builds on. Run it again to go on after an interruption."""
    if unknown := set(without or ()) - set(ACTIONS):
        raise HandspanError(f"without: must be one of {', '.join(ACTIONS)}, not {min(unknown)!r}")
    with needing_extra("train"):
        from handspan.training.embedding.recipe import train_embedding
    recordings, report = recordings_in(folder, fold, output), partial(report_step, "embedding", steps)
    train_embedding(
        recordings, output, withheld=without or (), steps=steps, seed=seed, workers=workers or cores(), report=report
    )
    say(str(output))
