"""Published methods, for comparison. Most need the `train` extra, and none has shipped weights."""

from functools import partial
from typing import TYPE_CHECKING

from handspan.baselines._lazy import submodule
from handspan.core.errors import HandspanError

if TYPE_CHECKING:
    from torch import nn

NETWORKS = ("reslight10", "c3d", "resnet50", "resnext101", "hardnet", "spynet")
__getattr__ = partial(submodule, __name__)


def build(name: str, classes: int = 13, channels: int = 3) -> "nn.Module":
    """One of the IPN Hand paper's networks, untrained.

    Args:
        name: One of `NETWORKS`.
        classes: The number of its logits.
        channels: 3 for RGB, or 4 with flow or a mask.

    Returns:
        A PyTorch module. The first four take clips (N, channels, frames, height, width) and give logits (N, classes).
        `hardnet` takes images (N, channels, height, width) and gives each pixel's logits; `spynet` takes two and gives
        their flow.

    Example:
        >>> logits = handspan.baselines.build("resnet50")(torch.zeros(1, 3, 32, 112, 112))
    """
    from handspan.baselines.video import c3d, hardnet, resnet, spynet

    if name not in NETWORKS:
        raise HandspanError(f"network: must be one of {', '.join(NETWORKS)}, not {name!r}")
    if min(classes, channels) < 1:
        raise HandspanError(f"{name}: needs at least one class and one channel")
    if name in resnet.DESIGNS:
        return resnet.ResNet(resnet.DESIGNS[name], classes, channels)
    if name == "spynet":
        return spynet.SpyNet(channels)
    return c3d.C3d(classes, channels) if name == "c3d" else hardnet.HardNet(classes, channels)
