"""The `mean-shape` and `fit` baselines, which need no training. Each gives a posture for a detected hand."""

from dataclasses import replace
from functools import cache

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.frame import Image
from handspan.core.hand import Hand
from handspan.core.skeleton import BONES
from handspan.model.anatomy import DEFAULT_HAND_SIZE
from handspan.model.fitting import fit
from handspan.model.hand_model import HandModel
from handspan.model.posture import Posture
from handspan.synth.colour import PALM_TO_CAMERA
from handspan.synth.poses import natural_angles

# The mean shape's distance in hand sizes, and the landmarks' weight in `fit`.
_DISTANCE, _JOINT_WEIGHT = 3.5, 0.3


def mean_shape(model: HandModel, image: Image, camera: Camera, hand: Hand) -> Posture:
    """The mean of natural poses, whatever the image shows. Only its aligned scores mean anything."""
    posture = model.posture(_mean_angles().copy(), left=hand.side == "left")
    return replace(posture, rotation=PALM_TO_CAMERA, position=DEFAULT_HAND_SIZE * np.array([0, 0.4, _DISTANCE]))


@cache
def _mean_angles() -> Array:
    return natural_angles(np.random.default_rng(0), 2000).mean(axis=0)


def fitted(model: HandModel, image: Image, camera: Camera, hand: Hand) -> Posture:
    """Inverse kinematics on the predicted keypoints, placed where their bones are as long as the model's."""
    left, relative = hand.side == "left", camera.unproject(hand.pixels, 1 + hand.relative_depth / camera.fy)
    rest = model.joints(model.posture(left=left))
    parents = [parent for parent, _ in BONES]
    scale = lengths(rest[1:] - rest[parents]).sum() / max(lengths(relative[1:] - relative[parents]).sum(), 1e-3)
    return fit(
        scale * relative, weights=_JOINT_WEIGHT, side=hand.side or "right", hand_size=DEFAULT_HAND_SIZE, model=model
    )
