"""What the baselines' 2D networks share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_MEAN, _DEVIATION = (torch.tensor(each)[:, None, None] for each in ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)))


def standardised(images: Tensor) -> Tensor:
    """uint8 images (N, H, W, 3) to (N, 3, H, W), normalised by ImageNet's mean and deviation."""
    return (images.permute(0, 3, 1, 2) / 255 - _MEAN.to(images.device)) / _DEVIATION.to(images.device)


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())


def resized(images: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(images, like.shape[-2:], mode="bilinear")
