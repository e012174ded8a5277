"""A trained gesture model and its file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError
from handspan.core.npz import read_versioned, write_arrays
from handspan.core.settings import MAX_MEMBERS
from handspan.gestures.architecture import LAYERS

SHIPPED = Path(__file__).parents[1] / "weights" / "gestures.npz"
_FORMAT, _VERSION = "handspan gesture model", 1


@dataclass(frozen=True, eq=False)
class GestureModel:
    """An ensemble of networks: each layer is (members, inputs + 1, outputs), with the bias in the last row."""

    layers: Mapping[str, NDArray[np.float32]]

    @property
    def members(self) -> int:
        return len(self.layers["heads"])

    @classmethod
    def load(cls, path: Path | None = None) -> "GestureModel":
        """The model in `path`, or the shipped one."""
        path = path or SHIPPED
        arrays = read_versioned(path, _FORMAT, _VERSION, "a gesture model (`handspan train gestures` writes them)")
        members = arrays["heads"].shape[:1] if "heads" in arrays else ()
        layers = {}
        for name, (inputs, outputs) in LAYERS.items():
            stored = arrays.get(name, np.zeros(0))
            usable = stored.dtype.kind == "f" and stored.shape == (*members, inputs + 1, outputs) and stored.ndim == 3
            layers[name] = stored.astype(np.float32) if usable else np.zeros(0, np.float32)
            if not (1 <= len(layers[name]) <= MAX_MEMBERS and np.isfinite(layers[name]).all()):
                raise HandspanError(f"{path}: is damaged (its layer {name!r} is missing, misshapen or not finite)")
        return cls(layers)

    def save(self, path: Path) -> None:
        halved = {name: layer.astype(np.float16) for name, layer in self.layers.items()}
        write_arrays(path, {"format": _FORMAT, "version": _VERSION, **halved}, compress=False)
