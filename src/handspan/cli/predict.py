"""`handspan predict`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from handspan.cli import options
from handspan.cli.console import complain, needing_extra, protect_inputs, say
from handspan.cli.methods import depth_tracker, photo_poser
from handspan.core.errors import HandspanError
from handspan.core.settings import Media, Side, Split

if TYPE_CHECKING:
    from handspan.evaluation.predicting import PoseMethod


def predict(
    dataset: Literal["ipn", "nvgesture", "freihand", "icvl", "nyu", "msra", "cvar", "annotations"],
    folder: Annotated[Path, typer.Argument(help="The data set, laid out as it is distributed.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The benchmark's file. For gestures: .jsonl, .json, .csv or .txt.")
    ],
    split: Annotated[
        Split | None, typer.Option(help="For gestures: by default, all of IPN Hand's that are there.")
    ] = None,
    fold: options.Fold = None,
    media: Annotated[Media | None, typer.Option(help="By default, the first of these that has each video.")] = None,
    isolated: Annotated[bool, typer.Option("--isolated", help="Classify each labelled gesture on its own.")] = False,
    model: options.Model = None,
    mano: options.Mano = None,
    method: Annotated[
        str | None, typer.Option(help="A baseline in place of handspan's own method; docs/baselines.md lists them.")
    ] = None,
    detector: options.Detector = None,
    repeats: Annotated[
        bool, typer.Option(help="For hierarchical: let a class fire twice in a row, as the official code does not.")
    ] = True,
    side: options.KnownSide = None,
) -> None:
    """Run handspan on a benchmark, and write that benchmark's format."""
    if dataset == "nvgesture" and method != "hierarchical":
        raise HandspanError(f"{dataset}: handspan has no method of its own for it; train one for --method hierarchical")
    gestures = dataset in ("ipn", "nvgesture")
    given_and_used = {
        "--split": (split == "train", gestures),
        "--fold": (fold, dataset == "ipn"),
        "--media": (media, dataset == "ipn"),
        "--isolated": (isolated, gestures),
        "--mano": (mano, not gestures),
        "--detector": (detector, gestures and method == "hierarchical"),
        "--no-repeats": (not repeats, gestures and method == "hierarchical" and not isolated),
        "--side": (side, not gestures and dataset != "freihand"),
    }
    how = f"--method {method}" if method else "handspan's own method"
    options.refuse_unused(f"{dataset} with {how}" + " and --isolated" * (isolated and gestures), given_and_used)
    if isolated and output.suffix.lower() != ".txt":
        raise HandspanError(f"{output}: --isolated gives segments, which are written as .txt")
    from rich.console import Console
    from rich.progress import track

    from handspan.datasets import videos
    from handspan.datasets.annotations import CLASSES
    from handspan.evaluation import predicting

    console = Console(stderr=True)
    progress = partial(track, description=dataset, console=console, disable=not console.is_terminal)
    if not gestures:
        labels = (
            path
            for pattern in ("*_*.json", "joint*", "*/joint*", "*/*/joint*", "*/test_seq*")
            for path in folder.glob(pattern)
        )
        protect_inputs([*labels, *filter(None, [model, mano])], [output])
        predicting.predict_poses(
            dataset, folder, _pose_method(dataset, folder, method or "network", model, side, mano), output, progress
        )
        say(str(output))
        return
    lists = [*folder.glob("annotation*/*"), *folder.glob("Annot_*"), *folder.glob("*.lst"), folder / "videos.csv"]
    protect_inputs([*lists, *filter(None, [model, detector])], [output])
    answer = _gesture_method(method, isolated, model, detector, repeats, CLASSES[dataset].names)
    labelled = videos.ipn(folder, split, fold, media) if dataset == "ipn" else videos.nvgesture(folder, split or "test")
    predict_all = predicting.predict_segments if isolated else predicting.predict_events
    predict_all(progress(labelled), answer, output, CLASSES[dataset])
    say(str(output))


def _gesture_method(
    method: str | None, isolated: bool, model: Path | None, detector: Path | None, repeats: bool, names: tuple[str, ...]
) -> Callable[..., Any]:
    from handspan.evaluation import predicting
    from handspan.gestures.model import GestureModel

    if method in (None, "landmarks", "network"):
        return partial(predicting.classified if isolated else predicting.recognised, model=GestureModel.load(model))
    if method != "hierarchical":
        raise HandspanError(f"method: for gestures, must be landmarks or hierarchical, not {method!r}")
    with needing_extra("train"):
        from handspan.baselines.video import hierarchy
    classifier, switch = hierarchy.load_models(model, detector)
    if not set(classifier.classes) <= set(names):
        raise HandspanError(f"{model}: was trained on another data set's classes")
    answer = hierarchy.classified if isolated else partial(hierarchy.recognised, repeats=repeats)
    return partial(answer, classifier=classifier, detector=switch)


def _pose_method(
    dataset: str, folder: Path, method: str, model: Path | None, side: Side | None, mano: Path | None
) -> "PoseMethod":
    from handspan.core.skeletons import skeleton_named
    from handspan.evaluation import predicting
    from handspan.model.choice import chosen_model

    if dataset != "freihand":
        tracker = depth_tracker(method, model, 1, False, side, mano, "the true pose in each sequence's first frame")
        return predicting.depth_method(tracker, skeleton_named("handspan" if dataset == "annotations" else dataset))
    skeleton = predicting.freihand_skeleton(folder)
    if skeleton.name != "freihand":
        complain(f"{folder}: its reference bones are too long for FreiHAND's joints, so handspan's are given")
    return predicting.photo_method(skeleton, chosen_model(mano), photo_poser(method, model, mano))
