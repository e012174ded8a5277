"""The model, fitted to one hand in one frame."""

from dataclasses import dataclass

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.mesh import Mesh
from handspan.core.skeletons import Skeleton
from handspan.model.anatomy import BONES, HAND_ANGLES
from handspan.model.hand_model import HandModel
from handspan.model.kinematics import Skeletal
from handspan.model.posture import Posture


@dataclass(frozen=True, eq=False)
class FittedHand:
    """What `Hand.fit` holds."""

    model: HandModel
    posture: Posture
    joints: Array
    camera: Camera
    assumed: tuple[str, ...]

    @classmethod
    def of(cls, model: HandModel, posture: Posture, camera: Camera, assumed: tuple[str, ...]) -> "FittedHand":
        return cls(model, posture, model.joints(posture), camera, assumed)

    @property
    def size(self) -> float:
        return float(self.posture.size)

    @property
    def angles(self) -> dict[str, float]:
        return dict(zip(HAND_ANGLES, self.posture.angles.tolist(), strict=False))

    @property
    def rotations(self) -> dict[str, Array]:
        return {
            bone: rotation
            for bone, rotation in zip(BONES, Skeletal(self.posture).relative, strict=True)
            if bone != "forearm"
        }

    def joints_in(self, skeleton: Skeleton | str) -> Array:
        return self.model.joints(self.posture, skeleton)

    def mesh(self, *, forearm: bool = False) -> Mesh:
        return self.model.mesh(self.posture, forearm=forearm)
