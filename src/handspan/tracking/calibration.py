"""From a hand's landmarks to the model, fitted in metres."""

from collections.abc import Sequence

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.rotations import nearest_rotation
from handspan.core.skeletons import FREIHAND, Skeleton, skeleton_named
from handspan.model.anatomy import DEFAULT_HAND_SIZE, check_size
from handspan.model.choice import ModelChoice, chosen_model
from handspan.model.estimate import Estimate, inverse_kinematics
from handspan.model.fitted import FittedHand
from handspan.model.hand_model import HandModel
from handspan.tracking.landmarks import Detection
from handspan.tracking.lifter import lift

# In hand sizes: across the line of sight, and along it.
_ERRORS = np.array([0.012, 0.012, 0.032])


class Calibration:
    """What turns an image's hand into metres; see `Tracker`. What is not given is assumed, and each result says so."""

    def __init__(
        self,
        mirrored: bool = False,
        camera: Camera | Sequence[float] | None = None,
        hand_size: float | None = None,
        reference_bone: float | None = None,
        reference_skeleton: Skeleton | str = FREIHAND,
        model: ModelChoice = None,
    ) -> None:
        if hand_size is not None and reference_bone is not None:
            raise HandspanError("hand size: give it or the reference bone, not both")
        if reference_bone is not None and not 0.005 <= reference_bone <= 0.12:
            raise HandspanError(f"reference bone: must be in metres, from 0.005 to 0.12, not {reference_bone}")
        self._model, self.mirrored = None if model is None else chosen_model(model), mirrored
        self._camera = None if camera is None else Camera.checked(camera)
        self._size = DEFAULT_HAND_SIZE if hand_size is None else check_size(hand_size)
        self._bone, self._skeleton = reference_bone, skeleton_named(reference_skeleton)
        unknown = {"intrinsics": camera is None, "hand_size": hand_size is None and reference_bone is None}
        self.assumed = tuple(name for name, missing in unknown.items() if missing)

    @property
    def model(self) -> HandModel:
        return chosen_model(self._model)

    def camera(self, size: tuple[int, int]) -> Camera:
        """The real camera's frame to the image's pixels, so a mirror image has a negative `fx`."""
        if self._camera:
            self._camera.check_image_size(size)
        camera = self._camera or Camera.usual(size)
        return camera.mirrored() if self.mirrored else camera

    def fitted(self, estimate: Estimate, left: bool, camera: Camera) -> FittedHand:
        """The model nearest to `estimate`, in metres, with a shape of its own."""
        posture, size = (
            inverse_kinematics(self.model, estimate[None], np.array([left]), _ERRORS, None, steps=4)[0],
            self._size,
        )
        if self._bone is not None:
            joints = self.model.joints(posture, self._skeleton)
            size = self._bone / float(lengths(joints[10] - joints[9]))
        return FittedHand.of(self.model, posture.scaled(size), camera, self.assumed)

    def refitted(
        self, estimates: Estimate, left: Array, camera: Camera, shapes: Array, sizes: Array
    ) -> list[FittedHand]:
        """The same for N hands at once, whose shapes and sizes are known."""
        postures = inverse_kinematics(self.model, estimates, left, _ERRORS, shapes).scaled(sizes)
        return [
            FittedHand(self.model, postures[index], joints, camera, self.assumed)
            for index, joints in enumerate(self.model.joints(postures))
        ]


def as_rays(points: Array, camera: Camera) -> Array:
    """Landmarks (..., 3) in pixels, as the lifter takes them."""
    return (points - (camera.cx, camera.cy, 0)) / (camera.fx, camera.fy, camera.fy)


def lift_landmarks(looks: Sequence[Detection], camera: Camera, left: bool) -> Estimate:
    """One hand from several readings, each weighted by how sure the lifter is of it."""
    rays, sides = as_rays(np.array([look.points for look in looks]), camera), np.full(len(looks), left)
    handedness, lite = np.array([(look.handedness, look.lite) for look in looks]).T
    each, errors = lift(rays, sides, np.sign(camera.fx) * handedness, lite, [look.world_depth for look in looks])
    joints, rotation, angles = (np.average(part, 0, errors**-2) for part in vars(each).values())
    return Estimate(joints, nearest_rotation(rotation), angles)
