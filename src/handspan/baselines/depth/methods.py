"""The depth baselines by name, and their files. Each is the class `Method` in the module of its name."""

import os
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from handspan.baselines.depth.detector import TwoStageMethod, train_detector
from handspan.baselines.depth.training_set import Stored, TrainingSet
from handspan.core.arrays import Array
from handspan.core.errors import HandspanError, error_context
from handspan.core.npz import read_versioned, write_arrays
from handspan.core.settings import LEARNED_BASELINES, READY_BASELINES
from handspan.depth.detection import Method
from handspan.depth.provenance import TRAINING_SEQUENCES, recorded

_FORMAT, _VERSION = "handspan depth baseline", 1


def method_class(name: str) -> Any:
    if name not in LEARNED_BASELINES + READY_BASELINES:
        raise HandspanError(
            f"method: must be network, exemplars, {', '.join(LEARNED_BASELINES + READY_BASELINES)}, not {name!r}"
        )
    return import_module(f"handspan.baselines.depth.{name}").Method


def load_method(name: str, path: str | os.PathLike[str] | None = None) -> Method:
    """A depth baseline, for `DepthTracker` and `track_depth`.

    Args:
        name: Such as "lrf" or "pso".
        path: Its file from `handspan train depth --method NAME`, if it is one that learns.

    Example:
        >>> method = handspan.baselines.depth.methods.load_method("lrf", "lrf.npz")
        >>> hands = handspan.DepthTracker(method=method).detect(depth, camera)
    """
    method = method_class(name)
    if name in READY_BASELINES:
        if path:
            raise HandspanError(f"{path}: {name} learns nothing, and takes no model")
        return method()
    if not path:
        raise HandspanError(f"{name}: needs a --model, from `handspan train depth --method {name}`")
    stored = _read(Path(path), name)
    with error_context(path, "is damaged", LookupError, ValueError, TypeError, RuntimeError, AttributeError):
        return method(stored)


def train_method(name: str, training_set: TrainingSet, output: Path, sequences: Sequence[str] = ()) -> None:
    """Train a baseline into `output`. The shared detector is cached in the training set's folder, for the next one."""
    method, stored = method_class(name), Stored()
    if issubclass(method, TwoStageMethod):
        if not (path := training_set.work / "detector.npz").exists():
            _write(path, "detector", train_detector(training_set))
        stored["detector"] = _read(path, "detector")
    _write(output, name, stored | method.train(training_set.reseeded()) | recorded(sequences))


def _write(path: Path, name: str, stored: Stored) -> None:
    write_arrays(path, {"format": _FORMAT, "version": _VERSION, "method": name, **dict(_flat(stored))}, compress=False)


def _flat(stored: Stored, prefix: str = "") -> Iterator[tuple[str, Array]]:
    for key, value in stored.items():
        yield from _flat(value, f"{prefix}{key}/") if isinstance(value, dict) else [(prefix + key, value)]


def _read(path: Path, name: str) -> Stored:
    arrays = read_versioned(path, _FORMAT, _VERSION, f"a file from `handspan train depth --method {name}`")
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
