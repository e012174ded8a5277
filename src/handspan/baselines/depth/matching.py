"""Comparing rendered hands with what a frame shows."""

import numpy as np

from handspan.baselines.depth.crops import REACH, Scene
from handspan.core.arrays import Array, lengths
from handspan.core.camera import values_at
from handspan.core.mesh import Mesh
from handspan.core.skeleton import BONES
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture
from handspan.synth.raster import rasterise

_SIDE, _WORST, _MARGIN = 56, 0.03, 0.035


class Observation:
    """The part of a frame around a hand that is about at `joints` (21, 3)."""

    def __init__(self, scene: Scene, joints: Array) -> None:
        centre = joints.mean(axis=0)
        zoom = _SIDE * max(centre[2], 0.05) / (2 * REACH * scene.camera.fy)
        corner = zoom * scene.camera.project(centre) - _SIDE / 2
        self.camera = scene.camera.cropped(zoom, corner.tolist())
        pixels = np.indices((_SIDE, _SIDE))[::-1].reshape(2, -1).T
        depth = values_at(scene.frame, (pixels + corner) / zoom) / 1000
        self.depth = np.where(depth == 0, np.inf, depth).reshape(_SIDE, _SIDE)
        """Infinite where there is no reading, and NaN outside the frame."""
        points = self.camera.unproject(pixels, depth)
        skeleton = np.concatenate([joints[1:], joints[np.array(BONES)].mean(axis=1)])
        self._on_hand = (lengths(points[:, None] - skeleton).min(axis=1) < _MARGIN).reshape(_SIDE, _SIDE)
        self.points = points[self._on_hand.ravel()]

    def mismatch(self, postures: Posture) -> Array:
        """(N,): each one's clamped difference in depth, wherever it or the observed hand is."""
        model, costs = default_model(), []
        for vertices, left in zip(model.skin(postures), postures.left, strict=True):
            drawn = rasterise(Mesh(vertices, model.triangles(bool(left))), self.camera, (_SIDE, _SIDE)).depth
            compared = self._on_hand | np.isfinite(drawn)
            costs.append(np.nansum(np.minimum(np.abs(np.minimum(drawn[compared], 99) - self.depth[compared]), _WORST)))
        return np.array(costs) / (_WORST * max(1, len(self.points)))
