"""Running a method over a benchmark, and writing its predictions in that benchmark's format."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from functools import partial
from pathlib import Path

import numpy as np

from handspan.core.errors import HandspanError
from handspan.core.event import Event
from handspan.core.files import check_writable
from handspan.core.pose import Pose
from handspan.core.skeletons import FREIHAND, HANDSPAN
from handspan.core.vocabulary import NO_GESTURE, Segment
from handspan.datasets import freihand, labels
from handspan.datasets.annotations import IPN_CLASSES, Classes
from handspan.datasets.depth import DEPTH_SETS, DepthSplit
from handspan.datasets.detections import TRAINED_ON
from handspan.datasets.samples import PoseMethod, Sample
from handspan.datasets.videos import LabelledVideo
from handspan.export import records
from handspan.export.benchmarks import write_depth, write_freihand, write_segments


def predict_poses(
    dataset: str,
    folder: Path,
    method: PoseMethod,
    output: Path,
    progress: Callable[[Sequence[Sample]], Iterable[Sample]] = iter,
    split: DepthSplit = "test",
    fold: str | None = None,
) -> None:
    """Predict the test frames of `freihand`, `icvl`, `nyu`, `msra` or `cvar`, or all those of `annotations`.

    `split` and `fold` choose among MSRA's subjects and CVAR's sequences, as for `DepthSet.frames`.
    """
    predictions: list[list[Pose]] = []
    if benchmark := DEPTH_SETS.get(dataset):
        frames, skeleton = benchmark.frames(folder, split, fold), benchmark.skeleton
        # The names tell the scorer which folds these are; MSRA's cannot be told apart by their lengths.
        names = frames.names if benchmark.fold_unit and split != "all" else ()
        samples = benchmark.samples_of(frames)
        write = partial(write_depth, predictions=predictions, cameras=[benchmark.camera] * len(samples), names=names)
    elif dataset not in ("freihand", "annotations"):
        raise HandspanError(
            f"dataset: must be freihand, annotations or one of {', '.join(DEPTH_SETS)}, not {dataset!r}"
        )
    elif fold or split != "test":
        raise HandspanError(f"{dataset}: has no splits or folds to choose from")
    elif dataset == "freihand":
        samples, skeleton = freihand.samples(folder), FREIHAND
        write = partial(write_freihand, predictions=predictions)
    else:
        samples, skeleton = labels.samples(folder), HANDSPAN
        write = partial(write_depth, predictions=predictions, cameras=[sample.camera for sample in samples])
    with _keeping(output, predictions, write):
        for sample in progress(samples):
            hands = [hand.convert(skeleton) for hand in method(sample)]
            if not hands and dataset == "freihand":
                raise HandspanError(f"{sample.name}: the method found no hand, and FreiHAND needs one in every image")
            if not all(np.isfinite(hand.joints).all() for hand in hands):
                raise HandspanError(f"{sample.name}: the method's hand lacks some of {dataset}'s joints")
            predictions.append(hands)


def predict_events(
    videos: Iterable[LabelledVideo],
    method: Callable[[LabelledVideo], Iterable[Event]],
    output: Path,
    classes: Classes = IPN_CLASSES,
    trained_on: Collection[str] = (),
) -> None:
    """Continuous recognition: events with their times or, if `output` is a .txt file, the official list of segments.

    The events of the videos named in `trained_on` are marked, so that their score says that it is not a test.
    """
    if output.suffix.lower() == ".txt":
        predict_segments(videos, lambda video: _spans(method(video)), output, classes)
        return
    if output.suffix.lower() not in records.SUFFIXES:
        raise HandspanError(f"{output}: the suffix picks the format, and must be .txt or {', '.join(records.SUFFIXES)}")
    predictions: list[list[Event]] = []

    def write(path: Path) -> None:
        columns = [field.name for field in fields(Event)] + [TRAINED_ON] * bool(trained_on)
        with records.writing_table(path, columns) as add:
            for event in (event for events in predictions for event in events):
                add(records.record(event) | ({TRAINED_ON: True} if event.source in trained_on else {}))

    with _keeping(output, predictions, write):
        for video in videos:
            predictions.append(list(method(video)))


def predict_segments(
    videos: Iterable[LabelledVideo],
    method: Callable[[LabelledVideo], Sequence[Segment]],
    output: Path,
    classes: Classes = IPN_CLASSES,
) -> None:
    """Labelled segments, as `path class start end`."""
    predictions: list[tuple[str, Sequence[Segment]]] = []
    with _keeping(output, predictions, lambda path: write_segments(path, dict(predictions), classes)):
        for video in videos:
            # A row of no gesture tells a video in which nothing was found from one that was left out.
            segments = method(video) or [Segment(NO_GESTURE, 0, 0)]
            if unknown := {segment.gesture for segment in segments} - {NO_GESTURE, *classes.names}:
                raise HandspanError(f"{video.name}: the method's {min(unknown)!r} is not one of the set's classes")
            predictions.append((video.name, segments))


@contextmanager
def _keeping(output: Path, predictions: Sequence[object], write: Callable[[Path], None]) -> Iterator[None]:
    """Write the predictions after the block. If it fails, those so far go to `<name>.partial<suffix>`."""
    check_writable(output)
    try:
        yield
    except BaseException:
        # What stopped the run matters more than a failure to keep its predictions.
        with suppress(HandspanError):
            if predictions:
                write(output.with_stem(f"{output.stem}.partial"))
        raise
    write(output)


def _spans(events: Iterable[Event]) -> list[Segment]:
    return [Segment(event.gesture, event.start, event.time) for event in events if event.phase == "end"]
