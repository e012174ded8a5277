"""A trained gesture model and its file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.npz import read_versioned, write_arrays
from handspan.core.settings import MAX_MEMBERS
from handspan.gestures.architecture import layer_shapes
from handspan.gestures.probabilities import IPN_HEADS, Heads

SHIPPED = Path(__file__).parents[1] / "weights" / "gestures.npz"
MAX_CLASSES = 500
_FORMAT, _VERSION = "handspan gesture model", 2
# Version 1 has none of these: its classes are IPN Hand's, and its training videos are unknown.
_NAME_LISTS = {"held": IPN_HEADS.held, "actions": IPN_HEADS.actions, "training_videos": ()}


@dataclass(frozen=True, eq=False)
class GestureModel:
    """An ensemble of networks: each layer is (members, inputs + 1, outputs), with the bias in the last row."""

    layers: Mapping[str, NDArray[np.float32]]
    heads: Heads = IPN_HEADS
    training_videos: tuple[str, ...] = ()
    """The names, without suffix, of the videos that it learned from; empty if the file does not say."""

    @property
    def classes(self) -> tuple[str, ...]:
        """The names that its events can have: the held gestures, then the actions."""
        return self.heads.held + self.heads.actions

    @property
    def members(self) -> int:
        return len(self.layers["heads"])

    @classmethod
    def load(cls, path: Path | None = None) -> "GestureModel":
        """The model in `path`, or the shipped one."""
        path = path or SHIPPED
        kind = "a gesture model (`handspan train gestures` writes them)"
        arrays = read_versioned(path, _FORMAT, _VERSION, kind, oldest=1)
        held, actions, videos = (_names(path, arrays, key) for key in _NAME_LISTS)
        classes = held + actions
        if not (0 < len(set(classes)) == len(classes) <= MAX_CLASSES and all(n and n.isprintable() for n in classes)):
            raise HandspanError(f"{path}: is damaged (it needs 1 to {MAX_CLASSES} distinct, printable class names)")
        heads = Heads(held, actions)
        members = arrays["heads"].shape[:1] if "heads" in arrays else ()
        layers = {}
        for name, (inputs, outputs) in layer_shapes(heads.size).items():
            stored = arrays.get(name, np.zeros(0))
            usable = stored.dtype.kind == "f" and stored.shape == (*members, inputs + 1, outputs) and stored.ndim == 3
            layers[name] = stored.astype(np.float32) if usable else np.zeros(0, np.float32)
            if not (1 <= len(layers[name]) <= MAX_MEMBERS and np.isfinite(layers[name]).all()):
                raise HandspanError(f"{path}: is damaged (its layer {name!r} is missing, misshapen or not finite)")
        return cls(layers, heads, videos)

    def save(self, path: Path) -> None:
        halved = {name: layer.astype(np.float16) for name, layer in self.layers.items()}
        lists = zip(_NAME_LISTS, (self.heads.held, self.heads.actions, self.training_videos), strict=True)
        names = {key: np.array(each, str) for key, each in lists}
        write_arrays(path, {"format": _FORMAT, "version": _VERSION, **names, **halved}, compress=False)


def _names(path: Path, arrays: Mapping[str, Array], key: str) -> tuple[str, ...]:
    if key not in arrays:
        return _NAME_LISTS[key]
    if arrays[key].dtype.kind != "U" or arrays[key].ndim != 1:
        raise HandspanError(f"{path}: is damaged (its {key!r} is not a list of names)")
    return tuple(arrays[key].tolist())
