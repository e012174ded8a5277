"""The lite landmark network as a teacher: its graph, and the features that a student must match."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from handspan.core.arrays import Array
from handspan.inference.network_files import LITE_LANDMARK, read_network
from handspan.inference.runtime import CpuNetwork

# Tensor numbers in the teacher's file. The student's stem replaces everything up to STEM.
STEM, REDUCED, MIDDLE, DEEP = 122, 125, 144, 159
SCORE_LOGIT, SIDE_LOGIT, JOINTS = 165, 163, 167
SHAPES = {
    STEM: (28, 28, 24),
    REDUCED: (14, 14, 48),
    MIDDLE: (14, 14, 64),
    DEEP: (7, 7, 112),
    SCORE_LOGIT: (1,),
    SIDE_LOGIT: (1,),
    JOINTS: (63,),
}
_DEQUANTIZE = schema.BuiltinOperator.DEQUANTIZE


def teacher_model() -> Any:
    return unpacked(read_network(LITE_LANDMARK))


def feature_network() -> CpuNetwork:
    """The teacher, with the tensors of `SHAPES` as its outputs."""
    model = teacher_model()
    model.subgraphs[0].outputs = list(SHAPES)
    return CpuNetwork(packed(model))


def builtin_code(model: Any, operator: Any) -> int:
    code = model.operatorCodes[operator.opcodeIndex]
    return int(max(code.builtinCode, code.deprecatedBuiltinCode))


def later_operators(model: Any) -> list[Any]:
    """Those after `STEM`, without the ones that only widen 16-bit weights."""
    computing = [each for each in model.subgraphs[0].operators if builtin_code(model, each) != _DEQUANTIZE]
    return computing[[each.outputs[0] for each in computing].index(STEM) + 1 :]


def weight_source(model: Any, tensor: int) -> Any:
    """The 16-bit tensor that is widened into this one."""
    graph = model.subgraphs[0]
    return next(graph.tensors[each.inputs[0]] for each in graph.operators if each.outputs[0] == tensor)


def stored_weights(model: Any, tensor: int) -> Array:
    source = weight_source(model, tensor)
    return np.asarray(model.buffers[source.buffer].data.view(np.float16).reshape(source.shape))


def unpacked(model: bytes) -> Any:
    return schema.ModelT.InitFromPackedBuf(model, 0)


def packed(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
