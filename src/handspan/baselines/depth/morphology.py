"""A stand-in for Intel's closed PXC: the nearest blob is the hand, its widest part the palm, its corners the tips."""

import cv2
import numpy as np

from handspan.baselines.depth.crops import HALF_SIDE, DepthView
from handspan.baselines.depth.postprocessing import SingleFrameMethod, fit_model, lift_to_3d
from handspan.core.arrays import Array, lengths, unit
from handspan.model.posture import Posture

_SIDE = 96
_PIXEL = 2 * HALF_SIDE / _SIDE
# Metres: a hand's extent in depth, and the least and greatest radius of a palm.
_THICKNESS, _PALM = 0.1, (0.015, 0.065)
# The fingertips that people most often show, by how many there are.
_SHOWN = [[], [8], [8, 12], [8, 12, 16], [8, 12, 16, 20], [4, 8, 12, 16, 20]]


class Method(SingleFrameMethod):
    def find(self, view: DepthView) -> tuple[Posture | None, float]:
        if len(points := view.surface(0.015)) < 20:
            return None, 0
        # Not the very nearest point, which is often noise.
        nearest = points[np.argsort(points[:, 2])[8]]
        window, images = view.crops(points[lengths(points - nearest) < _THICKNESS].mean(axis=0)[None], _SIDE)
        mask = cv2.morphologyEx(
            (np.abs(1 - images[0]) < 0.8 * _THICKNESS / HALF_SIDE).view(np.uint8),
            cv2.MORPH_CLOSE,
            np.ones((2, 2), np.uint8),
        )
        outline = max(
            cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=cv2.contourArea, default=None
        )
        if outline is None:
            return None, 0
        blob = np.pad(cv2.drawContours(np.zeros_like(mask), [outline], 0, (1,), cv2.FILLED), 1)
        inside = cv2.distanceTransform(blob, cv2.DIST_L2, 5)[1:-1, 1:-1]
        palm, radius = np.array(np.unravel_index(inside.argmax(), inside.shape)[::-1], float), float(inside.max())
        if not _PALM[0] < radius * _PIXEL < _PALM[1]:
            return None, 0
        flat = _joints(outline[:, 0].astype(float), _corners(outline), palm, radius)
        joints = lift_to_3d((flat + 0.5) * 2 / _SIDE - 1, images[0])
        return fit_model(window.to_camera(joints[None])[0], view.handedness_prior), 0.5


def _corners(outline: Array) -> Array:
    """The points of the convex hull at which the outline turns sharply."""
    points, hull = outline[:, 0].astype(float), cv2.convexHull(outline, returnPoints=False).ravel().astype(int)
    ahead, behind = (unit(points[(hull + step) % len(points)] - points[hull]) for step in (8, -8))
    return points[hull[(ahead * behind).sum(axis=1) > 0.25]]


def _joints(outline: Array, corners: Array, palm: Array, radius: float) -> Array:
    """(21, 2) in pixels, NaN for the joints that a silhouette does not give. The palm is taken to face the camera."""
    tips: list[Array] = []
    for corner in sorted(corners, key=lambda corner: -lengths(corner - palm)):
        apart = all(lengths(corner - tip) * _PIXEL > 0.015 for tip in tips)
        if apart and lengths(corner - palm) > 1.7 * radius and 1 < corner.min() <= corner.max() < _SIDE - 2:
            tips.append(corner)
    # Without fingers, the hand points away from where its outline is furthest, which is the arm.
    up = unit(np.mean(tips[:5], axis=0) - palm if tips else palm - outline[lengths(outline - palm).argmax()]) / _PIXEL
    thumbwards = np.array([-up[1], up[0]])
    joints = np.full((21, 2), np.nan)
    in_palm = np.array([[-0.05, 0], [0.035, 0.024], [0.038, 0.004], [0.028, -0.03]])
    joints[[0, 5, 9, 17]] = palm + in_palm @ (up, thumbwards)
    joints[[8, 12, 16, 20]] = palm + np.outer([0.02, 0.005, -0.01, -0.022], thumbwards)
    for joint, tip in zip(
        _SHOWN[len(tips[:5])], sorted(tips[:5], key=lambda tip: -unit(tip - palm) @ thumbwards), strict=True
    ):
        joints[joint] = tip
    return joints
