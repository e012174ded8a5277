"""Any set of labelled depth frames, by name."""

from collections.abc import Sequence
from pathlib import Path

from handspan.core.errors import HandspanError
from handspan.core.settings import DepthData, Split
from handspan.datasets import dexycb, labels, synthetic
from handspan.datasets.depth import DEPTH_SETS
from handspan.datasets.samples import Sample


def depth_samples(
    dataset: DepthData, folder: Path, split: Split = "train", most: int | None = None
) -> Sequence[Sample]:
    """With `most`, no more than that many, evenly spaced."""
    if dataset in DEPTH_SETS:
        samples = DEPTH_SETS[dataset].samples(folder, split)
    elif dataset == "annotations":
        if not (samples := [sample for sample in labels.samples(folder) if sample.depth_path]):
            raise HandspanError(f"{folder}: none of its labelled frames has depth")
    else:
        samples = (synthetic if dataset == "synth" else dexycb).samples(folder)
    return samples[:: max(1, -(-len(samples) // most))] if most else samples
