"""Keskin and others (2012): pixels vote on the shape class, its experts label parts, and mean shift finds each."""

import numpy as np

from handspan.baselines.depth.crops import REACH, UNDER_SKIN, part_modes, points_at, some_pixels
from handspan.baselines.depth.detector import Detected
from handspan.baselines.depth.forest import Forest
from handspan.baselines.depth.training_set import Stored, TrainingSet, centred, clusters, nearest, parts
from handspan.core.arrays import Array

_CLASSES, _EXPERTS_ASKED = 10, 3
_LEAST_WEIGHT = 0.06


class Method(Detected):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self._shapes, self._experts = Forest(stored["shapes"]), [Forest(stored[f"expert{n}"]) for n in range(_CLASSES)]

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        pictures, joints = training_set.upright(training_set.count(80_000), cls.SIDE, training_set.random)
        shapes = centred(joints)
        pixels = some_pixels(pictures, 30, training_set.random)
        classes = nearest(shapes, clusters(shapes, _CLASSES, training_set.random))[pixels[:, 0]]
        labels = np.eye(22, dtype=bool)[parts(points_at(pictures, pixels), joints[pixels[:, 0]])]
        stored = {
            "shapes": training_set.forest(pictures, pixels[::3], np.eye(_CLASSES, dtype=bool)[classes[::3]], 4, 12)
        }
        for number in range(_CLASSES):
            own = (classes == number) | (np.arange(len(classes)) < 2)
            stored[f"expert{number}"] = training_set.forest(pictures, pixels[own], labels[own], 4, 8)
        return stored

    def joints(self, picture: Array) -> Array:
        pixels = np.argwhere((picture[None] > 0.2) & (picture[None] < 2))
        if not len(pixels):
            return np.full((21, 3), np.nan)
        points = points_at(picture[None], pixels) + np.array([0, 0, UNDER_SKIN / REACH])
        beliefs = np.exp(-4 * (points**2).sum(axis=1)) @ self._shapes(picture[None], pixels).mean(axis=1)
        asked = np.argsort(-beliefs)[:_EXPERTS_ASKED]
        labels = np.average(
            [self._experts[n](picture[None], pixels).mean(axis=1) for n in asked], 0, beliefs[asked] ** 2
        )
        return part_modes(points, labels.T[:21], _LEAST_WEIGHT)
