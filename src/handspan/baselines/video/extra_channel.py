"""The fourth channel of RGB-Flow and RGB-Seg: optical flow as a grey image, or a segmentation mask of the hands."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from handspan.baselines import build
from handspan.baselines.files import as_baseline
from handspan.baselines.layers import standardised
from handspan.core.arrays import Array
from handspan.core.frame import Frame, Image
from handspan.training.loop import best_device

WORKING_SIZE = (160, 128)
"""What HarDNet and SPyNet are trained and run at, and DIS is run at."""
_UNTRAINED, _TRAINED = ("dis", "mesh"), ("hardnet", "spynet")
# A motion of this many pixels a frame is fully saturated.
_FULL_SPEED = 4.0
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
            dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
            return _flow_channel(lambda *pair: dis.calc(*(cv2.cvtColor(p, cv2.COLOR_RGB2GRAY) for p in pair), None))  # type: ignore[call-overload]
        network = self.network().to(device := best_device())

        @torch.no_grad()
        def run(*images: Image) -> Array:
            inputs = (standardised(torch.from_numpy(image[None]).to(device)) for image in images)
            return network(*inputs)[0].permute(1, 2, 0).cpu().numpy()

        if self.name == "spynet":
            return _flow_channel(run)
        return lambda frame: 255 * run(_at_working_size(frame)).argmax(axis=2).astype(np.uint8)


def _at_working_size(frame: Frame) -> Image:
    return np.asarray(cv2.resize(frame.image, WORKING_SIZE, interpolation=cv2.INTER_AREA), np.uint8)


def _flow_channel(flow_of: Callable[[Image, Image], Array]) -> Channel:
    """The usual colour wheel on white, in grey, as the official loader reads its flow."""
    pair: list[Image] = []

    def channel(frame: Frame) -> Array:
        pair[:] = [*pair[-1:], _at_working_size(frame)]
        across, down = cv2.split(flow_of(pair[0], pair[-1]))
        speed, angle = cv2.cartToPolar(across, down, angleInDegrees=True)
        colours = cv2.cvtColor(
            cv2.merge([angle, np.minimum(speed / _FULL_SPEED, 1), np.ones_like(speed)]), cv2.COLOR_HSV2RGB
        )
        return cv2.convertScaleAbs(cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY), alpha=255)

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
