"""A trained depth baseline's file: nested dictionaries of arrays, in one `.npz`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError, error_context
from handspan.core.npz import read_versioned, write_arrays
from handspan.depth.provenance import TRAINING_SEQUENCES

Stored = dict[str, Any]
"""A trained method: arrays, and dictionaries like this one."""
# Version 1 lacks the detectors' later stages, and each method does without those that its file lacks.
_FORMAT, _OLDEST, _VERSION = "handspan depth baseline", 1, 2


def write_stored(path: Path, name: str, stored: Stored) -> None:
    write_arrays(path, {"format": _FORMAT, "version": _VERSION, "method": name, **dict(_flat(stored))}, compress=False)


def _flat(stored: Stored, prefix: str = "") -> Iterator[tuple[str, Array]]:
    for key, value in stored.items():
        yield from _flat(value, f"{prefix}{key}/") if isinstance(value, dict) else [(prefix + key, value)]


def read_stored(path: Path, name: str) -> Stored:
    arrays = read_versioned(path, _FORMAT, _VERSION, f"a file from `handspan train depth --method {name}`", _OLDEST)
    if (found := str(arrays.pop("method", None))) != name:
        raise HandspanError(f"{path}: was trained for {found[:40]}, and not for {name}")
    stored: Stored = {}
    arrays.pop(TRAINING_SEQUENCES, None)
    with error_context(path, "is damaged", TypeError, ValueError, AttributeError, IndexError):
        for key, value in arrays.items():
            if not np.isfinite(value).all():
                raise ValueError(f"its {key} is not finite")
            inner = stored
            for part in key.split("/")[:-1]:
                inner = inner.setdefault(part, {})
            inner[key.rpartition("/")[2]] = value
    return stored
