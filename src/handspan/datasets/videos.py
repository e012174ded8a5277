"""The gesture benchmarks' labelled videos, in their own layouts."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.core.settings import Media, Split
from handspan.core.vocabulary import Segment
from handspan.datasets.annotations import FRAME_RATE, NVGESTURE_CLASSES, read_annotations
from handspan.datasets.ipn import videos_in_fold
from handspan.datasets.samples import find_files
from handspan.media.source import frames

_IPN_PATTERNS = {"videos": "videos/**/*.[am][vp][i4]", "frames": "frames/*/", "landmarks": "landmarks/*.npz"}


@dataclass(frozen=True)
class LabelledVideo:
    name: str
    path: Path
    """A video, a folder of its frames, or its landmarks."""
    segments: list[Segment]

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
    kinds = [media] if media else list(_IPN_PATTERNS)
    paths = {path.stem: path for kind in reversed(kinds) for path in sorted(folder.glob(_IPN_PATTERNS[kind]))}
    wanted = videos_in_fold(folder, fold) if fold else labels if split else paths
    names = [name for name in labels if name in wanted]
    if (missing := [name for name in names if name not in paths]) or not names:
        which = f"{len(missing)} of the videos, such as {missing[0]}" if missing else "any labelled video"
        raise HandspanError(f"{folder}: has no {' or '.join(kinds)} for {which}")
    return [LabelledVideo(name, paths[name], labels[name]) for name in names]


def nvgesture(folder: Path, split: Split = "test") -> list[LabelledVideo]:
    """The colour videos of `nvgesture_<split>_correct_cvpr2016_v2.lst`."""
    labels = read_annotations(find_files(folder, f"nvgesture_{split}_*.lst")[-1], NVGESTURE_CLASSES)
    return [LabelledVideo(name, folder / "Video_data" / name / "sk_color.avi", found) for name, found in labels.items()]
