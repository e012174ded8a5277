"""Lining up a second set of labels, or a method's text, with labels from `handspan annotate`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from handspan.core.errors import HandspanError, error_prefix
from handspan.core.geometry import Points
from handspan.core.skeletons import HANDSPAN
from handspan.datasets.depth import Frames, read_frames
from handspan.datasets.labels import stacked
from handspan.datasets.pairing import paired
from handspan.datasets.samples import Sample

# Intrinsics typed with fewer decimals are still the same camera. A pixel moves a joint at 0.5 m by about 1 mm.
_SAME_CAMERA_PIXELS = 0.5


def shared_rows(truth: Sequence[Sample], others: Sequence[Sequence[Sample]]) -> list[int]:
    """The frames of `truth` that all the other sets have labelled too."""
    names = [{sample.name for sample in other} for other in others]
    return [row for row, sample in enumerate(truth) if all(sample.name in each for each in names)]


def labelled_hands(truth: Sequence[Sample], other: Sequence[Sample], folder: Path) -> Points:
    """Every hand (len(truth), 2, 21, 3) that `other`, from `folder`, has in those frames; NaN for an absent one."""
    by_name = {sample.name: sample for sample in other}
    for sample in truth:
        own, theirs = sample.camera.values, by_name[sample.name].camera.values
        if not np.allclose(own, theirs, rtol=0, atol=_SAME_CAMERA_PIXELS):
            given, wanted = (",".join(f"{value:g}" for value in camera) for camera in (theirs, own))
            raise HandspanError(
                f"{folder}: {sample.name} was labelled with the camera {given} and the truth with {wanted}, "
                "so their joints cannot be compared; label both with the same --intrinsics"
            )
    return stacked([by_name[sample.name] for sample in truth])[0]


def predicted_hands(truth: Sequence[Sample], rows: list[int], path: Path) -> Points:
    """The most confident hand (len(rows), 21, 3) of those frames, from text in each frame's own pixels."""
    first = truth[0].camera
    found = read_frames(path, HANDSPAN, first)
    labels = Frames([sample.name for sample in truth], [""] * len(truth), stacked(truth)[0])
    with error_prefix(path):
        hands = paired(labels, rows, found)
    return np.array(
        [truth[row].camera.unproject(first.project(hand), hand[:, 2]) for row, hand in zip(rows, hands, strict=True)]
    )
