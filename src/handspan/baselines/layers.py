"""What the baselines' 2D networks share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_MEAN, _SPREAD = (torch.tensor(each)[:, None, None] for each in ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)))


def standardised(pictures: Tensor) -> Tensor:
    """Bytes (N, H, W, 3) to (N, 3, H, W) on ImageNet's scale."""
    return (pictures.permute(0, 3, 1, 2) / 255 - _MEAN.to(pictures.device)) / _SPREAD.to(pictures.device)


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())


def resized(pictures: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(pictures, like.shape[-2:], mode="bilinear")
