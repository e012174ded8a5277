"""Melax and others (2013): articulated ICP, in which each depth point pulls on the nearest skin."""

import numpy as np
from scipy.spatial import KDTree

from handspan.baselines.depth.render_compare import Observation
from handspan.baselines.depth.tracking import ModelBasedTracker
from handspan.core.arrays import lengths
from handspan.core.camera import values_at
from handspan.core.skeletons import HANDSPAN
from handspan.model.anatomy import PRECISION, USUAL
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture
from handspan.model.solver import Prior, Targets, refine

_ITERATIONS = 10
# Metres: the scale of the robust loss, and the radius within which a pull is shared among the joints.
_ROBUST_SCALE, _SHARING_RADIUS = 0.012, 0.014


class Method(ModelBasedTracker):
    def track(self, posture: Posture, observed: Observation) -> Posture:
        model, cloud = default_model(), KDTree(observed.points)
        prior = Prior(0.9 * posture.angles + 0.1 * USUAL, 2 * PRECISION, posture.size, size_spread=0, shape_spread=0)
        for _ in range(_ITERATIONS):
            mesh, joints = model.mesh(posture), model.joints(posture)
            facing = (mesh.normals() * mesh.vertices).sum(axis=1) < 0
            skin = mesh.vertices[facing]
            matched = skin[KDTree(skin).query(observed.points)[1]]
            # The free-space constraint: skin that the camera sees past is pushed back onto the point cloud.
            in_free_space = skin[
                values_at(observed.depth, observed.camera.project(skin)) > skin[:, 2] + 2 * _ROBUST_SCALE
            ][::3]
            origins = np.concatenate([matched, in_free_space])
            pulls = np.concatenate(
                [observed.points - matched, observed.points[cloud.query(in_free_space)[1]] - in_free_space]
            )
            shares = np.exp(-0.5 * (lengths(origins - joints[:, None]) / _SHARING_RADIUS) ** 2) + 1e-9
            shares *= 1 / (shares.sum(axis=0) + 0.01) / (1 + (lengths(pulls) / _ROBUST_SCALE) ** 2)
            strengths = shares.sum(axis=1, keepdims=True) + 0.3
            targets = Targets(HANDSPAN, (joints + 1.5 * shares @ pulls / strengths)[None], 0.006 / np.sqrt(strengths))
            posture = refine(model, targets, posture[None], prior, 1)[0][0]
        return posture
