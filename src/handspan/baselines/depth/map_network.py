"""The network of `deepjoint` and `deepseg`: an encoder and decoder over three resolutions, with a map a class."""

from torch import Tensor, nn

from handspan.baselines.layers import convolution, resized

MAP_SIDE = 24


class MapNetwork(nn.Module):
    """Images (N, 48, 48) to logits (N, count, MAP_SIDE, MAP_SIDE). The layers' names are keys in stored files."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.fine = convolution(1, 32, 5, 2)
        self.middle = nn.Sequential(convolution(32, 64, 3, 2), convolution(64, 64))
        self.coarse = nn.Sequential(convolution(64, 64, 3, 2), convolution(64, 64))
        self.whole = nn.Sequential(nn.Flatten(), nn.Linear(64 * 36, 256), nn.ReLU(), nn.Linear(256, 64 * 36))
        self.joined = nn.Sequential(convolution(64, 32), convolution(32, 32))
        self.head = nn.Conv2d(32, count, 3, padding=1)

    def forward(self, images: Tensor) -> Tensor:
        fine = self.fine(images[:, None])
        coarse = self.coarse(middle := self.middle(fine))
        coarse = coarse + self.whole(coarse).view(coarse.shape)
        return self.head(fine + resized(self.joined(middle + resized(coarse, middle)), fine))
