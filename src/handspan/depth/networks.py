"""Reading and writing the depth networks' weights, and building the networks for LiteRT."""

from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.npz import read_versioned, write_arrays
from handspan.depth.architecture import NETWORKS, POSE, PROPOSAL, VERIFICATION, Architecture
from handspan.inference.graphs import BatchNetwork, Graph

SHIPPED = Path(__file__).parents[1] / "weights" / "depth.npz"
FORMAT, VERSION = "handspan depth networks", 1
UP = np.array([0.0, -1, 0])
Weights = dict[str, Array]
_BATCH = {PROPOSAL: 64, VERIFICATION: 4, POSE: 1}


def write_weights(path: Path, weights: Weights) -> None:
    write_arrays(path, {"format": FORMAT, "version": VERSION, **weights})


def read_weights(path: Path | None = None) -> Weights:
    """A file from `handspan train depth`, or the shipped one."""
    arrays = read_versioned(path := path or SHIPPED, FORMAT, VERSION, "a file from `handspan train depth`")
    for network in NETWORKS:
        for index, (kernel, inputs, outputs, _) in enumerate(network.layers()):
            for kind, shape in (("kernels", (outputs, kernel**2 * inputs)), ("biases", (outputs,))):
                values = arrays.get(name := f"{network.key}.{kind}.{index}")
                if values is None or values.shape != shape or values.dtype.kind != "f" or not np.isfinite(values).all():
                    raise HandspanError(f"{path}: its {name} is missing or damaged")
    return arrays


def load_network(architecture: Architecture, weights: Weights, int8: bool = False) -> BatchNetwork:
    """With `int8`, the inner layers are quantised to 8 bits, which is up to four times as fast."""
    graph = Graph([_BATCH[architecture], architecture.input_size, architecture.input_size, 1])
    layers = list(architecture.layers())
    state = shortcut = graph.input
    for index, (kernel, inputs, outputs, ends_block) in enumerate(layers):
        weight, bias = (weights[f"{architecture.key}.{kind}.{index}"] for kind in ("kernels", "biases"))
        relu = not ends_block and index < len(layers) - 1
        weight, inner = weight.reshape(outputs, kernel, kernel, inputs), 0 < index < len(layers) - 1
        result = graph.convolve(state, weight, bias, 1 if kernel == 3 else kernel, relu, int8 and inner)
        shortcut, state = state, graph.add_and_rectify(result, shortcut) if ends_block else result
    return graph.network(state)
