"""IPN Hand as landmarks: `landmarks/<video>.npz`, `annotations/Annot_List.txt` and, optionally, `videos.csv`."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError, blaming
from handspan.core.text import read_text
from handspan.core.vocabulary import Segment
from handspan.datasets.annotations import FRAME_RATE, read_annotations
from handspan.media.landmarks import read_landmarks

FRAME_SIZE = (640, 480)
_DRIFT_FRAMES = 5


@dataclass(frozen=True, eq=False)
class Recording:
    """One labelled video's hand."""

    name: str
    subject: str
    poses: NDArray[np.float32]
    """(T, 21, 3) in pixels, NaN where there is no hand."""
    segments: list[Segment]

    @property
    def drifts(self) -> bool:
        """Whether frames were dropped after labelling, so that the labels' times are off."""
        return abs(len(self.poses) - round(self.segments[-1].end * FRAME_RATE)) > _DRIFT_FRAMES

    def aligned_segments(self) -> list[Segment]:
        """The segments, stretched evenly over the poses if they drift."""
        scale = len(self.poses) / FRAME_RATE / self.segments[-1].end if self.drifts else 1
        return [Segment(segment.gesture, segment.start * scale, segment.end * scale) for segment in self.segments]


def read_recordings(folder: Path, fold: str | None = None) -> list[Recording]:
    """Every labelled video that has landmarks, or those that `videos.csv` puts in `fold`."""
    labels = read_annotations(folder / "annotations" / "Annot_List.txt")
    index = _index(folder / "videos.csv") if fold or (folder / "videos.csv").exists() else {}
    recordings = []
    for path in sorted((folder / "landmarks").glob("*.npz")):
        row = index.get(path.stem, {})
        if path.stem in labels and (fold is None or row.get("fold", "").lower() == fold.lower()):
            poses = read_landmarks(path, FRAME_SIZE)
            recordings.append(Recording(path.stem, row.get("subject") or path.stem, poses, labels[path.stem]))
    if not recordings:
        among = f" in the fold {fold!r} of videos.csv" if fold else ""
        raise HandspanError(f"{folder / 'landmarks'}: holds no .npz file of a labelled video{among}")
    return recordings


def _index(path: Path) -> dict[str, dict[str, str]]:
    with blaming(path, "needs a header with the columns video, fold and subject", KeyError, csv.Error):
        return {row["video"]: row for row in csv.DictReader(read_text(path).splitlines(), restval="")}
