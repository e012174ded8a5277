"""`handspan predict`."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from handspan.cli import options
from handspan.cli.console import complain, needing_extra, protect_files, say
from handspan.cli.methods import depth_tracker, photo_pose_method
from handspan.core.errors import HandspanError
from handspan.core.settings import Detections, Media, Side

if TYPE_CHECKING:
    from handspan.datasets.depth import DepthSplit
    from handspan.datasets.samples import PoseMethod


def predict(
    dataset: Literal["ipn", "nvgesture", "gestures", "freihand", "icvl", "nyu", "msra", "cvar", "annotations"],
    folder: Annotated[Path, typer.Argument(help="The data set as it is distributed, or your own labelled folder.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The benchmark's file. For gestures: .jsonl, .json, .csv or .txt.")
    ],
    split: Annotated[
        Literal["train", "test", "all"] | None,
        typer.Option(help="By default: every video of ipn; what the model has not seen of msra and cvar; else test."),
    ] = None,
    fold: Annotated[
        str | None, typer.Option(help="A fold of videos.csv, or the held-out MSRA subjects or CVAR sequences.")
    ] = None,
    media: Annotated[Media | None, typer.Option(help="By default, the first of these that has each video.")] = None,
    isolated: Annotated[bool, typer.Option("--isolated", help="Classify each labelled gesture on its own.")] = False,
    model: options.Model = None,
    mano: options.Mano = None,
    method: Annotated[
        str | None, typer.Option(help="A baseline in place of handspan's own method; docs/baselines.md lists them.")
    ] = None,
    detections: options.DetectedBy = "own",
    detector: options.Detector = None,
    repeats: Annotated[
        bool, typer.Option(help="For hierarchical: let a class fire twice in a row, as the official code does not.")
    ] = True,
    side: options.KnownSide = None,
) -> None:
    """Run handspan on a benchmark, and write that benchmark's format."""
    if dataset == "nvgesture" and method != "hierarchical":
        raise HandspanError(f"{dataset}: handspan has no method of its own for it; train one for --method hierarchical")
    gestures, cross_validated = dataset in ("ipn", "nvgesture", "gestures"), dataset in ("msra", "cvar")
    splits = dataset == "ipn" or cross_validated or (dataset, split) == ("nvgesture", "train")
    given_and_used = {
        "--split": (split in ("train", "all") or (split and dataset == "gestures"), splits),
        "--fold": (fold, dataset in ("ipn", "gestures") or (cross_validated and split != "all")),
        "--media": (media, dataset in ("ipn", "gestures")),
        "--isolated": (isolated, gestures),
        "--mano": (mano, not gestures),
        "--detector": (detector, gestures and method == "hierarchical"),
        "--no-repeats": (not repeats, gestures and method == "hierarchical" and not isolated),
        "--detections": (detections != "own", not gestures and dataset != "freihand"),
        "--side": (side, not gestures and dataset != "freihand"),
    }
    how = f"--method {method}" if method else "handspan's own method"
    options.refuse_unused(f"{dataset} with {how}" + " and --isolated" * (isolated and gestures), given_and_used)
    if isolated and output.suffix.lower() != ".txt":
        raise HandspanError(f"{output}: --isolated gives segments, which are written as .txt")
    from rich.console import Console
    from rich.progress import track

    from handspan.datasets import videos
    from handspan.datasets.annotations import CLASSES, Classes
    from handspan.datasets.gesture_truth import label_files
    from handspan.evaluation import predicting
    from handspan.evaluation.held_out import training_videos_among

    console = Console(stderr=True)
    progress = partial(track, description=dataset, console=console, disable=not console.is_terminal)
    if not gestures:
        labels = (
            path
            for pattern in ("*_*.json", "joint*", "*/joint*", "*/*/joint*", "*/test_seq*")
            for path in folder.glob(pattern)
        )
        protect_files([*labels, *filter(None, [model, mano])], [output])
        poser = _pose_method(dataset, folder, method or "network", model, detections, side, mano)
        split, fold = _test_frames(dataset, folder, model, split, fold)
        predicting.predict_poses(dataset, folder, poser, output, progress, split, fold)
        say(str(output))
        return
    protect_files([*label_files(folder), *filter(None, [model, detector])], [output])
    predict_video, names, training_videos = _gesture_method(method, isolated, model, detector, repeats)
    classes = CLASSES[dataset] if CLASSES[dataset].names else Classes(tuple(names), numbered=False)
    if not set(names) <= set(classes.names):
        raise HandspanError(f"{model}: was trained on another data set's classes; `predict gestures` takes any")
    if dataset == "gestures":
        labelled = videos.own(folder, fold, media, complain)
    elif dataset == "ipn":
        labelled = videos.ipn(folder, None if split == "all" else split, fold, media)
    else:
        labelled = videos.nvgesture(folder, "train" if split == "train" else "test")
    if seen := training_videos_among([video.name for video in labelled], training_videos):
        complain(
            f"{model or 'the shipped model'}: was trained on {len(seen)} of these {len(labelled)} videos, "
            f"going by names such as {min(seen)!r}, so their score is not a test score"
        )
    if isolated:
        predicting.predict_segments(progress(labelled), predict_video, output, classes)
    else:
        predicting.predict_events(progress(labelled), predict_video, output, classes, seen)
    say(str(output))


