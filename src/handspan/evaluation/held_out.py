"""Keeping a model's training data out of its test, or saying that it is there."""

from collections.abc import Collection, Sequence
from pathlib import Path

from handspan.core.errors import HandspanError
from handspan.core.npz import read_arrays
from handspan.datasets.annotations import video_name
from handspan.datasets.depth import DepthSplit, Frames, fold_of


def training_folds(model: Path | None, dataset: str) -> set[str] | None:
    """The subjects or sequences of `dataset` that a depth model was trained on; `None` if its file does not say.

    With no file, the method is a shipped one, and has seen only synthetic data.
    """
    if model is None:
        return set()
    if (recorded := read_arrays(model).get("training_sequences")) is None:
        return None
    names = (str(name).partition("/") for name in recorded.ravel())
    return {fold_of(sequence) for source, _, sequence in names if source == dataset}


def unseen_split(folder: Path, frames: Frames, trained: set[str] | None) -> tuple[DepthSplit, str | None]:
    """The split and fold of MSRA or CVAR that a model has not seen: the usual test fold, if that is not known."""
    if trained is None:
        return "test", None
    folds = dict.fromkeys(frames.folds)
    unseen = [fold for fold in folds if fold not in trained]
    if not unseen:
        raise HandspanError(f"{folder}: the model was trained on all of it; --split all runs it on those frames anyway")
    return ("all", None) if len(unseen) == len(folds) else ("test", ",".join(unseen))


def training_videos_among(names: Sequence[str], training_videos: Collection[str]) -> set[str]:
    """Those of the videos that a gesture model was trained on."""
    return set(names) & set(map(video_name, training_videos))
