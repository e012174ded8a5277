"""Plain convolutional networks from arrays, as LiteRT runs them. A converter would be a far larger dependency."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from handspan.core.arrays import Array
from handspan.core.quiet import native_output_hidden
from handspan.inference.session import Session


class ModelWriter:
    """Writes LiteRT's format. Tensors are numbers; images are (batch, rows, columns, channels)."""

    def __init__(self) -> None:
        self._buffers, self._kinds = [schema.BufferT()], list[str]()
        self._graph = schema.SubGraphT(tensors=[], operators=[])

    def tensor(self, shape: Sequence[int], values: Array | None = None) -> int:
        """A constant, if it has `values`."""
        tensor = schema.TensorT(list(shape))
        if values is not None:
            tensor.type, tensor.buffer = getattr(schema.TensorType, values.dtype.name.upper()), len(self._buffers)
            self._buffers.append(schema.BufferT(values.ravel().view(np.uint8)))
        self._graph.tensors.append(tensor)
        return len(self._graph.tensors) - 1

    def halved(self, values: Array) -> int:
        """A constant that is stored in 16 bits, and widened on loading."""
        stored, widened = self.tensor(values.shape, values.astype(np.float16)), self.tensor(values.shape)
        self.operator("DEQUANTIZE", [stored], widened, None)
        return widened

    def operator(self, kind: str, inputs: list[int], output: int, options: Any) -> None:
        self._kinds += [kind] * (kind not in self._kinds)
        form = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T")) if options else 0
        self._graph.operators.append(schema.OperatorT(self._kinds.index(kind), inputs, [output], form, options))

    def model(self, source: int, outputs: list[int]) -> bytes:
        self._graph.inputs, self._graph.outputs = [source], outputs
        numbers = [getattr(schema.BuiltinOperator, kind) for kind in self._kinds]
        codes = [schema.OperatorCodeT(deprecatedBuiltinCode=number, builtinCode=number) for number in numbers]
        builder = flatbuffers.Builder(sum(len(buffer.data) for buffer in self._buffers[1:]) + 2**16)
        builder.Finish(schema.ModelT(3, codes, [self._graph], buffers=self._buffers).Pack(builder), b"TFL3")
        return bytes(builder.Output())


class Graph(ModelWriter):
    """Built a layer at a time."""

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__()
        self.input = self.tensor(shape)

    def convolve(self, source: int, kernel: Array, bias: Array, stride: int, relu: bool, int8: bool = False) -> int:
        """`kernel` is (outputs, rows, columns, inputs). Padded so that the sides are divided by the stride.

        An `int8` one multiplies in 8 bits, with the range of its input found anew for each image.
        """
        options = schema.Conv2DOptionsT(strideW=stride, strideH=stride, fusedActivationFunction=int(relu))
        weights = self._in_8_bits(kernel) if int8 else self.tensor(kernel.shape, kernel.astype(np.float32))
        inputs = [source, weights, self.tensor(bias.shape, bias.astype(np.float32))]
        return self._layer("CONV_2D", inputs, options, stride, len(bias))

    def add_and_rectify(self, one: int, other: int) -> int:
        return self._layer("ADD", [one, other], schema.AddOptionsT(schema.ActivationFunctionType.RELU))

    def max_pool(self, source: int, side: int, stride: int) -> int:
        options = schema.Pool2DOptionsT(strideW=stride, strideH=stride, filterWidth=side, filterHeight=side)
        return self._layer("MAX_POOL_2D", [source], options, stride)

    def network(self, output: int) -> "BatchNetwork":
        return BatchNetwork(self.model(self.input, [output]))

    def _in_8_bits(self, kernel: Array) -> int:
        rows = kernel.reshape(len(kernel), -1).astype(np.float32)
        scales = np.maximum(np.abs(rows).max(axis=1), 1e-12) / 127
        index = self.tensor(kernel.shape, np.rint(rows / scales[:, None]).astype(np.int8))
        quantization = schema.QuantizationParametersT(scale=scales, zeroPoint=np.zeros(len(rows), np.int64))
        self._graph.tensors[index].quantization = quantization
        return index

    def _layer(self, kind: str, inputs: list[int], options: Any, stride: int = 1, channels: int = 0) -> int:
        batch, rows, columns, width = self._graph.tensors[inputs[0]].shape
        output = self.tensor([batch, -(-rows // stride), -(-columns // stride), channels or width])
        self.operator(kind, inputs, output, options)
        return output


@dataclass(eq=False)
class BatchNetwork:
    """Takes any number of images, a fixed batch at a time, on one thread."""

    model: bytes

    def __post_init__(self) -> None:
        with native_output_hidden():
            self._session = Session(self.model)
        self._input, self._output = self._session.input, self._session.interpreter.tensor(self._session.outputs[0])

    def __call__(self, images: Array) -> Array:
        """(N, outputs)"""
        batch, results = len(self._input()), np.empty((len(images), self._output()[0].size), np.float32)
        for start in range(0, len(images), batch):
            count = min(batch, len(images) - start)
            self._input()[:count] = images[start : start + count]
            self._session.interpreter.invoke()
            results[start : start + count] = self._output()[:count].reshape(count, -1)
        return results
