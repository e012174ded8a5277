"""Any set of labelled depth frames, by name."""

from collections.abc import Sequence
from pathlib import Path

from handspan.core.settings import DepthData, Split
from handspan.datasets import dexycb, synthetic
from handspan.datasets.depth import DEPTH_SETS
from handspan.datasets.samples import Sample


def depth_samples(
    dataset: DepthData, folder: Path, split: Split = "train", most: int | None = None
) -> Sequence[Sample]:
    """With `most`, no more than that many, evenly spaced."""
    if dataset in DEPTH_SETS:
        samples = DEPTH_SETS[dataset].samples(folder, split)
    else:
        samples = (synthetic if dataset == "synth" else dexycb).samples(folder)
    return samples[:: max(1, -(-len(samples) // most))] if most else samples
