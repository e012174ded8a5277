"""Building a bank of exemplars."""

from collections.abc import Sequence

from handspan.core.hand import Side
from handspan.datasets.samples import Sample
from handspan.depth.bank import Bank
from handspan.depth.synthetic_bank import DEFAULT_COUNT, synthetic_bank, with_negatives
from handspan.training.depth.sources import labelled


def build_bank(samples: Sequence[Sample] | None, side: Side, count: int | None, seed: int) -> Bank:
    """From labelled `samples` or, without them, from `count` rendered hands."""
    if samples is None:
        return synthetic_bank(count or DEFAULT_COUNT, seed)
    arrays = labelled(samples, side).arrays
    frames = (dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True))
    return with_negatives(Bank.of(frames, samples[0].sequence), seed)
