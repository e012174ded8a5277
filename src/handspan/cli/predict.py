"""`handspan predict`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from handspan.cli import options
from handspan.cli.console import complain, protect_inputs, say
from handspan.core.errors import HandspanError
from handspan.core.settings import Media, Split


def predict(
    dataset: Literal["ipn", "nvgesture", "freihand", "icvl", "nyu", "msra", "cvar"],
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
) -> None:
    """Run handspan on a benchmark, and write that benchmark's format."""
    if dataset not in ("ipn", "freihand"):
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
    if dataset == "freihand":
        from handspan.model.mano import read_mano

        protect_inputs([*folder.glob("*_*.json"), *filter(None, [mano])], [output])
        skeleton = predicting.freihand_skeleton(folder)
        if skeleton.name != "freihand":
            complain(f"{folder}: its reference bones are too long for FreiHAND's joints, so handspan's are given")
        method = predicting.photo_method(skeleton, read_mano(mano) if mano else None)
        predicting.predict_poses(dataset, folder, method, output, progress)
        say(str(output))
        return
    protect_inputs([*folder.glob("annotation*/*"), *folder.glob("Annot_*"), folder / "videos.csv"], [output])
    network, videos = GestureModel.load(model), progress(ipn(folder, split, fold, media))
    if isolated:
        predicting.predict_segments(videos, partial(predicting.classified, model=network), output)
    else:
        predicting.predict_events(videos, partial(predicting.recognised, model=network), output)
    say(str(output))
