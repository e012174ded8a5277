"""Taking Google's hand networks from their wheel, in the form in which they are shipped."""

import hashlib
import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from handspan.core.errors import HandspanError, error_context
from handspan.core.files import made
from handspan.inference.network_files import LANDMARK, LITE_LANDMARK, PALM, write_network

# Those of mediapipe 0.10.21.
_SHA256 = {
    PALM: "1b14e9422c6ad006cde6581a46c8b90dd573c07ab7f3934b5589e7cea3f89a54",
    LANDMARK: "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3",
    LITE_LANDMARK: "048edd3645c9bf7397d19a9f6e3a42957d6e414c9bea6598030a2e9b624156e6",
}


def write_networks(wheel: Path, folder: Path) -> None:
    """From the `mediapipe==0.10.21` wheel, for any platform."""
    for shipped, checksum in _SHA256.items():
        with error_context(wheel, "cannot be read as a wheel", zipfile.BadZipFile), zipfile.ZipFile(wheel) as archive:
            model = b"".join(archive.read(name) for name in archive.namelist() if name.endswith(f"/{shipped.name}"))
        if hashlib.sha256(model).hexdigest() != checksum:
            raise HandspanError(f"{wheel}: does not hold {shipped.name} as mediapipe 0.10.21 has it")
        write_network(made(folder) / shipped.name, model if shipped == PALM else without_dead_channels(model))


def without_dead_channels(network: bytes) -> bytes:
    """A landmark network without the channels of its inverted bottlenecks that are multiplied only by zeros.

    It computes the same, and its tensors keep their numbers.
    """
    model = schema.ModelT.InitFromPackedBuf(network, 0)
    tensors = model.subgraphs[0].tensors
    makers = {operator.outputs[0]: operator for operator in model.subgraphs[0].operators}

    def stored(number: int) -> np.ndarray:
        halves = tensors[makers[number].inputs[0]]
        return np.asarray(model.buffers[halves.buffer].data.view(np.float16).reshape(halves.shape))

    def keep(number: int, axis: int, alive: np.ndarray) -> None:
        values, halves = stored(number).compress(alive, axis), tensors[makers[number].inputs[0]]
        model.buffers[halves.buffer].data = values.ravel().view(np.uint8)
        halves.shape = tensors[number].shape = list(values.shape)

    for project in model.subgraphs[0].operators:
        depthwise = makers.get(project.inputs[0])
        is_convolution = isinstance(project.builtinOptions, schema.Conv2DOptionsT)
        if is_convolution and depthwise and isinstance(depthwise.builtinOptions, schema.DepthwiseConv2DOptionsT):
            alive = np.asarray(stored(project.inputs[1]).any(axis=(0, 1, 2)))
            keep(project.inputs[1], 3, alive)
            for operator, axis in ((makers[depthwise.inputs[0]], 0), (depthwise, 3)):
                keep(operator.inputs[1], axis, alive)
                keep(operator.inputs[2], 0, alive)
                output = tensors[operator.outputs[0]]
                output.shape, output.shapeSignature = [*output.shape[:3], alive.sum()], None
    builder = flatbuffers.Builder(len(network))
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
