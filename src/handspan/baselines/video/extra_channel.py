"""The fourth channel of RGB-Flow and RGB-Seg: optical flow as a grey image, or a segmentation mask of the hands."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL.Image import Resampling, fromarray
from torch import Tensor, nn

from handspan.baselines import build
from handspan.baselines.files import as_baseline
from handspan.baselines.layers import standardised
from handspan.baselines.video.dis_flow import dis_flow
from handspan.core.arrays import Array
from handspan.core.frame import Frame, Image
from handspan.training.loop import best_device

WORKING_SIZE = (160, 128)
"""What HarDNet and SPyNet are trained and run at, and DIS is run at."""
_UNTRAINED, _TRAINED = ("dis", "mesh"), ("hardnet", "spynet")
# A motion of this many pixels a frame is fully saturated.
_FULL_SPEED = 4.0
# The colour wheel in grey: the luma of cyan, blue, magenta, red, yellow, green and cyan again, by their angles.
_HUES, _LUMAS = np.linspace(-np.pi, np.pi, 7), (0.701, 0.114, 0.413, 0.299, 0.886, 0.587, 0.701)
Channel = Callable[[Frame], Array]
"""Gives a uint8 image (height, width), of any size, for each frame of one stream in turn."""


@dataclass(frozen=True, eq=False)
class ExtraChannel:
    name: str
    """`dis`, `mesh`, `hardnet` or `spynet`."""
    state: Mapping[str, Tensor]

    @classmethod
    def chosen(cls, choice: str) -> "ExtraChannel":
        """From `dis`, `mesh`, a file from `train masks` or `train flow`, or Niklaus's SPyNet weights."""
        if choice.lower() in _UNTRAINED:
            return cls(choice.lower(), {})
        with as_baseline(Path(choice), "dis, mesh, or a file from `handspan train masks` or `train flow`") as content:
            if "name" in content:
                return cls.stored(content["name"], content["state_dict"])
            return cls.stored(
                "spynet", {re.sub(r"\w+Basic\.(\d)\.\w+", r"levels.\1", k): v for k, v in content.items()}
            )

    @classmethod
    def stored(cls, name: str, state: Mapping[str, Tensor]) -> "ExtraChannel":
        """From a file's content, within `as_baseline`. If it cannot run, it fails now and not at the first frame."""
        extra = cls(name, dict(state))
        if name in _TRAINED:
            extra.network()
        elif name not in _UNTRAINED:
            raise ValueError
        return extra

    def network(self) -> nn.Module:
        network = build(self.name, classes=2)
        network.load_state_dict(self.state)
        return network.eval()

    def new_channel(self) -> Channel:
        if self.name == "mesh":
            return _mesh_masks()
        if self.name == "dis":
            return _flow_channel(dis_flow)
        network = self.network().to(device := best_device())

        @torch.no_grad()
        def run(*images: Image) -> Array:
            inputs = (standardised(torch.from_numpy(image[None]).to(device)) for image in images)
            return network(*inputs)[0].permute(1, 2, 0).cpu().numpy()

        if self.name == "spynet":
            return _flow_channel(run)
        return lambda frame: 255 * run(area_resize(frame.image, WORKING_SIZE)).argmax(axis=2).astype(np.uint8)


def area_resize(image: Array, size: tuple[int, int]) -> Array:
    """A grey or RGB image at `size` (width, height), each pixel the mean of those under it."""
    return np.array(fromarray(image).resize(size, Resampling.BOX))


def _flow_channel(flow_of: Callable[[Image, Image], Array]) -> Channel:
    """The usual colour wheel on white, in grey, as the official loader reads its flow."""
    pair: list[Image] = []

    def channel(frame: Frame) -> Array:
        pair[:] = [*pair[-1:], area_resize(frame.image, WORKING_SIZE)]
        across, down = np.moveaxis(flow_of(pair[0], pair[-1]), -1, 0)
        saturation = np.minimum(np.sqrt(across**2 + down**2) / _FULL_SPEED, 1)
        luma = np.interp(np.arctan2(down, across), _HUES, _LUMAS)
        return np.rint(255 * (1 - saturation * (1 - luma))).astype(np.uint8)

    return channel


def _mesh_masks() -> Channel:
    from handspan.synth.raster import rasterise
    from handspan.tracking.tracker import Tracker

    tracker = Tracker()

    def channel(frame: Frame) -> Array:
        zoom = WORKING_SIZE[0] / frame.size[0]
        mask = np.zeros((max(1, round(zoom * frame.size[1])), WORKING_SIZE[0]), np.uint8)
        for fit in (hand.fit for hand in tracker.update(frame.image, frame.time) if hand.fit):
            camera = fit.camera.resized(zoom)
            mask[rasterise(fit.mesh(), camera, mask.shape[::-1]).face >= 0] = 255
        return mask

    return channel
