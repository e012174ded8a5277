"""Post-training int8 quantisation of Google's landmark network, calibrated on drawn hands."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_quantizer import quantizer, recipe
from numpy.typing import NDArray
from PIL.Image import Resampling, fromarray

from handspan.core.files import replacing
from handspan.core.skeleton import BONES
from handspan.inference.mediapipe_backend import CROP_SIZE as SIZE
from handspan.inference.store import LANDMARK, network_bytes
from handspan.synth.filters import gaussian_blur
from handspan.synth.raster import draw_line
from handspan.tracking.region import Region

_SIGNATURE = "landmarks"
_CROPS = 100
_FILTERS = (Resampling.NEAREST, Resampling.BILINEAR, Resampling.BICUBIC)


def quantize_landmarks(poses: Sequence[NDArray[np.float32]], output: Path, seed: int) -> None:
    """Write the network to `output`. `poses` are tracks (T, 21, 3) in pixels, from which hands are drawn."""
    model = _float32_model(network_bytes(LANDMARK))
    input_name = model.signatureDefs[0].inputs[0].name.decode()
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")

    job = quantizer.Quantizer(bytearray(builder.Output()))
    job.load_quantization_recipe(recipe.static_wi8_ai8())
    # The heads cost nothing, and 8-bit outputs would round every joint to a whole pixel.
    for operation in ("FULLY_CONNECTED", "LOGISTIC", "OUTPUT"):
        job.update_quantization_recipe(regex=".*", operation_name=operation, algorithm_key="no_quantize")
    crops = _drawn_crops(np.concatenate(poses), np.random.default_rng(seed))
    ranges = job.calibrate({_SIGNATURE: [{input_name: crop[None]} for crop in crops]}, num_threads=1)
    # Exactly the range of a byte, so that pixels go in without arithmetic.
    ranges[input_name] = {"min": np.zeros((1, 1, 1, 1), np.float32), "max": np.ones((1, 1, 1, 1), np.float32)}
    with replacing(output) as temporary:
        temporary.write_bytes(job.quantize(ranges).quantized_model)


def _float32_model(content: bytes) -> Any:
    """The model as the quantiser needs it: weights widened from 16 bits, and a named signature."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    graph = model.subgraphs[0]
    codes = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in model.operatorCodes]
    widening = [op for op in graph.operators if codes[op.opcodeIndex] == schema.BuiltinOperator.DEQUANTIZE]
    for op in widening:
        narrow, wide = graph.tensors[op.inputs[0]], graph.tensors[op.outputs[0]]
        buffer = model.buffers[narrow.buffer]
        buffer.data = np.frombuffer(bytes(buffer.data), np.float16).astype(np.float32).view(np.uint8)
        wide.buffer = narrow.buffer
    graph.operators = [op for op in graph.operators if op not in widening]

    used = sorted({int(index) for op in graph.operators for index in (*op.inputs, *op.outputs)})
    graph.tensors = [graph.tensors[index] for index in used]
    for node in (graph, *graph.operators):
        node.inputs, node.outputs = [used.index(i) for i in node.inputs], [used.index(i) for i in node.outputs]

    def named(indices: list[int]) -> list[Any]:
        return [schema.TensorMapT(name=graph.tensors[index].name, tensorIndex=index) for index in indices]

    model.signatureDefs = [schema.SignatureDefT(named(graph.inputs), named(graph.outputs), _SIGNATURE)]
    model.metadata = None
    return model


def _drawn_crops(poses: NDArray[np.float32], random: np.random.Generator) -> Iterator[NDArray[np.float32]]:
    """Shaded capsule hands on blotchy backgrounds; calibration needs only activations of a realistic range."""
    for pose in random.choice(poses[np.isfinite(poses[:, 0, 0])], _CROPS):
        matrix = Region.around_joints(pose[:, :2]).image_from_crop(SIZE)
        points = np.linalg.solve(matrix[:, :2], (pose[:, :2] - matrix[:, 2]).T).T.round().astype(int)
        cells = int(random.integers(2, 12))
        blotches = random.random((cells, cells, 1)) * 0.8 + random.random((cells, cells, 3)) * 0.2
        crop = (
            np.array(fromarray((255 * blotches).astype(np.uint8)).resize((SIZE, SIZE), _FILTERS[random.integers(3)]))
            / 255
        )
        skin = random.uniform(0.4, 1) * np.array([1, random.uniform(0.65, 0.85), random.uniform(0.5, 0.75)])
        for parent, child in sorted(BONES, key=lambda bone: -pose[bone[1], 2]):
            for width, shade in ((1, 0.6), (0.8, 0.85), (0.45, 1))[(parent == 0) :]:
                thickness = round(width * (36 if parent == 0 else 17))
                draw_line(crop, points[[parent, child]], shade * skin, thickness)
        crop = gaussian_blur(crop, random.uniform(0.5, 2.5))
        yield np.clip(crop + random.normal(0, 0.01, crop.shape), 0, 1).astype(np.float32)
