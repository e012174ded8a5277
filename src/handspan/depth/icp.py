"""Checking a hand against the measured point cloud, and refining it there by articulated ICP."""

from dataclasses import replace

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera, values_at
from handspan.core.skeletons import HANDSPAN
from handspan.depth.capsules import DIGIT_POINTS, Correspondences, nearest_skin
from handspan.depth.detection import DepthDetection
from handspan.depth.windows import NEAREST
from handspan.model.anatomy import HIGHEST, LOWEST
from handspan.model.estimate import Estimate
from handspan.model.hand_model import default_model
from handspan.model.solver import Prior, Targets, refine

# Lengths are in hand sizes. The spacing of the cloud's points, and how far around the joints they are taken.
_SPACING, _MARGIN = 0.05, 0.25
# The errors of the network's joints, of the measured surface for each point, and of its outline.
_JOINT_ERROR, _SURFACE_ERROR, _OUTLINE_ERROR = 0.04, 0.02, 0.03
# Points much further than this from the skin belong to something else.
_TOLERANCE = 0.04
_ANGLE_PRECISION, _SIZE_SPREAD = np.diag((7 / (HIGHEST - LOWEST)) ** 2), 0.03
# A factor on the tolerance, for each iteration.
_LENIENCIES = (1.8, 1.2)
_MIN_POINTS = 10


class SurfaceFit:
    """A hand against the readings around it, but for its arm's, in a frame of millimetres."""

    def __init__(self, hand: DepthDetection, frame: Array, camera: Camera) -> None:
        self.hand, self._frame, self._camera = hand, frame, camera
        joints, margin, scale = hand.joints, _MARGIN * hand.size, camera.fy * hand.size / max(hand.centre[2], NEAREST)
        pixels, step = camera.project(joints), max(1.0, _SPACING * scale)
        # A distant hand has fewer pixels, each of which stands for more of it.
        self._weight = step / (_SPACING * scale)
        low, high = pixels.min(axis=0) - _MARGIN * scale, pixels.max(axis=0) + _MARGIN * scale
        x, y = (
            np.arange(max(first, 0), min(last, side - 1), step).astype(int)
            for first, last, side in zip(low, high, frame.shape[::-1], strict=True)
        )
        depths, up = frame[y[:, None], x] / 1000, joints[9] - joints[0]
        rows, columns = np.nonzero(
            (depths > max(0, joints[:, 2].min() - margin)) & (depths < joints[:, 2].max() + margin)
        )
        points = camera.unproject(np.column_stack([x[columns], y[rows]]), depths[rows, columns])
        points = points[(points - joints[0]) @ up > 0.15 * up @ up]
        skin = nearest_skin(points, joints, hand.size)
        near = skin.distances < margin
        self._points, self._skin = points[near], skin[near]
        self.misfit = 1 - float(_inliers(self._skin.distances / hand.size).sum()) / max(near.sum(), _MIN_POINTS)
        """From 0 to 1: the share of the points that the hand's skin does not explain."""

    def refined(self) -> DepthDetection:
        """The hand model's best fit to the points that stays near the hand, which decides its hidden joints."""
        if len(self._points) < _MIN_POINTS:
            return self.hand
        model, start, joints, size = default_model(), self.hand.estimate, self.hand.joints, self.hand.size
        posture = model.posture(start.angles[None], size=size, left=self.hand.left)
        posture = replace(posture, rotation=start.rotation[None], position=joints[:1])
        prior = Prior(start.angles, _ANGLE_PRECISION, size, _SIZE_SPREAD)
        targets = Targets(HANDSPAN, joints[None], _JOINT_ERROR * size)
        for step, leniency in enumerate(_LENIENCIES):
            skin = nearest_skin(self._points, joints, size) if step else self._skin
            equations = self._equations(joints, skin, leniency)[None]
            posture = refine(model, replace(targets, equations=equations), posture, prior, 1)[0]
            # The shape is slow to fit, and one step settles it.
            joints, prior = model.joints(posture)[0], replace(prior, shape_spread=0)
        fitted = Estimate(joints / posture.size[0], posture.rotation[0], posture.angles[0])
        return replace(self.hand, estimate=fitted, size=float(posture.size[0]), posture=posture[0])

    def _equations(self, joints: Array, skin: Correspondences, leniency: float) -> Array:
        """Each point pulls on the nearest skin; and a finger that the camera sees past, on the nearest point."""
        size, digits = self.hand.size, DIGIT_POINTS @ joints
        readings = values_at(self._frame, self._camera.project(digits)) / 1000
        seen_past = (readings == 0) | (readings > digits[:, 2] + _TOLERANCE * size)
        stray = digits[seen_past]
        pulls = self._points[((self._points**2).sum(axis=1) - 2 * stray @ self._points.T).argmin(axis=1)] - stray
        on_skin = self._weight / _SURFACE_ERROR * _inliers(skin.distances / (leniency * size))
        on_outline = np.sqrt(_inliers(lengths(pulls) / (2 * size))) / _OUTLINE_ERROR
        strengths = np.concatenate([on_skin, on_outline]) / size
        weights, gaps = np.concatenate([skin.weights, DIGIT_POINTS[seen_past]]), np.concatenate([skin.gaps, pulls])
        distances = lengths(gaps) + 1e-9
        factors = ((gaps * (strengths / distances)[:, None])[..., None] * weights[:, None]).reshape(len(gaps), -1)
        return np.column_stack([factors, -factors @ joints.T.ravel() - strengths * distances])


def _inliers(distances: Array) -> Array:
    """Cauchy weights, from 1 on the skin to 0 far from it."""
    return 1 / (1 + (distances / _TOLERANCE) ** 2)
