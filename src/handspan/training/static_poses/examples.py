"""Labelled landmarks for the static pose classifier: projected, rendered, and from photos.

Each function gives landmarks (N, 21, 3) and labels (N, 2), which are those of `random_shapes`.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.errors import HandspanError
from handspan.core.rotations import at_random
from handspan.core.static_pose import SHAPES
from handspan.gestures.observation import Observation
from handspan.media.images import read_image
from handspan.model.hand_model import default_model
from handspan.tracking.tracker import Tracker
from handspan.training.lifter.predictions import predict_hands
from handspan.training.static_poses.shapes import random_shapes

# The signs of American Sign Language that have each shape. Signs that lie between two shapes are left out.
_SIGNS = {
    "fist": "ASMNT",
    "open_palm": "5",
    "one": "1D",
    "victory": "2VU",
    "three": "36W",
    "four": "4B",
    "ok": "9F",
    "call": "Y",
    "none": "078CILOX",
}
_SHAPE_OF_SIGN = {sign: shape for shape, signs in _SIGNS.items() for sign in signs}
_CURLED_SIGNS = "ASMNTYI"
# In hand lengths. Landmarks further off than this show some other shape.
_WORST_ERROR = 0.085
_FLAT = 0.92


def projected(random: np.random.Generator, count: int) -> tuple[Array, Array]:
    """The hand model's exact joints, from any side."""
    model, (angles, labels) = default_model(), random_shapes(random, count)
    postures = replace(
        model.posture(angles), rotation=at_random(random, count), shape=random.normal(0, 1.1, (count, model.shapes))
    )
    joints = model.joints(postures)
    distance = np.exp(random.uniform(np.log(0.3), np.log(2), (count, 1, 1)))
    joints += distance * (0, 0, 1) - joints.mean(axis=1, keepdims=True)
    return np.concatenate([joints[..., :2] / joints[..., 2:], joints[..., 2:] / distance], axis=-1), labels


def rendered(random: np.random.Generator, count: int) -> tuple[Array, Array]:
    """What each landmark network makes of `count` rendered hands, where it sees them."""
    angles, labels = random_shapes(random, count)
    read = predict_hands(angles, random)
    joints, points = read["joints"][:, None], read["points"]
    errors = lengths(points[..., :2] - joints[..., :2] / joints[..., 2:]).mean(axis=2) * joints[..., 9, 2]
    hands, networks = np.nonzero((errors < _WORST_ERROR) & (read["scores"][..., 0] > 0.5))
    return points[hands, networks], labels[hands]


def without_lost_bends(points: Array, labels: Array) -> tuple[Array, Array]:
    """Leaves out bent hands that the networks saw as flat, which would teach that a flat hand may be anything."""
    flat = np.array([Observation(each, 0, (1, 1)).straightness.min() > _FLAT for each in points], bool)
    kept = ~flat | np.isin(labels[:, 0], [SHAPES.index("open_palm"), SHAPES.index("four")])
    return points[kept], labels[kept]


def photographed(folder: Path) -> tuple[Array, Array]:
    """From the photos in `digits` and `asl-letters`, whose names start with the sign."""
    paths = [path for part in ("digits", "asl-letters") for path in sorted((folder / part).glob("?-*.jpg"))]
    points, labels = [], []
    with Tracker(hands=1, min_score=0.7, lazy=True) as tracker:
        for path in paths:
            if shape := _SHAPE_OF_SIGN.get(sign := path.name[0]):
                image = read_image(path)
                # The hands fill these photos, and the palm detector expects smaller ones.
                margin = round(0.4 * max(image.shape))
                tracker.reset()
                for hand in tracker.update(np.pad(image, ((margin, margin), (margin, margin), (0, 0)), "edge"), 0):
                    points.append(hand.points)
                    labels.append((SHAPES.index(shape), sign in _CURLED_SIGNS))
    if not points:
        raise HandspanError(f"{folder}: holds no photos of hands such as digits/5-0001.jpg or asl-letters/V-0001.jpg")
    return np.array(points), np.array(labels)