def _test_frames(
    dataset: str, folder: Path, model: Path | None, split: "DepthSplit | None", fold: str | None
) -> "tuple[DepthSplit, str | None]":
    """The split and fold to run. The user is told if they are only part of the set, or if the model has seen them."""
    from handspan.datasets.depth import DEPTH_SETS
    from handspan.evaluation.held_out import training_folds, unseen_split

    if dataset == "annotations" and training_folds(model, dataset):
        complain(f"{model}: was trained on your own labels; if these are among them, their score is not a test score")
    if not (benchmark := DEPTH_SETS.get(dataset)) or not benchmark.fold_unit:
        return "test", None
    trained, whole = training_folds(model, dataset), benchmark.frames(folder, "all")
    split, fold = (split or "test", fold) if split or fold else unseen_split(folder, whole, trained)
    folds = list(dict.fromkeys(benchmark.split(whole, split, fold, folder).folds))
    if split != "all":
        complain(f"{folder}: running on {', '.join(folds)}; --split all runs every {benchmark.fold_unit}")
    if trained is None:
        complain(f"{model}: does not record its training frames; the score is a test only if these were held out")
    elif seen := sorted(trained & set(folds)):
        complain(f"{model}: was trained on {', '.join(seen)}, so their score is not a test score")
    return split, fold


def _gesture_method(
    method: str | None, isolated: bool, model: Path | None, detector: Path | None, repeats: bool
) -> tuple[Callable[..., Any], Collection[str], Collection[str]]:
    """The method, its classes and its training videos."""
    from handspan.evaluation import gesture_methods
    from handspan.gestures.model import GestureModel

    if method in (None, "landmarks", "network"):
        own = GestureModel.load(model)
        recognise = gesture_methods.classified if isolated else gesture_methods.recognised
        return partial(recognise, model=own), own.classes, own.training_videos
    if method != "hierarchical":
        raise HandspanError(f"method: for gestures, must be landmarks or hierarchical, not {method!r}")
    with needing_extra("train"):
        from handspan.baselines.video import hierarchy
    classifier, switch = hierarchy.load_models(model, detector)
    predict_video = hierarchy.classified if isolated else partial(hierarchy.recognised, repeats=repeats)
    return (
        partial(predict_video, classifier=classifier, detector=switch),
        classifier.classes,
        classifier.training_videos,
    )


def _pose_method(
    dataset: str,
    folder: Path,
    method: str,
    model: Path | None,
    detections: Detections,
    side: Side | None,
    mano: Path | None,
) -> "PoseMethod":
    from handspan.core.skeletons import skeleton_named
    from handspan.evaluation import pose_methods
    from handspan.model.choice import chosen_model

    if dataset != "freihand":
        start = "the true pose in each sequence's first frame"
        tracker = depth_tracker(method, model, detections, 1, False, side, mano, start)
        return pose_methods.depth_method(tracker, skeleton_named("handspan" if dataset == "annotations" else dataset))
    skeleton = pose_methods.freihand_skeleton(folder)
    if skeleton.name != "freihand":
        complain(f"{folder}: its reference bones are too long for FreiHAND's joints, so handspan's are given")
    return pose_methods.photo_method(skeleton, chosen_model(mano), photo_pose_method(method, model, mano))
