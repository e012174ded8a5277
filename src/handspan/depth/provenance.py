"""The record, in a depth model's file, of the labelled sequences that it was trained on."""

from collections.abc import Iterable

import numpy as np

from handspan.core.arrays import Array

TRAINING_SEQUENCES = "training_sequences"


def recorded(sequences: Iterable[str]) -> dict[str, Array]:
    """The array to store for names such as `msra/P3/IP`. Rendered frames have none."""
    return {TRAINING_SEQUENCES: np.array(sorted(set(map(str, sequences))), str)}
