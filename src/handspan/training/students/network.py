"""The student in PyTorch: a small dense stem on a half-size crop, then the teacher's later layers."""

import math
from typing import Any

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from torch import Tensor, nn
from torch.nn import functional

from handspan.core.arrays import Array
from handspan.training.students.teacher import (
    MIDDLE,
    STEM,
    builtin_code,
    later_operators,
    stored_weights,
    teacher_model,
)

_WIDTH, _EXPANDED, _BLOCKS = 32, 48, 3
_INPUT_GAIN = 4
_OPERATORS = schema.BuiltinOperator


class Convolution(nn.Module):
    """Its kernel is kept as a matrix, for Muon. A fixed `gain` and `offset` put its output on the right scale."""

    gain: Tensor
    offset: Tensor

    def __init__(self, inputs: int, outputs: int, side: int, stride: int = 1, scale: float = 1) -> None:
        super().__init__()
        self.stride, self._shape = stride, (outputs, side, side, inputs)
        self.matrix = nn.Parameter(torch.randn(outputs, side * side * inputs) * scale / side / math.sqrt(inputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.register_buffer("gain", torch.ones(outputs))
        self.register_buffer("offset", torch.zeros(outputs))
        self.input_mean = 0.0

    def weights(self) -> tuple[Tensor, Tensor]:
        """The kernel (outputs, rows, columns, inputs) and the bias, as LiteRT takes them."""
        matrix = self.matrix * self.gain[:, None]
        return matrix.view(self._shape), self.bias * self.gain + self.offset - self.input_mean * matrix.sum(dim=1)

    def forward(self, features: Tensor) -> Tensor:
        kernel, bias = self.weights()
        return _convolved(features, kernel.permute(0, 3, 1, 2), bias, self.stride)


class Stem(nn.Module):
    """From crops in [0, 1] to the teacher's `STEM` tensor, whose channels have this mean and standard deviation."""

    def __init__(self, mean: Tensor, deviation: Tensor) -> None:
        super().__init__()
        self.first, self.second = Convolution(3, _WIDTH, 4, 2), Convolution(_WIDTH, _WIDTH, 3, 2)
        self.expanding = nn.ModuleList(Convolution(_WIDTH, _EXPANDED, 3) for _ in range(_BLOCKS))
        self.projecting = nn.ModuleList(Convolution(_EXPANDED, _WIDTH, 1, scale=0.3) for _ in range(_BLOCKS))
        self.last = Convolution(_WIDTH, len(mean), 1, scale=0.3)
        self.first.input_mean, self.first.gain = 0.5, self.first.gain * _INPUT_GAIN
        # Lifted above zero, the residual path starts out linear.
        self.second.offset += 1
        self.last.input_mean, self.last.gain, self.last.offset = 1, deviation, mean

    def forward(self, crops: Tensor) -> Tensor:
        features = self.second(self.first(crops).relu_()).relu_()
        for expand, project in zip(self.expanding, self.projecting, strict=True):
            features = (project(expand(features).relu_()) + features).relu_()
        return torch.as_tensor(self.last(features))


class Tail(nn.Module):
    """The teacher after `STEM`. Its 1 x 1 convolutions up to `MIDDLE` may change, to make up for the stem's errors."""

    def __init__(self) -> None:
        super().__init__()
        model = teacher_model()
        self._operators = [(builtin_code(model, operator), operator) for operator in later_operators(model)]
        self.changes = nn.ParameterDict()
        for code, operator in self._operators:
            if code in (_OPERATORS.CONV_2D, _OPERATORS.DEPTHWISE_CONV_2D, _OPERATORS.FULLY_CONNECTED):
                for tensor in operator.inputs[1:]:
                    self.register_buffer(
                        f"t{tensor}", torch.from_numpy(stored_weights(model, tensor).astype(np.float32))
                    )
            if code == _OPERATORS.CONV_2D and operator.outputs[0] <= MIDDLE:
                self.changes[f"t{operator.inputs[1]}"] = torch.zeros_like(self.weights(operator.inputs[1])).flatten(1)

    def weights(self, tensor: int) -> Tensor:
        original = self.get_buffer(name := f"t{tensor}")
        if name not in self.changes:
            return original
        scale = original.square().mean(dim=(1, 2, 3), keepdim=True).sqrt()
        return torch.addcmul(original, scale, self.changes[name].view_as(original))

    def changed(self) -> dict[int, Array]:
        return {int(name[1:]): self.weights(int(name[1:])).detach().cpu().numpy() for name in self.changes}

    def forward(self, features: Tensor, until: int) -> dict[int, Tensor]:
        """The teacher's tensors, by number, up to `until`."""
        tensors = {STEM: features}
        for code, operator in self._operators:
            if until not in tensors:
                tensors[operator.outputs[0]] = self._output(code, operator, tensors)
        return tensors

    def _output(self, code: int, operator: Any, tensors: dict[int, Tensor]) -> Tensor:
        source, options = tensors[operator.inputs[0]], operator.builtinOptions
        if code == _OPERATORS.ADD:
            return source + tensors[operator.inputs[1]]
        if code == _OPERATORS.MEAN:
            return source.mean(dim=(2, 3))
        if code == _OPERATORS.LOGISTIC:
            return source.sigmoid()
        kernel, bias = map(self.weights, operator.inputs[1:])
        if code == _OPERATORS.FULLY_CONNECTED:
            return functional.linear(source, kernel, bias)
        kernel = kernel.permute(0, 3, 1, 2) if code == _OPERATORS.CONV_2D else kernel.permute(3, 0, 1, 2)
        output = _convolved(source, kernel, bias, options.strideW)
        return functional.relu6(output) if options.fusedActivationFunction else output


def _convolved(features: Tensor, kernel: Tensor, bias: Tensor, stride: int) -> Tensor:
    """With TensorFlow's SAME padding, which puts an odd pixel at the end."""
    padding, odd = divmod(kernel.shape[-1] - stride, 2)
    features = functional.pad(features, (0, 1, 0, 1)) if odd else features
    return functional.conv2d(features, kernel, bias, stride, padding, groups=features.shape[1] // kernel.shape[1])
