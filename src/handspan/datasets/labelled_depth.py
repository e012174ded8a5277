"""Any set of labelled depth frames, by name."""

from collections.abc import Sequence
from pathlib import Path

from handspan.core.errors import HandspanError
from handspan.core.settings import DepthData
from handspan.datasets import dexycb, labels, synthetic
from handspan.datasets.depth import DEPTH_SETS, DepthSplit
from handspan.datasets.samples import Sample


def depth_samples(
    dataset: DepthData, folder: Path, split: DepthSplit = "train", most: int | None = None, fold: str | None = None
) -> Sequence[Sample]:
    """With `most`, no more than that many, evenly spaced. `split` and `fold` are as for `DepthSet.frames`."""
    if dataset in DEPTH_SETS:
        samples = DEPTH_SETS[dataset].samples(folder, split, fold)
    elif fold:
        raise HandspanError(f"{dataset}: has no folds")
    elif dataset == "annotations":
        if not (samples := [sample for sample in labels.samples(folder) if sample.depth_path]):
            raise HandspanError(f"{folder}: none of its labelled frames has depth")
    else:
        samples = (synthetic if dataset == "synth" else dexycb).samples(folder)
    return samples[:: max(1, -(-len(samples) // most))] if most else samples
