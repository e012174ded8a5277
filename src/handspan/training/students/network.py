"""A student in PyTorch: a small dense stem, then a teacher's later layers."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from handspan.training.students.layers import CONV, RELU, Layer, between, run

_EXPANDED, _BLOCKS = 48, 3
_INPUT_GAIN = 4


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

    def layer(self, source: int, output: int, activation: int = 0) -> Layer:
        matrix = self.matrix * self.gain[:, None]
        bias = self.bias * self.gain + self.offset - self.input_mean * matrix.sum(dim=1)
        return Layer(
            CONV, [source], output, [matrix.view(self._shape).permute(0, 3, 1, 2), bias], self.stride, activation
        )


class Stem(nn.Module):
    """From images in [0, 1] to the teacher's tensor number `output`, of which `sample` is a batch.

    It halves the image once for each of `widths`.
    """

    def __init__(self, widths: Sequence[int], output: int, sample: Tensor) -> None:
        super().__init__()
        self.output, width = output, widths[-1]
        first = Convolution(3, widths[0], 4, 2)
        self.halving = nn.ModuleList([first, *(later := [Convolution(*pair, 3, 2) for pair in pairwise(widths)])])
        self.expanding = nn.ModuleList(Convolution(width, _EXPANDED, 3) for _ in range(_BLOCKS))
        self.projecting = nn.ModuleList(Convolution(_EXPANDED, width, 1, scale=0.3) for _ in range(_BLOCKS))
        self.last = Convolution(width, sample.shape[1], 1, scale=0.3)
        first.input_mean, first.gain = 0.5, first.gain * _INPUT_GAIN
        # Lifted above zero, the residual path starts out linear.
        later[-1].offset += 1
        self.last.input_mean, self.last.gain, self.last.offset = 1, sample.std((0, 2, 3)), sample.mean((0, 2, 3))

    def layers(self) -> list[Layer]:
        """Its own tensors have negative numbers, which no teacher's have."""
        layers, numbers = list[Layer](), count(-1, -1)

        def add(convolution: nn.Module, activation: int = 0) -> int:
            assert isinstance(convolution, Convolution)
            layers.append(convolution.layer(layers[-1].output if layers else 0, next(numbers), activation))
            return layers[-1].output

        skip = [add(convolution, RELU) for convolution in self.halving][-1]
        for expand, project in zip(self.expanding, self.projecting, strict=True):
            add(expand, RELU)
            layers.append(Layer("ADD", [add(project), skip], skip := next(numbers), activation=RELU))
        return [*layers, self.last.layer(skip, self.output)]

    def forward(self, images: Tensor) -> Tensor:
        return run(self.layers(), {0: images})[self.output]


class Tail(nn.Module):
    """Layers that are trained already. The kernels of the `tunable` ones may change, each in proportion to its size."""

    def __init__(self, layers: list[Layer], tunable: Callable[[Layer], bool]) -> None:
        super().__init__()
        self._layers, self.changes = layers, nn.ParameterDict()
        for layer in layers:
            for index, weights in enumerate(layer.weights):
                self.register_buffer(f"weights{index}_{layer.output}", weights.detach())
            if tunable(layer):
                self.changes[str(layer.output)] = torch.zeros_like(layer.weights[0]).flatten(1)

    def layers(self, source: int, outputs: Iterable[int]) -> Iterator[Layer]:
        """As they are now, from the tensor `source` as far as `outputs` need."""
        for layer in between(self._layers, source, outputs):
            weights = [self.get_buffer(f"weights{index}_{layer.output}") for index in range(len(layer.weights))]
            if (name := str(layer.output)) in self.changes:
                scale = weights[0].square().mean(dim=(1, 2, 3), keepdim=True).sqrt()
                weights[0] = torch.addcmul(weights[0], scale, self.changes[name].view_as(weights[0]))
            yield replace(layer, weights=weights)


class Student(nn.Module):
    def __init__(self, stem: Stem, tail: Tail) -> None:
        super().__init__()
        self.stem, self.tail = stem, tail

    def layers(self, outputs: Iterable[int]) -> list[Layer]:
        return [*self.stem.layers(), *self.tail.layers(self.stem.output, outputs)]

    def forward(self, images: Tensor, outputs: Iterable[int]) -> dict[int, Tensor]:
        """The teacher's tensors, by number, as far as `outputs` need."""
        return run(self.layers(outputs), {0: images})


def feature_error(errors: Tensor, importance: Tensor, variance: float) -> Tensor:
    """The mean of each image's relative root mean square error, so that the hopelessly corrupted do not dominate."""
    cells = errors.square().mean(dim=1, keepdim=True) * functional.adaptive_avg_pool2d(importance, errors.shape[-1])
    return (cells.mean(dim=(1, 2, 3)) / variance).sqrt().mean()
