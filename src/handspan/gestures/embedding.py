"""The embedding for few-shot learning: a network's state, with stored samples of it as negatives."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import error_context
from handspan.core.npz import read_versioned, write_arrays
from handspan.gestures.architecture import LAYERS, WIDTH
from handspan.gestures.trunk import NO_HAND, Trunk

SHIPPED = Path(__file__).parents[1] / "weights" / "embedding.npz"
SIZE = 2 * WIDTH
TRUNK_LAYERS = [name for name in LAYERS if name != "heads"]
_FORMAT, _VERSION = "handspan gesture embedding", 1
_LEVELS_A_UNIT = 32


@dataclass(frozen=True, eq=False)
class Embedding:
    layers: Mapping[str, Array]
    usual: Array
    """(N, SIZE): states during rest, idle motion and the built-in gestures, which a taught one must not fire on."""
    usual_gestures: Array
    """(N,): their names."""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.layers["embed"].tobytes() + self.usual.tobytes()).hexdigest()

    def save(self, path: Path) -> None:
        layers = {name: layer.astype(np.float16) for name, layer in self.layers.items()}
        usual = np.rint(self.usual * _LEVELS_A_UNIT).clip(-127, 127).astype(np.int8)
        write_arrays(
            path, {"format": _FORMAT, "version": _VERSION, **layers, "usual": usual, "of": self.usual_gestures}
        )


@cache
def load_embedding(path: Path = SHIPPED) -> Embedding:
    arrays = read_versioned(path, _FORMAT, _VERSION, "a file from `handspan train embedding`")
    with error_context(path, "is damaged", KeyError, ValueError):
        layers = {
            name: arrays[name].astype(np.float32).reshape(1, LAYERS[name][0] + 1, LAYERS[name][1])
            for name in TRUNK_LAYERS
        }
        return Embedding(layers, arrays["usual"].astype(np.float32) / _LEVELS_A_UNIT, arrays["of"])


def embedded(layers: Mapping[str, Array], sequences: Sequence[Array]) -> list[Array]:
    """The states (T, SIZE) through each of some sequences of poses (T, 21, 3), from a hand's arrival."""
    padded = np.tile(NO_HAND, (max(map(len, sequences)), len(sequences), 1, 1))
    for column, poses in enumerate(sequences):
        padded[: len(poses), column] = poses
    trunk = Trunk(layers, len(sequences), arriving=True)
    states = np.array([trunk.step(poses)[0] for poses in padded])
    return [states[: len(poses), column] for column, poses in enumerate(sequences)]
