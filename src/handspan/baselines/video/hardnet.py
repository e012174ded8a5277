"""FC-HarDNet-70 (Chao and others, 2019): a U-shaped network of harmonic dense blocks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from handspan.baselines.layers import convolution, resized

# Each level's growth rate, its layers, and its width afterwards.
_LEVELS = ((10, 4, 64), (16, 4, 96), (18, 8, 160), (24, 8, 224), (32, 8, 320))
_WIDENING = 1.7


class _Harmonic(nn.Module):
    """Layer n sees the layers 1, 2, 4... before it, for each of those that divides n, and is wider for each."""

    def __init__(self, inputs: int, growth: int, count: int) -> None:
        super().__init__()
        self._links = [[n - 2**p for p in range(n.bit_length()) if n % 2**p == 0] for n in range(1, count + 1)]
        widths = [inputs, *(int(growth * _WIDENING ** (len(links) - 1) + 1) // 2 * 2 for links in self._links)]
        self.layers = nn.ModuleList(
            convolution(sum(widths[link] for link in links), width)
            for links, width in zip(self._links, widths[1:], strict=True)
        )
        self.outputs = sum(widths[1::2]) + widths[-1]

    def forward(self, inputs: Tensor) -> Tensor:
        states = [inputs]
        for layer, links in zip(self.layers, self._links, strict=True):
            states.append(layer(torch.cat([states[link] for link in links], dim=1)))
        return torch.cat([*states[1::2], states[-1]], dim=1)


class HardNet(nn.Module):
    def __init__(self, classes: int, channels: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            convolution(channels, 16, 3, 2), convolution(16, 24), convolution(24, 32, 3, 2), convolution(32, 48)
        )
        self.down, self.narrow, self.up, width, skips = nn.ModuleList(), nn.ModuleList(), nn.ModuleList(), 48, []
        for growth, count, after in _LEVELS:
            self.down.append(block := _Harmonic(width, growth, count))
            self.narrow.append(convolution(block.outputs, width := after, 1))
            skips.append(block.outputs)
        for (growth, count, _), skip in zip(_LEVELS[-2::-1], skips[-2::-1], strict=True):
            block = _Harmonic(half := (width + skip) // 2, growth, count)
            self.up.append(nn.Sequential(convolution(width + skip, half, 1), block))
            width = block.outputs
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, images: Tensor) -> Tensor:
        state, skips = self.stem(images), list[Tensor]()
        for block, narrow in zip(self.down, self.narrow, strict=True):
            skips.append(block(functional.avg_pool2d(state, 2, ceil_mode=True) if skips else state))
            state = narrow(skips[-1])
        for block, skip in zip(self.up, skips[-2::-1], strict=True):
            state = block(torch.cat([resized(state, skip), skip], dim=1))
        return resized(self.head(state), images)
