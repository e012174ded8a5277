"""A 3D CNN on clips: its checkpoints, and the preprocessing of its frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from handspan.baselines import build
from handspan.baselines.files import as_baseline, write_baseline
from handspan.baselines.video.extra_channel import ExtraChannel, area_resize
from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.core.vocabulary import GESTURES, NO_GESTURE
from handspan.datasets.annotations import NVGESTURE_CLASSES

DETECTOR_CLASSES = (NO_GESTURE, "gesture")
DETECTOR_FRAMES, CLASSIFIER_FRAMES, SIDE = 8, 32, 112
_OFFICIAL_NAMES = {"resnetl-10": "reslight10", "c3d-10": "c3d", "resnet-50": "resnet50", "resnext-101": "resnext101"}
_OFFICIAL_CLASSES = {len(names): names for names in (DETECTOR_CLASSES, GESTURES, NVGESTURE_CLASSES.names[:-1])}
# ActivityNet's means, which the official code subtracts from values of 0 to 255. A grey channel gets the first.
_MEANS = torch.tensor([114.7748, 107.7354, 99.475, 114.7748])
_MAX_ASPECT = 3


@dataclass(frozen=True, eq=False)
class ClipModel:
    name: str
    network: nn.Module
    classes: Sequence[str]
    frames: int
    side: int
    extra: ExtraChannel | None
    training_videos: Sequence[str] = ()
    """Their names, if its file has them."""

    def save(self, path: Path) -> None:
        extra = self.extra and {"name": self.extra.name, "state": dict(self.extra.state)}
        settings = {"classes": list(self.classes), "frames": self.frames, "side": self.side, "extra": extra}
        state, videos = self.network.state_dict(), list(self.training_videos)
        write_baseline(path, self.name, state_dict=state, training_videos=videos, **settings)

    @classmethod
    def load(cls, path: Path) -> "ClipModel":
        """A file from `handspan train gestures --method`, or an official checkpoint for RGB."""
        with as_baseline(path, "a detector or classifier of gestures") as content:
            name, state = _named_state(content)
            first, last = state[_first_layer(name)], state[f"{_last_layer(name)}.bias"]
            classes = list(map(str, content.get("classes") or _OFFICIAL_CLASSES[len(last)]))
            extra = ExtraChannel.stored(**content["extra"]) if content.get("extra") else None
            if first.shape[1] != 3 + bool(extra):
                raise HandspanError(
                    f"{path}: needs a fourth channel that handspan cannot make; fine-tune it with --start"
                )
            network = _shaped_for(name, state, len(classes), first.shape[1])
            network.load_state_dict(state)
            frames = int(content.get("frames", DETECTOR_FRAMES if len(classes) == 2 else CLASSIFIER_FRAMES))
            side = int(content.get("side", SIDE))
            if not (0 < frames <= 256 and 32 <= side <= 512):
                raise ValueError
            videos = tuple(map(str, content.get("training_videos", ())))
            return cls(name, network.eval(), classes, frames, side, extra, videos)

    @torch.no_grad()
    def probabilities(self, clips: Tensor) -> Array:
        """(N, classes) for uint8 clips (N, frames, side, side, channels) on the network's device."""
        with torch.autocast(clips.device.type, torch.bfloat16, enabled=clips.is_cuda):
            return self.network(centred(clips.permute(0, 4, 1, 2, 3))).float().softmax(dim=1).cpu().numpy()


class Preprocessor:
    """Resizes one stream's frames so that the shorter side is `side`, and appends the fourth channel, if any."""

    def __init__(self, side: int, extra: ExtraChannel | None) -> None:
        self._side, self._channel = side, extra.new_channel() if extra else None

    def __call__(self, frame: Frame) -> Array:
        width, height = (min(round(n * self._side / min(frame.size)), _MAX_ASPECT * self._side) for n in frame.size)
        parts = [frame.image, *([self._channel(frame)] if self._channel else [])]
        return np.dstack([area_resize(part, (width, height)) for part in parts])

    def square(self, frame: Frame) -> Array:
        image = self(frame)
        top, left = ((length - self._side) // 2 for length in image.shape[:2])
        return image[top : top + self._side, left : left + self._side]


def centred(clips: Tensor) -> Tensor:
    """Clips (N, channels, frames, height, width) of values from 0 to 255, less each channel's mean."""
    return clips - _MEANS[: clips.shape[1], None, None, None].to(clips.device)


def pretrained(name: str, path: Path, classes: int, channels: int) -> nn.Module:
    """The checkpoint's network with its first layer made to fit `channels`, and a new last one if `classes` differ."""
    with as_baseline(path, f"a checkpoint of {name}") as content:
        state = _named_state(content)[1]
        state[_first_layer(name)] = _inflated(state[_first_layer(name)], channels)
        network = _shaped_for(name, state, classes, channels)
        if len(state[f"{_last_layer(name)}.bias"]) != classes:
            state |= {
                key: value for key, value in network.state_dict().items() if key.startswith(f"{_last_layer(name)}.")
            }
        network.load_state_dict(state)
    return network


def _named_state(content: Mapping[str, Any]) -> tuple[str, dict[str, Tensor]]:
    """A checkpoint's network and weights, without the prefix of `DataParallel`."""
    state = {key.removeprefix("module."): value for key, value in content["state_dict"].items()}
    name = content.get("name") or _OFFICIAL_NAMES[content["arch"]]
    if name == "c3d" and "fc.weight" in state:
        state |= {f"fc.0.{kind}": state.pop(f"fc.{kind}") for kind in ("weight", "bias")}
    if name not in _OFFICIAL_NAMES.values() or state[_first_layer(name)].ndim != 5:
        raise ValueError
    return name, state


def _inflated(first: Tensor, channels: int) -> Tensor:
    """A new channel's kernels start as the colours' mean, and all are scaled to keep the layer's response."""
    if channels <= first.shape[1]:
        return first[:, :channels]
    added = first.mean(dim=1, keepdim=True).expand(-1, channels - first.shape[1], -1, -1, -1)
    return torch.cat([first, added], dim=1) * first.shape[1] / channels


def _first_layer(name: str) -> str:
    return "group1.0.weight" if name == "c3d" else "conv1.weight"


def _last_layer(name: str) -> str:
    return "fc.0" if name == "c3d" else "fc"


def _shaped_for(name: str, state: Mapping[str, Tensor], classes: int, channels: int) -> nn.Module:
    """The official RGB checkpoints have a first layer three frames long, and the others one of seven."""
    network = build(name, classes, channels)
    if name != "c3d" and (length := state["conv1.weight"].shape[2]) != 7:
        width = len(state["conv1.weight"])
        network.conv1 = nn.Conv3d(channels, width, (length, 7, 7), (1, 2, 2), (length // 2, 3, 3), bias=False)
    return network
