"""A stand-in for Intel's closed PXC: the nearest blob is the hand, its widest part the palm, its corners the tips."""

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from handspan.baselines.depth.crops import HALF_SIDE, DepthView
from handspan.baselines.depth.postprocessing import SingleFrameMethod, fit_model, lift_to_3d
from handspan.core.arrays import Array, lengths, unit
from handspan.model.posture import Posture
from handspan.synth.filters import dilate, erode

_SIDE = 96
_PIXEL = 2 * HALF_SIDE / _SIDE
# Metres: a hand's extent in depth, and the least and greatest radius of a palm.
_THICKNESS, _PALM = 0.1, (0.015, 0.065)
# The fingertips that people most often show, by how many there are.
_SHOWN = [[], [8], [8, 12], [8, 12, 16], [8, 12, 16, 20], [4, 8, 12, 16, 20]]
_CLOSING = np.ones((2, 2), bool)
# Clockwise in the image, from the right.
_NEIGHBOURS = ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1))


class Method(SingleFrameMethod):
    def find(self, view: DepthView) -> tuple[Posture | None, float]:
        if len(points := view.surface(0.015)) < 20:
            return None, 0
        # Not the very nearest point, which is often noise.
        nearest = points[np.argsort(points[:, 2])[8]]
        return self.pose_at(view, points[lengths(points - nearest) < _THICKNESS].mean(axis=0)), 0.5

    def pose_at(self, view: DepthView, centre: Array) -> Posture | None:
        window, images = view.crops(centre[None], _SIDE)
        mask = np.abs(1 - images[0]) < 0.8 * _THICKNESS / HALF_SIDE
        blobs, count = ndimage.label(erode(dilate(mask, _CLOSING), _CLOSING), np.ones((3, 3)))
        if not count:
            return None
        largest = np.pad(blobs == 1 + np.bincount(blobs.ravel())[1:].argmax(), 1)
        # Its holes are filled: all is blob but the background that the corner belongs to.
        blob = ndimage.label(~largest)[0] != 1
        inside = ndimage.distance_transform_edt(blob)[1:-1, 1:-1]
        palm, radius = np.array(np.unravel_index(inside.argmax(), inside.shape)[::-1], float), float(inside.max())
        if not _PALM[0] < radius * _PIXEL < _PALM[1]:
            return None
        outline = _contour(blob) - 1.0
        flat = _joints(outline, _corners(outline), palm, radius)
        joints = lift_to_3d((flat + 0.5) * 2 / _SIDE - 1, images[0])
        return fit_model(window.to_camera(joints[None])[0], view.handedness_prior)


def _contour(blob: Array) -> Array:
    """(N, 2): the x and y of a padded blob's border pixels, in order, by Moore's neighbour tracing."""
    filled, (y, x), direction = blob.tolist(), divmod(int(blob.argmax()), blob.shape[1]), 0
    steps: dict[tuple[int, int, int], None] = {}
    while True:
        direction = (direction - 2) % 8
        while not filled[y + _NEIGHBOURS[direction][1]][x + _NEIGHBOURS[direction][0]]:
            direction = (direction + 1) % 8
        if (x, y, direction) in steps:
            return np.array(list(steps))[:, :2]
        steps[x, y, direction] = None
        x, y = x + _NEIGHBOURS[direction][0], y + _NEIGHBOURS[direction][1]


def _corners(outline: Array) -> Array:
    """The points of the convex hull at which the outline bends sharply."""
    hull = ConvexHull(outline).vertices
    ahead, behind = (unit(outline[(hull + step) % len(outline)] - outline[hull]) for step in (8, -8))
    return outline[hull[(ahead * behind).sum(axis=1) > 0.25]]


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
