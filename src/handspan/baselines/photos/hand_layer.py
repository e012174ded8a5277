"""The hand model as a differentiable PyTorch layer, so that a loss on its joints or mesh trains its parameters."""

import numpy as np
import torch
from torch import Tensor, nn

from handspan.core.rotations import cross_matrix
from handspan.core.skeletons import HANDSPAN
from handspan.model.anatomy import ANGLE_BONES, ANGLE_MOVEMENTS, AXES, BONES, PARENTS, PIVOTS
from handspan.model.hand_model import RIG, HandModel


class HandLayer(nn.Module):
    """Right hands of size 1 with the wrist at the origin. MANO's pose corrections are left out."""

    def __init__(self, model: HandModel) -> None:
        super().__init__()
        count = int(model.faces.max()) + 1
        arrays = {
            "slots": np.eye(3 * len(BONES))[3 * ANGLE_BONES + ANGLE_MOVEMENTS],
            "cross": cross_matrix(AXES),
            "joints": model.segments(HANDSPAN),
            "pivots": model.segments(RIG),
            "modelled": model.anchors[:, PIVOTS],
            "vertices": model.vertices[:, :count],
            "weights": model.weights[:count],
            "straightening": model.straightening,
        }
        for name, array in arrays.items():
            self.register_buffer(name, torch.tensor(array, dtype=torch.float32))

    def forward(self, rotation: Tensor, angles: Tensor, shape: Tensor) -> tuple[Tensor, Tensor]:
        """Joints (N, 21, 3) and vertices (N, V, 3)."""
        get, shape = self.get_buffer, torch.cat([torch.ones_like(shape[:, :1]), shape], dim=1)
        rotations, cross = (angles @ get("slots")).view(-1, len(BONES), 3, 1, 1), get("cross")
        rotations = (
            torch.eye(3, device=rotations.device) + rotations.sin() * cross + (1 - rotations.cos()) * (cross @ cross)
        )
        local, bones = rotations[:, :, 0] @ rotations[:, :, 1] @ rotations[:, :, 2], [rotation]
        for bone in range(1, len(BONES)):
            bones.append(bones[PARENTS[bone]] @ local[:, bone])
        placed = torch.stack(bones, dim=1)
        joints, pivots = (
            (placed @ torch.tensordot(shape, get(name), 1)).sum(dim=1).mT for name in ("joints", "pivots")
        )
        linear = placed @ get("straightening")
        shifts = pivots - (linear @ torch.tensordot(shape, get("modelled"), 1)[..., None])[..., 0]
        mixed = (get("weights") @ linear.flatten(2)).view(len(linear), -1, 3, 3)
        rotated = (mixed * torch.tensordot(shape, get("vertices"), 1)[:, :, None]).sum(dim=3)
        return joints, rotated + get("weights") @ shifts
