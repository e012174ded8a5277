"""The gesture benchmarks' labelled videos, in their own layouts."""

import warnings
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path

from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.core.settings import Media, Split
from handspan.core.vocabulary import Segment
from handspan.datasets.annotations import FRAME_RATE, IPN_CLASSES, NVGESTURE_CLASSES, Warn, read_annotations, video_name
from handspan.datasets.ipn import label_classes, read_labels, videos_in_fold
from handspan.datasets.samples import find_files
from handspan.media.source import frames

_PATTERNS = {"videos": "videos/**/*.[am][vp][i4]", "frames": "frames/*/", "landmarks": "landmarks/*.npz"}


@dataclass(frozen=True)
class LabelledVideo:
    name: str
    path: Path
    """A video, a folder of its frames, or its landmarks."""
    segments: list[Segment]
    may_drift: bool = True
    """Whether frames may have been dropped after labelling, as in IPN Hand."""

    def frames(self) -> Generator[Frame]:
        return frames(self.path, fps=FRAME_RATE, lazy=True)


def ipn(
    folder: Path, split: Split | None = None, fold: str | None = None, media: Media | None = None
) -> list[LabelledVideo]:
    """A split's or fold's videos, all of which must be there; with neither, each labelled video that is.

    Each is read from `media`, or else from the first of videos, frames and landmarks that has it.
    """
    name = f"Annot_{(split or '').title()}List.txt"
    labels = read_annotations(find_files(folder, f"annotation*/{name}", name)[0])
    wanted = videos_in_fold(folder, fold) if fold else labels
    return _located(folder, {name: labels[name] for name in labels if name in wanted}, media, bool(split or fold))


def own(
    folder: Path, fold: str | None = None, media: Media | None = None, warn: Warn = warnings.warn
) -> list[LabelledVideo]:
    """The same for a folder with its own `labels.csv`."""
    videos = _located(folder, read_labels(folder, fold, warn=warn), media, bool(fold))
    may_drift = label_classes(folder) == IPN_CLASSES
    return [replace(video, may_drift=may_drift) for video in videos]


def _located(
    folder: Path, labels: dict[str, list[Segment]], media: Media | None, need_all: bool
) -> list[LabelledVideo]:
    kinds = [media] if media else list(_PATTERNS)
    paths = {video_name(path.name): path for kind in reversed(kinds) for path in sorted(folder.glob(_PATTERNS[kind]))}
    names = [name for name in labels if need_all or name in paths]
    if (missing := [name for name in names if name not in paths]) or not names:
        which = f"{len(missing)} of the videos, such as {missing[0]}" if missing else "any labelled video"
        raise HandspanError(f"{folder}: has no {' or '.join(kinds)} for {which}")
    return [LabelledVideo(name, paths[name], labels[name]) for name in names]


def nvgesture(folder: Path, split: Split = "test") -> list[LabelledVideo]:
    """The colour videos of `nvgesture_<split>_correct_cvpr2016_v2.lst`."""
    labels = read_annotations(find_files(folder, f"nvgesture_{split}_*.lst")[-1], NVGESTURE_CLASSES)
    return [LabelledVideo(name, folder / "Video_data" / name / "sk_color.avi", found) for name, found in labels.items()]
