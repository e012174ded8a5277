"""The depth networks' weights: their file, and running them."""

from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.npz import read_versioned, write_arrays
from handspan.depth.architecture import FINDER, NETWORKS, POSER, SCOUT, Architecture
from handspan.inference.graphs import BatchNetwork, Graph

SHIPPED = Path(__file__).parents[1] / "weights" / "depth.npz"
FORMAT, VERSION = "handspan depth networks", 1
UP = np.array([0.0, -1, 0])
Weights = dict[str, Array]
_BATCH = {SCOUT: 64, FINDER: 4, POSER: 1}


def write_weights(path: Path, weights: Weights) -> None:
    write_arrays(path, {"format": FORMAT, "version": VERSION, **weights})


def read_weights(path: Path | None = None) -> Weights:
    """A file from `handspan train depth`, or the shipped one."""
    arrays = read_versioned(path := path or SHIPPED, FORMAT, VERSION, "a file from `handspan train depth`")
    for network in NETWORKS:
        for index, (kernel, inputs, outputs, _) in enumerate(network.layers()):
            for kind, shape in (("kernels", (outputs, kernel**2 * inputs)), ("biases", (outputs,))):
                values = arrays.get(name := f"{network.name}.{kind}.{index}")
                if values is None or values.shape != shape or values.dtype.kind != "f" or not np.isfinite(values).all():
                    raise HandspanError(f"{path}: its {name} is missing or damaged")
    return arrays


def load_network(architecture: Architecture, weights: Weights, int8: bool = False) -> BatchNetwork:
    """If `int8`, its inner layers run in 8 bits, and up to four times as fast."""
    graph, layers = Graph([_BATCH[architecture], architecture.side, architecture.side, 1]), list(architecture.layers())
    state = earlier = graph.input
    for index, (kernel, inputs, outputs, ends_block) in enumerate(layers):
        weight, bias = (weights[f"{architecture.name}.{kind}.{index}"] for kind in ("kernels", "biases"))
        relu = not ends_block and index < len(layers) - 1
        weight, inner = weight.reshape(outputs, kernel, kernel, inputs), 0 < index < len(layers) - 1
        result = graph.convolve(state, weight, bias, 1 if kernel == 3 else kernel, relu, int8 and inner)
        earlier, state = state, graph.add_and_rectify(result, earlier) if ends_block else result
    return graph.network(state)
