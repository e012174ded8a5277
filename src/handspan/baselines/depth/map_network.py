"""The network of `deepjoint` and `deepseg`: an encoder and decoder over three resolutions, with a map a class."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from handspan.baselines.depth.files import Stored
from handspan.baselines.depth.networks import load_network
from handspan.baselines.layers import convolution, resized
from handspan.core.arrays import Array

MAP_SIDE = 24


class MapNetwork(nn.Module):
    """Images (N, 48, 48) to logits (N, count, MAP_SIDE, MAP_SIDE). The layers' names are keys in stored files."""

    def __init__(self, count: int, width: int = 16) -> None:
        super().__init__()
        wide, hidden = 2 * width, 8 * width
        self.fine = convolution(1, width, 5, 2)
        self.middle = nn.Sequential(convolution(width, wide, 3, 2), convolution(wide, wide))
        self.coarse = nn.Sequential(convolution(wide, wide, 3, 2), convolution(wide, wide))
        self.whole = nn.Sequential(nn.Flatten(), nn.Linear(wide * 36, hidden), nn.ReLU(), nn.Linear(hidden, wide * 36))
        self.joined = nn.Sequential(convolution(wide, width), convolution(width, width))
        self.head = nn.Conv2d(width, count, 3, padding=1)

    def forward(self, images: Tensor) -> Tensor:
        fine = self.fine(images[:, None]).contiguous(memory_format=torch.channels_last)
        coarse = self.coarse(middle := self.middle(fine))
        coarse = coarse + self.whole(coarse).view(coarse.shape)
        return self.head(fine + resized(self.joined(middle + resized(coarse, middle)), fine))


def load_map_network(count: int, stored: Stored) -> Callable[[Array], Array]:
    return load_network(MapNetwork(count, stored["head.weight"].shape[1]), stored)
