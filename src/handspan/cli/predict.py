"""`handspan predict`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from handspan.cli import options
from handspan.cli.console import complain, protect_inputs, say
from handspan.core.errors import HandspanError
from handspan.core.settings import DepthMethod, Media, Side, Split

if TYPE_CHECKING:
    from handspan.predicting import PoseMethod


def predict(
    dataset: Literal["ipn", "nvgesture", "freihand", "icvl", "nyu", "msra", "cvar", "annotations"],
    folder: Annotated[Path, typer.Argument(help="The data set, laid out as it is distributed.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The benchmark's file. For gestures: .jsonl, .json, .csv or .txt.")
    ],
    split: Annotated[Split | None, typer.Option(help="By default, every labelled video in the folder.")] = None,
    fold: options.Fold = None,
    media: Annotated[Media | None, typer.Option(help="By default, the first of these that has each video.")] = None,
    isolated: Annotated[bool, typer.Option("--isolated", help="Classify each labelled gesture on its own.")] = False,
    model: options.Model = None,
    mano: options.Mano = None,
    method: options.Method = "network",
    side: options.KnownSide = None,
) -> None:
    """Run handspan on a benchmark, and write that benchmark's format."""
    if dataset == "nvgesture":
        raise HandspanError(f"{dataset}: handspan has no method for it; handspan.predicting runs one of your own")
    if isolated and output.suffix.lower() != ".txt":
        raise HandspanError(f"{output}: --isolated gives segments, which are written as .txt")
    from rich.console import Console
    from rich.progress import track

    from handspan import predicting
    from handspan.datasets.videos import ipn
    from handspan.gestures.model import GestureModel

    console = Console(stderr=True)
    progress = partial(track, description=dataset, console=console, disable=not console.is_terminal)
    if dataset != "ipn":
        labels = (
            path
            for pattern in ("*_*.json", "joint*", "*/joint*", "*/*/joint*", "*/test_seq*")
            for path in folder.glob(pattern)
        )
        protect_inputs([*labels, *filter(None, [model, mano])], [output])
        predicting.predict_poses(
            dataset, folder, _pose_method(dataset, folder, method, model, side, mano), output, progress
        )
        say(str(output))
        return
    protect_inputs([*folder.glob("annotation*/*"), *folder.glob("Annot_*"), folder / "videos.csv"], [output])
    network, videos = GestureModel.load(model), progress(ipn(folder, split, fold, media))
    if isolated:
        predicting.predict_segments(videos, partial(predicting.classified, model=network), output)
    else:
        predicting.predict_events(videos, partial(predicting.recognised, model=network), output)
    say(str(output))


def _pose_method(
    dataset: str, folder: Path, method: DepthMethod, model: Path | None, side: Side | None, mano: Path | None
) -> "PoseMethod":
    from handspan import predicting
    from handspan.core.skeletons import skeleton_named
    from handspan.depth.tracker import DepthTracker
    from handspan.model.hand_model import chosen_model

    if dataset != "freihand":
        tracker = DepthTracker(hands=1, side=side, method=method, weights=model, model=mano)
        return predicting.depth_method(tracker, skeleton_named("handspan" if dataset == "annotations" else dataset))
    skeleton = predicting.freihand_skeleton(folder)
    if skeleton.name != "freihand":
        complain(f"{folder}: its reference bones are too long for FreiHAND's joints, so handspan's are given")
    return predicting.photo_method(skeleton, chosen_model(mano))
