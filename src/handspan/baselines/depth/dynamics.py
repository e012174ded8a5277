"""Melax and others (2013): each depth point pulls on the nearest surface, and the joints' constraints answer."""

import numpy as np
from scipy.spatial import KDTree

from handspan.baselines.depth.following import Following
from handspan.baselines.depth.matching import Observation
from handspan.core.arrays import lengths
from handspan.core.camera import values_at
from handspan.core.skeletons import HANDSPAN
from handspan.model.anatomy import PRECISION, USUAL
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture
from handspan.model.solver import Prior, Targets, refine

_ROUNDS = 10
# Metres: a pull weakens beyond the first, and is shared among the joints within about the second.
_SLACK, _SHARED = 0.012, 0.014


class Method(Following):
    def follow(self, posture: Posture, seen: Observation) -> Posture:
        model, cloud = default_model(), KDTree(seen.points)
        prior = Prior(0.9 * posture.angles + 0.1 * USUAL, 2 * PRECISION, posture.size, size_spread=0, shape_spread=0)
        for _ in range(_ROUNDS):
            mesh, joints = model.mesh(posture), model.joints(posture)
            facing = (mesh.normals() * mesh.vertices).sum(axis=1) < 0
            skin = mesh.vertices[facing]
            held = skin[KDTree(skin).query(seen.points)[1]]
            # Skin cannot be where the camera sees past it, so there it is pushed back onto the cloud.
            astray = skin[values_at(seen.depth, seen.camera.project(skin)) > skin[:, 2] + 2 * _SLACK][::3]
            places = np.concatenate([held, astray])
            pulls = np.concatenate([seen.points - held, seen.points[cloud.query(astray)[1]] - astray])
            shares = np.exp(-0.5 * (lengths(places - joints[:, None]) / _SHARED) ** 2) + 1e-9
            shares *= 1 / (shares.sum(axis=0) + 0.01) / (1 + (lengths(pulls) / _SLACK) ** 2)
            strengths = shares.sum(axis=1, keepdims=True) + 0.3
            targets = Targets(HANDSPAN, (joints + 1.5 * shares @ pulls / strengths)[None], 0.006 / np.sqrt(strengths))
            posture = refine(model, targets, posture[None], prior, 1)[0][0]
        return posture
