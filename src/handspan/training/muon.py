"""The Muon optimiser in a chosen precision.

PyTorch's always works in bfloat16. On a CPU that has to emulate it, that takes longer than the rest of a step.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
# The Newton-Schulz iteration of Jordan and others (2024), and the size of an AdamW update (Liu and others, 2025).
_QUINTIC, _ITERATIONS, _UPDATE_RMS = (3.4445, -4.775, 2.0315), 5, 0.2


class Muon(torch.optim.Optimizer):
    """Nesterov momentum with each matrix's update orthogonalised. The caller sets each group's `lr`."""

    def __init__(self, matrices: Iterable[nn.Parameter], weight_decay: float, precision: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})
        self._precision = precision

    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in (each for each in group["params"] if each.grad is not None):
                momentum = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                update = _orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM).to(self._precision))
                matrix.data.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.data.add_(update, alpha=-group["lr"] * _UPDATE_RMS * max(matrix.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
