"""A folder of labelled landmarks: `landmarks/<video>.npz`, a label file and, optionally, `videos.csv`.

The label file is `labels.csv`, with any class names, or IPN Hand's `annotations/Annot_List.txt`.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError
from handspan.core.text import read_text
from handspan.core.vocabulary import Segment
from handspan.datasets.annotations import (
    ANY_CLASSES,
    FRAME_RATE,
    IPN_CLASSES,
    Classes,
    Warn,
    read_annotations,
    video_name,
)
from handspan.datasets.tables import records, rows
from handspan.media.landmarks import read_landmarks

FRAME_SIZE = (640, 480)
OWN_LABELS, IPN_LABELS = "labels.csv", "annotations/Annot_List.txt"
_DRIFT_FRAMES = 5
# Labels that miss by more than this share simply do not cover the whole video.
_MAX_DRIFT = 0.03


@dataclass(frozen=True, eq=False)
class Recording:
    """One labelled video's hand."""

    name: str
    subject: str
    poses: NDArray[np.float32]
    """(T, 21, 3) in pixels, NaN where there is no hand."""
    segments: list[Segment]
    label_scale: float = 1
    """What stretches the labels' times to those of the poses."""

    @property
    def drifts(self) -> bool:
        """Whether frames were dropped after labelling, so that the labels' times are off."""
        return self.label_scale != 1

    def aligned_segments(self) -> list[Segment]:
        """The segments, stretched evenly over the poses if they drift."""
        return [Segment(s.gesture, s.start * self.label_scale, s.end * self.label_scale) for s in self.segments]


def drift_scale(frames: int, segments: Sequence[Segment]) -> float:
    """What stretches labels over a video that has a few more or fewer `frames` than they cover; else 1.

    Only labels with no gaps, as IPN Hand's are, say how long their video is.
    """
    labelled = round(segments[-1].end * FRAME_RATE)
    gapless = round(sum(segment.end - segment.start for segment in segments) * FRAME_RATE) == labelled
    return frames / labelled if gapless and _DRIFT_FRAMES < abs(frames - labelled) <= _MAX_DRIFT * labelled else 1


def label_file(folder: Path) -> Path:
    """The folder's `labels.csv`, or else its `annotations/Annot_List.txt`."""
    for name in (OWN_LABELS, IPN_LABELS):
        if (folder / name).is_file():
            return folder / name
    raise HandspanError(
        f"{folder}: " + (f"holds no {OWN_LABELS} or {IPN_LABELS}" if folder.is_dir() else "is not a folder")
    )


def label_classes(folder: Path) -> Classes:
    """IPN Hand's classes if the labels are an `Annot_List.txt` that uses any of its codes or numbers; else any names.

    A list that has only IPN Hand's names is in its classes too.
    """
    if (path := label_file(folder)).name == OWN_LABELS:
        return ANY_CLASSES
    videos = read_annotations(path, ANY_CLASSES, warn=lambda _: None)
    meanings = {s.gesture: IPN_CLASSES.name_of(s.gesture) for segments in videos.values() for s in segments}
    coded = any(meaning not in (None, label) for label, meaning in meanings.items())
    return IPN_CLASSES if coded or all(meanings.values()) else ANY_CLASSES


def videos_in_fold(folder: Path, fold: str) -> set[str]:
    """The names that the folder's `videos.csv` puts in `fold`."""
    index = _index(folder / "videos.csv")
    if not (names := {name for name, row in index.items() if row.get("fold", "").lower() == fold.lower()}):
        raise HandspanError(f"{folder / 'videos.csv'}: puts no video in the fold {fold!r}")
    return names


def subjects_in(folder: Path) -> dict[str, str]:
    """Each video's subject, for those to which the folder's `videos.csv`, if it has one, gives one."""
    index = _index(folder / "videos.csv") if (folder / "videos.csv").exists() else {}
    return {name: row["subject"] for name, row in index.items() if row.get("subject")}


def read_labels(
    folder: Path,
    fold: str | None = None,
    classes: Classes | None = None,
    fps: float = FRAME_RATE,
    warn: Warn = warnings.warn,
) -> dict[str, list[Segment]]:
    """Each labelled video's segments, or only those of the videos that `videos.csv` puts in `fold`."""
    labels = read_annotations(label_file(folder), classes or label_classes(folder), fps, warn)
    wanted = videos_in_fold(folder, fold) if fold else labels
    if labels.keys().isdisjoint(wanted):
        raise HandspanError(f"{label_file(folder)}: labels no video of the fold {fold!r}")
    return {name: segments for name, segments in labels.items() if name in wanted}


def read_recordings(folder: Path, fold: str | None = None, warn: Warn = warnings.warn) -> list[Recording]:
    """Every labelled video that has landmarks, or those that `videos.csv` puts in `fold`.

    Class names from `labels.csv` are in lower case, with underscores for spaces and hyphens.
    """
    return with_landmarks(folder, read_labels(folder, fold, warn=warn))


def with_landmarks(folder: Path, labels: Mapping[str, list[Segment]]) -> list[Recording]:
    """Those of the labelled videos that have a file in the folder's `landmarks`."""
    subjects, may_drift, recordings = subjects_in(folder), label_classes(folder) == IPN_CLASSES, []
    for path in sorted((folder / "landmarks").glob("*.npz")):
        if (name := video_name(path.name)) in labels:
            poses = read_landmarks(path, FRAME_SIZE)
            scale = drift_scale(len(poses), labels[name]) if may_drift else 1
            recordings.append(Recording(name, subjects.get(name, name), poses, labels[name], scale))
    if not recordings:
        raise HandspanError(f"{folder / 'landmarks'}: holds no file of a labelled video, such as {min(labels)}.npz")
    return recordings


def _index(path: Path) -> dict[str, dict[str, str]]:
    table = records(rows(path, read_text(path)), {"video"})
    if table is None:
        raise HandspanError(f"{path}: needs a header with the columns video, fold and subject")
    return {video_name(row.get("video", "")): row for _, row in table}
