"""The depth networks' training frames: rendered, or from a labelled data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.hand import Side
from handspan.datasets.samples import Sample
from handspan.media.depth import millimetres
from handspan.model.fitting import fit
from handspan.model.hand_model import default_model
from handspan.synth.frames import CLOSE_UP, HANDS, POSTURE_LABELS, Recipe, empty_labels
from handspan.synth.shards import on_processes, write_shards
from handspan.training.depth.labelled_frames import LabelledFrames, Report

_MAX_BYTES = 2**33
# Each round's frames, with how many of each to a whole frame. Most real hands are in free air, which few cluttered
# scenes show. Signs come last: a thumb, a finger and their mirror images differ only in details.
_PLAIN = Recipe(CLOSE_UP, clutter=False, close_up=True)
_PLANS = (
    [(Recipe(), 1), (Recipe(CLOSE_UP, close_up=True), 5), (_PLAIN, 5)],
    [(Recipe(), 1), (Recipe(CLOSE_UP, close_up=True), 4), (_PLAIN, 3), (replace(_PLAIN, poses="signs"), 2)],
)


@dataclass(frozen=True, eq=False)
class DepthRun:
    samples: Sequence[Sample] | None
    """Without them, frames are rendered."""
    side: Side
    frames: int | None
    steps: int | None
    """`None`, as for `frames`, means the method's default."""
    seed: int
    workers: int
    report: Report
    sequences: Sequence[str] = ()
    """The samples' sequences, each after its data set's name and a slash."""


def with_side(samples: Sequence[Sample], side: Side) -> list[Sample]:
    """For a user's own frames in a benchmark's layout, whose hand may not be that benchmark's."""
    return [replace(each, hands=each.hands and [replace(hand, side=side) for hand in each.hands]) for each in samples]


def rendered(work: Path, frames: int, seed: int, workers: int, number: int) -> tuple[LabelledFrames, LabelledFrames]:
    """Whole frames and close-ups for the round `number`, 0 or 1, which are kept in the folder `work`."""
    whole, *close_ups = (
        write_shards(
            work / f"frames-{number}-{part}",
            recipe,
            share * frames,
            seed=8 * seed + 4 * number + part,
            mapper=on_processes(workers),
            compress=False,
        )
        for part, (recipe, share) in enumerate(_PLANS[number])
    )
    return LabelledFrames.read(whole), LabelledFrames.read([*chain(*close_ups)])


def labelled(samples: Sequence[Sample], side: Side) -> LabelledFrames:
    """The model is fitted to the labels, which gives its own joints and angles. `side` is for labels that have none."""
    name, samples = samples[0].sequence, [sample for sample in samples if sample.hands is not None]
    if not any(sample.hands for sample in samples):
        raise HandspanError(f"{name}: holds no labelled hand")
    if 2 * len(samples) * samples[0].depth().size > _MAX_BYTES:
        raise HandspanError(
            f"{name}: its frames are over the limit of {_MAX_BYTES // 2**30} GiB; use fewer with --frames"
        )
    images = [millimetres(sample.depth()) for sample in samples]
    arrays: dict[str, Array] = {key: np.stack([value] * len(samples)) for key, value in empty_labels().items()}
    arrays["camera"] = np.array([sample.camera.values for sample in samples], np.float32)
    arrays["depth"] = np.zeros((len(samples), *np.max([image.shape for image in images], axis=0)), np.uint16)
    for padded in arrays["depth"][::-1]:
        image = images.pop()
        padded[: image.shape[0], : image.shape[1]] = image
    hands = [
        (row, slot, hand)
        for row, sample in enumerate(samples)
        for slot, hand in enumerate((sample.hands or [])[:HANDS])
    ]
    for chosen in {hand.side or side for *_, hand in hands}:
        rows, slots, poses = zip(*(entry for entry in hands if (entry[2].side or side) == chosen), strict=True)
        postures = fit([pose.joints for pose in poses], skeleton=poses[0].skeleton, side=chosen)
        arrays["joints"][rows, slots], arrays["visible"][rows, slots] = default_model().joints(postures), True
        for key in POSTURE_LABELS:
            arrays[key][rows, slots] = getattr(postures, key)
    return LabelledFrames(arrays)
