"""Render and compare: the depth residual between a posed hand model and a frame."""

import numpy as np

from handspan.baselines.depth.crops import HALF_SIDE, DepthView
from handspan.core.arrays import Array, lengths
from handspan.core.camera import values_at
from handspan.core.mesh import Mesh
from handspan.core.skeleton import BONES
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture
from handspan.synth.raster import rasterise

_SIDE, _TRUNCATION, _MARGIN = 56, 0.03, 0.035


class Observation:
    """The part of a frame around a hand that is about at `joints` (21, 3)."""

    def __init__(self, view: DepthView, joints: Array) -> None:
        centre = joints.mean(axis=0)
        zoom = _SIDE * max(centre[2], 0.05) / (2 * HALF_SIDE * view.camera.fy)
        corner = zoom * view.camera.project(centre) - _SIDE / 2
        self.camera = view.camera.cropped(zoom, corner.tolist())
        pixels = np.indices((_SIDE, _SIDE))[::-1].reshape(2, -1).T
        depth = values_at(view.depth_mm, (pixels + corner) / zoom) / 1000
        self.depth = np.where(depth == 0, np.inf, depth).reshape(_SIDE, _SIDE)
        """Infinite where there is no reading, and NaN outside the frame."""
        points = self.camera.unproject(pixels, depth)
        skeleton = np.concatenate([joints[1:], joints[np.array(BONES)].mean(axis=1)])
        self._on_hand = (lengths(points[:, None] - skeleton).min(axis=1) < _MARGIN).reshape(_SIDE, _SIDE)
        self.points = points[self._on_hand.ravel()]

    def residual(self, postures: Posture) -> Array:
        """(N,): each posture's truncated depth difference, over the union of its silhouette and the observed hand's."""
        model, costs = default_model(), []
        for vertices, left in zip(model.skin(postures), postures.left, strict=True):
            rendered = rasterise(Mesh(vertices, model.triangles(bool(left))), self.camera, (_SIDE, _SIDE)).depth
            compared = self._on_hand | np.isfinite(rendered)
            costs.append(
                np.nansum(np.minimum(np.abs(np.minimum(rendered[compared], 99) - self.depth[compared]), _TRUNCATION))
            )
        return np.array(costs) / (_TRUNCATION * max(1, len(self.points)))
