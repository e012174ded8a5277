"""A backbone that regresses the model's parameters from a crop of a right hand, or of a left one's mirror image."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from handspan.baselines.files import as_baseline, write_baseline
from handspan.baselines.layers import standardised
from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.frame import Image
from handspan.core.hand import Hand
from handspan.core.imaging import block_means
from handspan.core.rotations import between
from handspan.model.anatomy import ANGLES, DEFAULT_HAND_SIZE, HIGHEST, LOWEST, USUAL
from handspan.model.hand_model import HandModel
from handspan.model.posture import Posture
from handspan.synth.filters import warp_perspective

NAME, SIDE = "parameter-cnn", 128
_MARGIN, _SIGMA = 1.4, 0.06
# The outputs: a rotation's first two columns; the wrist's position in the crop and the log of the hand's scale there;
# the joint angles; the shape.
_AXES, _POSITION, _ANGLES, _SHAPE = slice(6), slice(6, 9), slice(9, 9 + len(ANGLES)), slice(9 + len(ANGLES), None)


@dataclass(frozen=True, eq=False)
class Crop:
    """A perspective crop: the view of a virtual camera aimed at a hand. Its coordinates run from -1 to 1."""

    axes: Array
    """(3, 3), from the virtual camera to the real one; a reflection for a left hand."""
    spread: float
    """The tangent of half its field of view."""

    @classmethod
    def around(cls, pixels: Array, camera: Camera, left: bool) -> "Crop":
        rays = camera.unproject(pixels, np.ones(len(pixels)))
        axes = between(np.array([0.0, 0, 1]), rays.min(axis=0) + rays.max(axis=0)) * (-1 if left else 1, 1, 1)
        return cls(axes, _MARGIN * max(float(np.abs(cls(axes, 1).project(rays)).max()), 1e-3))

    def project(self, points: Array) -> Array:
        local = points @ self.axes
        return local[..., :2] / local[..., 2:] / self.spread

    def extract(self, image: Image, camera: Camera) -> Image:
        intrinsics = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
        rays = np.array([[1, 0, 0.5 - SIDE], [0, 1, 0.5 - SIDE], [0, 0, SIDE / self.spread]])
        # Supersampled, since warping does not antialias.
        return block_means(warp_perspective(image, intrinsics @ self.axes @ rays, 2 * SIDE), 2).copy()

    def parameters(self, posture: Posture) -> Array:
        rotation, wrist = self.axes.T @ posture.rotation * posture.mirror, posture.position @ self.axes
        position = [*self.project(posture.position), np.log(posture.size / wrist[2] / self.spread)]
        return np.concatenate([rotation[:, :2].T.ravel(), position, posture.angles - USUAL, posture.shape])


def unpacked(parameters: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Rotations (N, 3, 3), angles, shapes, and positions with scales."""
    x, y = parameters[:, _AXES].view(-1, 2, 3).unbind(dim=1)
    y = functional.normalize(y)
    x = functional.normalize(x - y * (x * y).sum(dim=1, keepdim=True))
    angles = parameters[:, _ANGLES] + parameters.new_tensor(USUAL)
    return torch.stack([x, y, torch.linalg.cross(x, y)], dim=2), angles, parameters[:, _SHAPE], parameters[:, _POSITION]


class ParameterCnn(nn.Module):
    def __init__(self, backbone: str, shapes: int, heat_maps: bool, pretrained: bool) -> None:
        super().__init__()
        self.heat_maps, self.shapes = heat_maps, shapes
        self.body = timm.create_model(backbone, pretrained, num_classes=_SHAPE.start + shapes)
        self.architecture = str(getattr(self.body, "pretrained_cfg", {}).get("architecture", backbone))
        # The heat maps are mixed into the colour channels, so that any backbone takes them.
        self.heat = nn.Conv2d(21, 3, 1, bias=False) if heat_maps else None
        if self.heat:
            nn.init.normal_(self.heat.weight, std=1.5)

    def forward(self, images: Tensor, keypoints: Tensor) -> Tensor:
        """uint8 images (N, SIDE, SIDE, 3), and 2D joints (N, 21, 2) in the crop."""
        inputs = standardised(images)
        if self.heat:
            steps = torch.linspace(-1, 1, SIDE, device=images.device)
            across, down = torch.exp(-0.5 * ((keypoints[..., None] - steps) / _SIGMA) ** 2).unbind(dim=2)
            inputs = inputs + self.heat(down[..., None] * across[:, :, None])
        return self.body(inputs).float()

    def save(self, path: Path) -> None:
        state = {
            key: value.cpu().half() if value.is_floating_point() else value.cpu()
            for key, value in self.state_dict().items()
        }
        write_baseline(
            path, NAME, state_dict=state, backbone=self.architecture, shapes=self.shapes, heat_maps=self.heat_maps
        )

    @classmethod
    def load(cls, path: Path, model: HandModel) -> "ParameterCnn":
        with as_baseline(path, "a file from `handspan train photos`") as content:
            # timm would fetch a name such as hf-hub:x.
            if not timm.is_model(content["backbone"]) or not content["backbone"].isidentifier():
                raise ValueError
            if content["shapes"] != model.shapes:
                raise HandspanError(f"{path}: was trained for another hand model; give the same --mano as then")
            network = cls(content["backbone"], model.shapes, bool(content["heat_maps"]), pretrained=False)
            network.load_state_dict(content["state_dict"])
        return network.eval()

    @torch.no_grad()
    def posture(self, model: HandModel, image: Image, camera: Camera, hand: Hand) -> Posture:
        crop = Crop.around(hand.pixels, camera, left := hand.side == "left")
        keypoints = crop.project(camera.unproject(hand.pixels, np.ones(21))).astype(np.float32)
        outputs = self(torch.from_numpy(crop.extract(image, camera)[None]), torch.from_numpy(keypoints[None]))
        rotation, angles, shape, (x, y, scale) = (part[0].double().numpy() for part in unpacked(outputs))
        posture = model.posture(angles.clip(LOWEST, HIGHEST), left=left)
        wrist = np.array([x, y, 1 / crop.spread]) * DEFAULT_HAND_SIZE / np.exp(scale)
        return replace(posture, rotation=crop.axes @ rotation * posture.mirror, position=crop.axes @ wrist, shape=shape)
