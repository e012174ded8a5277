"""A trained student as a LiteRT model, with the teacher's outputs in pixels of its own, smaller crop."""

from typing import Any

import numpy as np

from handspan.core.arrays import Array
from handspan.inference.graphs import Graph
from handspan.inference.mediapipe_backend import CROP_SIZE
from handspan.training.students import teacher
from handspan.training.students.crops import STUDENT_SIZE
from handspan.training.students.network import Stem, Tail


def exported(stem: Stem, tail: Tail) -> bytes:
    model, changed = teacher.teacher_model(), tail.changed()
    graph, later = model.subgraphs[0], teacher.later_operators(model)
    for tensor in next(operator.inputs[1:] for operator in later if operator.outputs[0] == teacher.JOINTS):
        changed[tensor] = teacher.stored_weights(model, tensor) * (STUDENT_SIZE / CROP_SIZE)
    for tensor, values in changed.items():
        model.buffers[teacher.weight_source(model, tensor).buffer].data = _as_bytes(values)

    needed = {tensor for operator in later for tensor in (*operator.inputs, *operator.outputs)} - {teacher.STEM}
    graph.operators = [operator for operator in graph.operators if operator.outputs[0] in needed]
    return teacher.packed(_joined(_stem_model(stem), model))


def _as_bytes(values: Array) -> Array:
    return values.astype(np.float16).ravel().view(np.uint8)


def _stem_model(stem: Stem) -> Any:
    graph = Graph((1, STUDENT_SIZE, STUDENT_SIZE, 3))

    def convolve(layer: Any, source: int, relu: bool) -> int:
        kernel, bias = (each.detach().cpu().numpy() for each in layer.weights())
        return graph.convolve(source, kernel, bias, layer.stride, relu)

    features = convolve(stem.second, convolve(stem.first, graph.input, True), True)
    for expand, project in zip(stem.expanding, stem.projecting, strict=True):
        features = graph.add_and_rectify(convolve(project, convolve(expand, features, True), False), features)
    return teacher.unpacked(graph.network(convolve(stem.last, features, False)).model)


def _joined(stem: Any, tail: Any) -> Any:
    """`stem`, extended by the operators of `tail` and only the tensors that they use."""
    graph, source = stem.subgraphs[0], tail.subgraphs[0]
    numbers = {teacher.STEM: graph.outputs[0]}

    def renumbered(number: int) -> int:
        if number not in numbers:
            tensor, numbers[number] = source.tensors[number], len(graph.tensors)
            stem.buffers.append(tail.buffers[tensor.buffer])
            tensor.buffer = len(stem.buffers) - 1
            graph.tensors.append(tensor)
        return int(numbers[number])

    for operator in source.operators:
        operator.inputs, operator.outputs = [*map(renumbered, operator.inputs)], [*map(renumbered, operator.outputs)]
        operator.opcodeIndex += len(stem.operatorCodes)
    graph.operators += source.operators
    graph.outputs = [*map(renumbered, source.outputs)]
    stem.operatorCodes += tail.operatorCodes
    return stem
