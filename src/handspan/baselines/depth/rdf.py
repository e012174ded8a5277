"""Keskin and others (2012): a forest classifies the shape, expert forests label parts, and mean shift finds joints."""

import numpy as np

from handspan.baselines.depth.crops import HALF_SIDE, SKIN_TO_JOINT, part_modes, points_at, sample_pixels
from handspan.baselines.depth.files import Stored
from handspan.baselines.depth.forest import Forest
from handspan.baselines.depth.training_set import TrainingSet, centred, clusters, nearest, parts
from handspan.baselines.depth.two_stage import TwoStageMethod
from handspan.core.arrays import Array

_CLASSES, _EXPERTS_USED = 10, 3
_MIN_DENSITY, _PRIOR_WEIGHT = 0.06, 0.125


class Method(TwoStageMethod):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self._shapes, self._experts = Forest(stored["shapes"]), [Forest(stored[f"expert{n}"]) for n in range(_CLASSES)]
        # Where each joint tends to be in an upright crop. A file of version 1 does not say.
        self._means, self._deviations = stored.get("places", np.repeat([0, np.inf], 63)).reshape(2, 21, 1, 3)

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        images, joints = training_set.upright(training_set.count(80_000), cls.SIDE, training_set.random)
        shapes = centred(joints)
        pixels = sample_pixels(images, 30, training_set.random)
        classes = nearest(shapes, clusters(shapes, _CLASSES, training_set.random))[pixels[:, 0]]
        labels = np.eye(22, dtype=bool)[parts(points_at(images, pixels).reshape(len(images), -1, 3), joints).ravel()]
        stored: Stored = {
            "shapes": training_set.forest(images, pixels[::3], np.eye(_CLASSES, dtype=bool)[classes[::3]], 4, 12)
        }
        stored["places"] = np.array([joints.mean(axis=0), joints.std(axis=0) + 1e-3])
        for number in range(_CLASSES):
            members = (classes == number) | (np.arange(len(classes)) < 2)
            stored[f"expert{number}"] = training_set.forest(images, pixels[members], labels[members], 4, 8)
        return stored

    def joints(self, image: Array) -> Array:
        pixels = np.argwhere((image[None] > 0.2) & (image[None] < 2))
        if not len(pixels):
            return np.full((21, 3), np.nan)
        points = points_at(image[None], pixels) + np.array([0, 0, SKIN_TO_JOINT / HALF_SIDE])
        probabilities = np.exp(-4 * (points**2).sum(axis=1)) @ self._shapes.mean(image[None], pixels)
        likeliest = np.argsort(-probabilities)[:_EXPERTS_USED]
        labels = np.average(
            [self._experts[n].mean(image[None], pixels) for n in likeliest], 0, probabilities[likeliest] ** 2
        )
        # A tree does not know where in the crop its pixel is, and would find a finger in any clutter.
        priors = np.exp(-_PRIOR_WEIGHT * (((points - self._means) / self._deviations) ** 2).sum(axis=2))
        return part_modes(points, labels.T[:21] * priors, _MIN_DENSITY)
