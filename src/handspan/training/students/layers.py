"""A LiteRT model as a list of layers that can be edited, run in PyTorch, and written back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from torch import Tensor
from torch.nn import functional

from handspan.core.arrays import Array
from handspan.inference.graphs import ModelWriter

CONV, DEPTHWISE, DENSE, PRELU = "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "PRELU"
_KINDS = {code: name for name, code in vars(schema.BuiltinOperator).items() if isinstance(code, int)}
# From LiteRT's order of a weight's axes to PyTorch's.
_AXES = {CONV: (0, 3, 1, 2), DEPTHWISE: (3, 0, 1, 2), DENSE: (0, 1)}
RELU, _RELU6 = schema.ActivationFunctionType.RELU, schema.ActivationFunctionType.RELU6


@dataclass(eq=False)
class Layer:
    """`kind` is LiteRT's name for the operator, and tensors are known by number. Weights are in PyTorch's layout."""

    kind: str
    inputs: list[int]
    output: int
    weights: list[Tensor] = field(default_factory=list)
    stride: int = 1
    activation: int = 0
    channels: int = 0
    """Those that a `PAD` or a `RESHAPE` ends with."""

    def __call__(self, *inputs: Tensor) -> Tensor:
        output = self._linear(*inputs)
        if self.activation:
            return functional.relu6(output, True) if self.activation == _RELU6 else output.relu_()
        return output

    def _linear(self, source: Tensor, other: Tensor | None = None) -> Tensor:
        if other is not None:
            return source + other if self.kind == "ADD" else torch.cat([source, other], 1)
        if self.kind in (CONV, DEPTHWISE):
            return convolved(source, self.weights[0], self.weights[1], self.stride)
        if self.kind == DENSE:
            return functional.linear(source, *self.weights)
        if self.kind == PRELU:
            return functional.prelu(source, self.weights[0])
        if self.kind == "MAX_POOL_2D":
            return functional.max_pool2d(source, 2)
        if self.kind == "PAD":
            return functional.pad(source.permute(0, 2, 3, 1), (0, self.channels - source.shape[1])).permute(0, 3, 1, 2)
        if self.kind == "RESHAPE":
            return _channels_last(source).reshape(len(source), -1, self.channels)
        if self.kind == "RESIZE_BILINEAR":
            return functional.interpolate(source, scale_factor=2, mode="bilinear")
        return source.mean(dim=(2, 3)) if self.kind == "MEAN" else source.sigmoid()


def convolved(features: Tensor, kernel: Tensor, bias: Tensor | None, stride: int) -> Tensor:
    """With TensorFlow's SAME padding, which puts an odd pixel at the end."""
    padding, odd = divmod(kernel.shape[-1] - stride, 2)
    features = functional.pad(features, (0, 1, 0, 1)) if odd else features
    return functional.conv2d(features, kernel, bias, stride, padding, groups=features.shape[1] // kernel.shape[1])


def run(layers: Iterable[Layer], tensors: dict[int, Tensor]) -> dict[int, Tensor]:
    """`tensors`, and those that the layers make of them. A network's input is number 0."""
    tensors = dict(tensors)
    for layer in layers:
        tensors[layer.output] = layer(*(tensors[number] for number in layer.inputs))
    return tensors


def between(layers: list[Layer], source: int, outputs: Iterable[int]) -> list[Layer]:
    """Those that make `outputs` from the tensor `source`."""
    needed, kept = set(outputs), list[Layer]()
    for layer in reversed(layers):
        if layer.output in needed and layer.output != source:
            needed.update(layer.inputs)
            kept.insert(0, layer)
    return kept


def as_tensor(array: Array, device: torch.device | None = None) -> Tensor:
    """In float32, with the channels of images second, as PyTorch wants them."""
    tensor = torch.tensor(np.ascontiguousarray(array), device=device).float()
    return tensor.permute(0, 3, 1, 2) if tensor.ndim == 4 else tensor


def read_layers(model: bytes) -> list[Layer]:
    """Of a model with 16-bit weights, and only the kinds of operator that the hand networks have."""
    unpacked = schema.ModelT.InitFromPackedBuf(model, 0)
    graph, layers, constants = unpacked.subgraphs[0], [], dict[int, Tensor]()
    for operator in graph.operators:
        code, output = unpacked.operatorCodes[operator.opcodeIndex], int(operator.outputs[0])
        kind, inputs = _KINDS[max(code.builtinCode, code.deprecatedBuiltinCode)], [*map(int, operator.inputs)]
        if kind == "DEQUANTIZE":
            stored = graph.tensors[inputs[0]]
            values = unpacked.buffers[stored.buffer].data.view(np.float16).reshape(stored.shape)
            constants[output] = torch.from_numpy(values.astype(np.float32))
        else:
            weights = [constants[number] for number in inputs if number in constants]
            if weights:
                weights[0] = weights[0].permute(_AXES[kind]).contiguous() if kind in _AXES else weights[0].flatten()
            options = vars(operator.builtinOptions) if operator.builtinOptions else {}
            stride, activation = options.get("strideW", 1), options.get("fusedActivationFunction", 0)
            channels = int(graph.tensors[output].shape[-1])
            sources = inputs if kind in ("ADD", "CONCATENATION") else inputs[:1]
            layers.append(Layer(kind, sources, output, weights, stride, activation, channels))
    return layers


def written(layers: list[Layer], outputs: list[int], side: int) -> bytes:
    """A LiteRT model for square images, with its weights in 16 bits. Its tensors are numbered anew, from 0."""
    with torch.no_grad():
        examples = run(layers, {0: torch.zeros(1, 3, side, side)})
    writer = ModelWriter()
    numbers = {number: writer.tensor(_channels_last(each).shape) for number, each in examples.items()}
    for layer in layers:
        options, settings = _options(layer, examples[layer.inputs[0]].shape)
        weights = [each.detach() for each in layer.weights]
        if weights:
            back = np.argsort(_AXES[layer.kind]).tolist() if layer.kind in _AXES else None
            weights[0] = weights[0].permute(back) if back else weights[0][None, None]
        inputs = [*map(numbers.__getitem__, layer.inputs), *(writer.halved(each.numpy()) for each in weights)]
        inputs += [writer.tensor(np.shape(settings), np.array(settings, np.int32))] if settings else []
        writer.operator(layer.kind, inputs, numbers[layer.output], options)
    return writer.model(numbers[0], [numbers[output] for output in outputs])


def _channels_last(tensor: Tensor) -> Tensor:
    return tensor.permute(0, 2, 3, 1) if tensor.ndim == 4 else tensor


def _options(layer: Layer, shape: torch.Size) -> tuple[Any, list[Any]]:
    """The operator's options, and the integers that it takes as an input. `shape` is that of its first."""
    strides, fused = {"strideW": layer.stride, "strideH": layer.stride}, {"fusedActivationFunction": layer.activation}
    choices: dict[str, tuple[Any, list[Any]]] = {
        CONV: (schema.Conv2DOptionsT(**strides, **fused), []),
        DEPTHWISE: (schema.DepthwiseConv2DOptionsT(depthMultiplier=1, **strides, **fused), []),
        DENSE: (schema.FullyConnectedOptionsT(), []),
        "ADD": (schema.AddOptionsT(**fused), []),
        "MAX_POOL_2D": (schema.Pool2DOptionsT(filterWidth=2, filterHeight=2, **strides), []),
        "PAD": (schema.PadOptionsT(), [[0, 0], [0, 0], [0, 0], [0, layer.channels - shape[1]]]),
        "RESIZE_BILINEAR": (schema.ResizeBilinearOptionsT(halfPixelCenters=True), [2 * side for side in shape[2:]]),
        "RESHAPE": (None, [1, shape[1:].numel() // max(layer.channels, 1), layer.channels]),
        "CONCATENATION": (schema.ConcatenationOptionsT(axis=1), []),
        "MEAN": (schema.ReducerOptionsT(), [1, 2]),
    }
    return choices.get(layer.kind, (None, []))
