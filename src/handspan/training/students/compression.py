"""Cheaper layers for a palm network, fitted by least squares: smaller depthwise kernels, and matrices of low rank."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from handspan.training.students.layers import CONV, DEPTHWISE, Layer

_RIDGE, _KERNEL_IMAGES = 1e-3, 48
# Added to each tensor's covariance of gradients, as a share of its mean variance, since that is only a sample.
_DAMPING = 0.2


def sensitivity(gradients: Tensor) -> Tensor:
    """A symmetric matrix that scales a tensor's errors by how much they matter, from the outputs' gradients there."""
    rows = _rows(gradients)
    values, vectors = torch.linalg.eigh((rows.T @ rows).double())
    scales = ((values / values.mean() + _DAMPING) / (1 + _DAMPING)).sqrt()
    return torch.as_tensor((vectors * scales) @ vectors.T).float()


def resizing_later(layers: list[Layer]) -> list[Layer]:
    """The same network, with each 1 x 1 convolution before its resize, where there are a quarter of the cells."""
    layers = list(layers)
    for index in [index for index, layer in enumerate(layers) if layer.kind == "RESIZE_BILINEAR"]:
        resize, convolution = layers[index : index + 2]
        layers[index] = replace(convolution, inputs=resize.inputs, output=resize.output)
        layers[index + 1] = replace(resize, inputs=convolution.inputs, output=convolution.output)
    return layers


def compressed(
    layers: list[Layer],
    teacher: dict[int, Tensor],
    student: dict[int, Tensor],
    importance: Tensor,
    sensitivities: dict[int, Tensor],
    is_shrunk: Callable[[torch.Size], bool],
    rank: Callable[[torch.Size], int | None],
) -> list[Layer]:
    """Layers that make of the `student`'s tensors what `layers` make of the `teacher`'s. Both are used up.

    Each is fitted in turn, and so makes up for the errors of those before it. `importance` is a map for each image.
    The functions say from a layer's output whether its kernel becomes 3 x 3, and what rank its matrix gets.
    """
    fitted: list[Layer] = []
    for index, layer in enumerate(layers):
        wanted = teacher[layer.output] = layer(*(teacher[number] for number in layer.inputs))
        source, new = student[layer.inputs[0]], [layer]
        if layer.kind == DEPTHWISE and is_shrunk(wanted.shape):
            new = [_shrunk(layer, source[:_KERNEL_IMAGES], wanted[:_KERNEL_IMAGES])]
        elif layer.kind == CONV:
            later = layers[index + 1]
            if later.kind == "ADD" and layer.output in later.inputs:
                wanted = wanted + teacher[later.inputs[0]] - student[later.inputs[0]]
            weights = functional.adaptive_avg_pool2d(importance, wanted.shape[-1])
            new = _refitted(layer, source, wanted, weights, sensitivities[layer.output], rank(wanted.shape))
        for each in new:
            student[each.output] = each(*(student[number] for number in each.inputs))
        fitted += new
        needed = {number for later in layers[index + 1 :] for number in later.inputs}
        for tensors in (teacher, student):
            for number in tensors.keys() - needed:
                del tensors[number]
    return fitted


def _shrunk(layer: Layer, source: Tensor, wanted: Tensor) -> Layer:
    padded = functional.pad(source, (1, 1, 1, 1) if layer.stride == 1 else (0, 1, 0, 1))
    kernels = []
    for channel, target in zip(padded.unbind(1), wanted.unbind(1), strict=True):
        patches = channel.contiguous().unfold(1, 3, layer.stride).unfold(2, 3, layer.stride).reshape(-1, 9)
        kernels.append(_regression(patches, target.reshape(-1, 1), torch.ones(len(patches), 1))[0])
    weights = torch.cat(kernels).float()
    return replace(layer, weights=[weights[:, :-1].reshape(-1, 1, 3, 3), weights[:, -1]])


def _refitted(
    layer: Layer, source: Tensor, wanted: Tensor, weights: Tensor, scale: Tensor, rank: int | None
) -> list[Layer]:
    """Reduced-rank regression, with the errors measured through `scale`."""
    solution, mean, covariance = _regression(_rows(source), _rows(wanted), _rows(weights))
    matrix, bias = solution[:, :-1], solution[:, -1]
    if rank is None:
        return [_pointwise(layer.inputs[0], layer.output, matrix, bias)]
    scaled = scale.double() @ matrix
    kept = torch.linalg.eigh(scaled @ covariance @ scaled.T)[1][:, -rank:]
    down, up, middle = kept.T @ scaled, torch.linalg.solve(scale.double(), kept), 1000 + layer.output
    return [
        _pointwise(layer.inputs[0], middle, down, -down @ mean),
        _pointwise(middle, layer.output, up, bias + matrix @ mean),
    ]


def _regression(inputs: Tensor, targets: Tensor, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The matrix with the bias as its last column; and the inputs' mean and covariance."""
    weights = weights / weights.sum()
    mean, target_mean = weights.T @ inputs, weights.T @ targets
    centred = inputs - mean
    weighted = (centred * weights).T
    covariance, cross = (weighted @ centred).double(), (weighted @ targets).double()
    ridge = torch.diag(_RIDGE * covariance.diag() + 1e-6 * covariance.diag().mean() + 1e-12)
    matrix = torch.linalg.solve(covariance + ridge, cross).T
    return torch.cat([matrix, target_mean.T - matrix @ mean.double().T], 1), mean[0].double(), covariance


def _pointwise(source: int, output: int, matrix: Tensor, bias: Tensor) -> Layer:
    return Layer(CONV, [source], output, [matrix.float().contiguous()[..., None, None], bias.float()])


def _rows(features: Tensor) -> Tensor:
    return features.permute(0, 2, 3, 1).flatten(0, 2)
