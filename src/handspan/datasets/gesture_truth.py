"""The ground truth for scoring gestures, from a label file or a labelled folder."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from handspan.core.errors import HandspanError
from handspan.core.vocabulary import Segment
from handspan.datasets import ipn
from handspan.datasets.annotations import FRAME_RATE, IPN_CLASSES, Classes, read_annotations


@dataclass(frozen=True, eq=False)
class GestureTruth:
    segments: Mapping[str, Sequence[Segment]]
    classes: Classes
    """Those that the labels use, in the benchmark's order."""
    warnings: Sequence[str]
    untimed: Collection[str] = ()
    """The videos whose labels drift against their frames."""
    durations: Mapping[str, float] = field(default_factory=dict)
    """In seconds, for the videos whose landmarks are there."""


def label_files(folder: Path) -> list[Path]:
    """Whatever may hold a gesture data set's labels, so that no output replaces it."""
    patterns = ("annotation*/*", "Annot_*", "*.lst", ipn.OWN_LABELS, "videos.csv")
    return [path for pattern in patterns for path in folder.glob(pattern)]


def read_gesture_truth(path: Path, classes: Classes, fold: str | None = None, fps: float = FRAME_RATE) -> GestureTruth:
    """If a folder has landmarks, only the videos that have them count. `fps` is what the labels count in."""
    warnings: list[str] = []
    if not path.is_dir():
        segments = read_annotations(path, classes, fps, warnings.append)
        return GestureTruth(segments, classes.closed_over(segments), warnings)

    classes = classes if classes.names else ipn.label_classes(path)
    if classes == IPN_CLASSES and fps != FRAME_RATE:
        raise HandspanError(f"{path}: --fps needs an annotation list; this folder's labels count {FRAME_RATE}")
    labels = ipn.read_labels(path, fold, classes, fps, warnings.append)
    own_labels = ipn.label_file(path).name == ipn.OWN_LABELS
    if own_labels and not (path / "landmarks").is_dir():
        return GestureTruth(labels, classes.closed_over(labels), warnings)
    recordings = ipn.with_landmarks(path, labels)
    segments = {recording.name: recording.segments for recording in recordings}
    # IPN Hand's list always names both splits, whichever the folder holds.
    if (absent := labels.keys() - segments.keys()) and (own_labels or fold):
        warnings.append(
            f"{path}: {len(absent)} labelled video(s), such as {min(absent)}, have no landmarks and are left out"
        )
    untimed = {recording.name for recording in recordings if recording.drifts}
    durations = {recording.name: len(recording.poses) / fps for recording in recordings}
    return GestureTruth(segments, classes.closed_over(labels), warnings, untimed, durations)
