"""The depth baselines by name. Each is the class `Method` in the module of its name."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

from handspan.baselines.depth.detector_training import train_detector
from handspan.baselines.depth.files import read_stored, write_stored
from handspan.baselines.depth.on_detections import OnDetections, default_method
from handspan.baselines.depth.training_set import TrainingSet
from handspan.baselines.depth.two_stage import TwoStageMethod
from handspan.core.errors import HandspanError, error_context
from handspan.core.settings import LEARNED_BASELINES, READY_BASELINES, Detections
from handspan.depth.detection import Method
from handspan.depth.provenance import recorded


def method_class(name: str) -> Any:
    if name not in LEARNED_BASELINES + READY_BASELINES:
        raise HandspanError(
            f"method: must be network, exemplars, {', '.join(LEARNED_BASELINES + READY_BASELINES)}, not {name!r}"
        )
    return import_module(f"handspan.baselines.depth.{name}").Method


def load_method(name: str, path: str | os.PathLike[str] | None = None, *, detections: Detections = "own") -> Method:
    """A depth baseline, for `DepthTracker` and `track_depth`.

    Args:
        name: Such as "lrf" or "pso".
        path: Its file from `handspan train depth --method NAME`, if it is one that learns.
        detections: With "default", it does not search the frame. It is given the centre of each hand that the default
            method finds, and nothing else.

    Example:
        >>> method = handspan.baselines.depth.methods.load_method("lrf", "lrf.npz")
        >>> hands = handspan.DepthTracker(method=method).detect(depth, camera)
    """
    if detections not in get_args(Detections):
        raise HandspanError(f"detections: must be {' or '.join(get_args(Detections))}, not {detections!r}")
    if detections == "default":
        return OnDetections(load_method(name, path), default_method())
    method = method_class(name)
    if name in READY_BASELINES:
        if path:
            raise HandspanError(f"{path}: {name} learns nothing, and takes no model")
        return method()
    if not path:
        raise HandspanError(f"{name}: needs a --model, from `handspan train depth --method {name}`")
    stored = read_stored(Path(path), name)
    with error_context(path, "is damaged", LookupError, ValueError, TypeError, RuntimeError, AttributeError):
        return method(stored)


def train_method(name: str, training_set: TrainingSet, output: Path, sequences: Sequence[str] = ()) -> None:
    """Train a baseline into `output`."""
    method = method_class(name)
    stored = {"detector": training_set.shared("detector", train_detector)} if issubclass(method, TwoStageMethod) else {}
    write_stored(output, name, stored | method.train(training_set.reseeded()) | recorded(sequences))
