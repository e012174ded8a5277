"""IPN Hand as landmarks: `landmarks/<video>.npz`, `annotations/Annot_List.txt` and, optionally, `videos.csv`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError
from handspan.core.text import read_text
from handspan.core.vocabulary import Segment
from handspan.datasets.annotations import FRAME_RATE, read_annotations
from handspan.datasets.tables import records, rows
from handspan.media.landmarks import read_landmarks

FRAME_SIZE = (640, 480)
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

    @property
    def drifts(self) -> bool:
        """Whether frames were dropped after labelling, so that the labels' times are off."""
        return drift_scale(len(self.poses), self.segments) != 1

    def aligned_segments(self) -> list[Segment]:
        """The segments, stretched evenly over the poses if they drift."""
        scale = drift_scale(len(self.poses), self.segments)
        return [Segment(segment.gesture, segment.start * scale, segment.end * scale) for segment in self.segments]


def drift_scale(frames: int, segments: Sequence[Segment]) -> float:
    """What stretches labels over a video that has a few more or fewer `frames` than they cover; else 1."""
    labelled = round(segments[-1].end * FRAME_RATE)
    return frames / labelled if _DRIFT_FRAMES < abs(frames - labelled) <= _MAX_DRIFT * labelled else 1


def videos_in_fold(folder: Path, fold: str) -> set[str]:
    """The names that the folder's `videos.csv` puts in `fold`."""
    index = _index(folder / "videos.csv")
    if not (names := {name for name, row in index.items() if row.get("fold", "").lower() == fold.lower()}):
        raise HandspanError(f"{folder / 'videos.csv'}: puts no video in the fold {fold!r}")
    return names


def read_recordings(folder: Path, fold: str | None = None) -> list[Recording]:
    """Every labelled video that has landmarks, or those that `videos.csv` puts in `fold`."""
    labels = read_annotations(folder / "annotations" / "Annot_List.txt")
    index = _index(folder / "videos.csv") if (folder / "videos.csv").exists() else {}
    wanted = videos_in_fold(folder, fold) if fold else labels
    recordings = []
    for path in sorted((folder / "landmarks").glob("*.npz")):
        row = index.get(path.stem, {})
        if path.stem in labels and path.stem in wanted:
            poses = read_landmarks(path, FRAME_SIZE)
            recordings.append(Recording(path.stem, row.get("subject") or path.stem, poses, labels[path.stem]))
    if not recordings:
        among = f" in the fold {fold!r} of videos.csv" if fold else ""
        raise HandspanError(f"{folder / 'landmarks'}: holds no .npz file of a labelled video{among}")
    return recordings


def _index(path: Path) -> dict[str, dict[str, str]]:
    table = records(rows(path, read_text(path)), {"video"})
    if table is None:
        raise HandspanError(f"{path}: needs a header with the columns video, fold and subject")
    return {row.get("video", ""): row for _, row in table}
