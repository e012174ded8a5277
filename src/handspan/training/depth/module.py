"""The depth networks in PyTorch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from handspan.depth.architecture import Architecture


class WindowNetwork(nn.Module):
    """Kernels are kept as matrices (outputs, rows x columns x inputs): Muon needs that, and LiteRT has that order."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self._layers = list(architecture.layers())
        self.kernels, self.biases = nn.ParameterList(), nn.ParameterList()
        for kernel, inputs, outputs, ends_block in self._layers:
            gain = 0.2 if ends_block or len(self.kernels) == len(self._layers) - 1 else 1.3
            self.kernels.append(gain * torch.randn(outputs, kernel**2 * inputs) / (kernel * inputs**0.5))
            self.biases.append(torch.zeros(outputs))

    def forward(self, images: Tensor) -> Tensor:
        """(N, side, side, 1) to (N, outputs)."""
        state = shortcut = images
        for index, (kernel, inputs, outputs, ends_block) in enumerate(self._layers):
            weight, bias = self.kernels[index], self.biases[index]
            if kernel == 3:
                weight = weight.view(outputs, 3, 3, inputs).permute(0, 3, 1, 2)
                result = functional.conv2d(state.permute(0, 3, 1, 2), weight, bias, padding=1).permute(0, 2, 3, 1)
            else:
                patches = state.reshape(len(state), -1, kernel, state.shape[2] // kernel, kernel * inputs)
                result = functional.linear(patches.transpose(2, 3).flatten(3), weight, bias)
            shortcut, state = state, result + shortcut if ends_block else result
            state = state if index == len(self._layers) - 1 else state.relu_()
        return state.flatten(1).float()
