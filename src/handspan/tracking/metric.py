"""From a hand's landmarks to the model, fitted in metres."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

import numpy as np

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.rotations import Array, between, lengths, nearest_rotation
from handspan.core.skeletons import FREIHAND, HANDSPAN, Skeleton, skeleton_named
from handspan.model.anatomy import DEFAULT_SIZE, HIGHEST, LOWEST, check_size
from handspan.model.fitted import FittedHand
from handspan.model.hand_model import HandModel, default_model
from handspan.model.posture import Posture
from handspan.model.solver import Evidence, Prior, refine
from handspan.tracking.lifter import Lift, lift

# In hand sizes: across the line of sight, and along it.
_ERRORS = np.array([0.008, 0.008, 0.016])
_PRECISION = np.diag((12 / (HIGHEST - LOWEST)) ** 2)
_FIRST_STEPS, _LATER_STEPS = 5, 2
_FORWARD = np.array([0.0, 0.0, 1.0])


class MetricOptions(TypedDict, total=False):
    """What is known of the camera and the hand. See `Calibration`."""

    camera: Camera | Sequence[float] | None
    hand_size: float | None
    reference_bone: float | None
    reference_skeleton: Skeleton | str
    model: HandModel | str | os.PathLike[str] | None


class Calibration:
    """What turns a picture's hand into metres. Whatever is not given is assumed, and each result says so.

    `camera` is a `Camera` or fx, fy, cx, cy. `hand_size` runs from the wrist to the middle fingertip, and
    `reference_bone` from joint 9 to joint 10 of `reference_skeleton`. `model` may be the path of `MANO_RIGHT.pkl`.
    """

    def __init__(
        self,
        mirrored: bool = False,
        *,
        camera: Camera | Sequence[float] | None = None,
        hand_size: float | None = None,
        reference_bone: float | None = None,
        reference_skeleton: Skeleton | str = FREIHAND,
        model: HandModel | str | os.PathLike[str] | None = None,
    ) -> None:
        if hand_size is not None and reference_bone is not None:
            raise HandspanError("hand size: give it or the reference bone, not both")
        if reference_bone is not None and not 0.005 <= reference_bone <= 0.12:
            raise HandspanError(f"reference bone: must be in metres, from 0.005 to 0.12, not {reference_bone}")
        if isinstance(model, str | os.PathLike):
            from handspan.model.mano import read_mano

            model = read_mano(Path(model))
        self.model, self.mirrored = model or default_model(), mirrored
        self._camera = None if camera is None else Camera.checked(camera)
        self._size = DEFAULT_SIZE if hand_size is None else check_size(hand_size)
        self._bone, self._skeleton = reference_bone, skeleton_named(reference_skeleton)
        unknown = {"intrinsics": camera is None, "hand_size": hand_size is None and reference_bone is None}
        self.assumed = tuple(name for name, missing in unknown.items() if missing)

    def camera(self, size: tuple[int, int]) -> Camera:
        """The real camera's frame to the picture's pixels, so a mirror image has a negative `fx`."""
        camera = self._camera or Camera.usual(size)
        return replace(camera, fx=-camera.fx) if self.mirrored else camera

    def size(self, posture: Posture) -> float:
        """Of the hand whose shape is that of `posture`, which has size 1."""
        if self._bone is None:
            return self._size
        joints = self.model.joints(posture, self._skeleton)
        return self._bone / float(lengths(joints[10] - joints[9]))


def lift_landmarks(points: Array, camera: Camera, left: bool, rightness: Array, lite: Array) -> Lift:
    """One hand from N readings (N, 21, 3) in pixels, each weighted by how sure the lifter is of it."""
    rays = (points - (camera.cx, camera.cy, 0)) / (camera.fx, camera.fy, camera.fy)
    each = lift(rays, np.full(len(rays), left), np.sign(camera.fx) * rightness, lite)
    if len(rays) == 1:
        return each
    weights = each.error**-2 / (each.error**-2).sum()
    joints, rotation, angles, error = (np.tensordot(weights, part, 1)[None] for part in vars(each).values())
    return Lift(joints, nearest_rotation(rotation), angles, error)


def fit_lift(
    lifted: Lift, left: bool, calibration: Calibration, camera: Camera, earlier: Posture | None = None
) -> FittedHand:
    """The model nearest to a lifted hand. It keeps the shape of the `earlier` frame's posture, if there is one."""
    model = calibration.model
    # The errors are along and across the line of sight, so the fit is made looking down it.
    sight = between(_FORWARD, lifted.joints[0].mean(axis=0))
    joints = lifted.joints @ sight
    shape = np.zeros(model.shapes) if earlier is None else earlier.shape
    start = Posture(sight.T @ lifted.rotation, joints[:, 0], lifted.angles, shape[None], np.ones(1), np.array([left]))
    prior = Prior(lifted.angles, _PRECISION, 1, size_spread=0, shape_spread=float(earlier is None))
    steps = _FIRST_STEPS if earlier is None else _LATER_STEPS
    found = refine(model, Evidence(HANDSPAN, joints, _ERRORS), start, prior, steps)[0][0]
    size = calibration.size(found) if earlier is None else float(earlier.size)
    posture = Posture(
        sight @ found.rotation, size * sight @ found.position, found.angles, found.shape, np.array(size), found.left
    )
    return FittedHand(model, posture, model.joints(posture), camera, calibration.assumed)
