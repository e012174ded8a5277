"""SPyNet (Ranjan and Black, 2017): each level of a pyramid corrects the flow of the one above."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from handspan.baselines.layers import resized

_LEVELS = 6


class SpyNet(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        widths = list(pairwise((2 * channels + 2, 32, 64, 32, 16, 2)))
        self.levels = nn.ModuleList(
            nn.Sequential(*(part for pair in widths for part in (nn.Conv2d(*pair, 7, padding=3), nn.ReLU())))[:-1]
            for _ in range(_LEVELS)
        )

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        """(N, 2, H, W): how far each pixel of `first` has moved in `second`, across and down."""
        return self.pyramid(first, second)[-1]

    def pyramid(self, first: Tensor, second: Tensor) -> list[Tensor]:
        """The flow at each level, coarsest first, in that level's pixels."""
        pairs = [(first, second)]
        while len(pairs) < _LEVELS:
            first, second = (functional.avg_pool2d(each, 2, ceil_mode=True) for each in (first, second))
            pairs.append((first, second))
        flows = [first.new_zeros(len(first), 2, 1, 1)]
        for level, (first, second) in zip(self.levels, reversed(pairs), strict=True):
            flow = 2 * resized(flows[-1], first)
            flows.append(flow + level(torch.cat([first, warp_backward(second, flow), flow], dim=1)).float())
        return flows[1:]


def warp_backward(images: Tensor, flow: Tensor) -> Tensor:
    """Backward warping: `images` sampled where `flow` leads."""
    height, width = flow.shape[2:]
    rows, columns = (torch.arange(side, device=flow.device) + 0.5 for side in (height, width))
    grid = torch.stack([(flow[:, 0] + columns) / width, (flow[:, 1] + rows[:, None]) / height], dim=-1)
    return functional.grid_sample(images.float(), 2 * grid - 1, padding_mode="border", align_corners=False)
