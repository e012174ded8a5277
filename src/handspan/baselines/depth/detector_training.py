"""Training the shared detector. Each stage's negatives are the mistakes of the trees before it."""

from functools import partial

import numpy as np

from handspan.baselines.depth.crops import central_pixels, points_at, sample_pixels
from handspan.baselines.depth.detector import PATCH_SIDE, VERIFIED_SIDE, VOTING_SIDE, candidates, upright_logits
from handspan.baselines.depth.examples import Score, cut, hand_surfaces, is_hand, rotated_hands
from handspan.baselines.depth.files import Stored
from handspan.baselines.depth.forest import Forest, joined
from handspan.baselines.depth.hog import hog_tables
from handspan.baselines.depth.training_set import TrainingSet, parts
from handspan.training.depth.labelled_frames import Locations, hand_directions

_VOTERS = 16
# The verifier's trees in each round. Every round has new positives, and newly mined negatives.
_ROUNDS = (48, 80, 112)


def train_detector(training_set: TrainingSet) -> Stored:
    patches = _train_patches(training_set)
    false = training_set.false_detections(partial(candidates, Forest(patches)))
    return {
        "patches": patches,
        "pixels": _train_pixels(training_set, false),
        "verifier": _train_verifier(training_set.reseeded(), false),
    }


def _train_patches(training_set: TrainingSet) -> Stored:
    """A small forest on random negatives mines the hard ones for the real one."""

    def train(count: int, trees: int, score: Score | None) -> Stored:
        pool = partial(training_set.negatives, training_set.frames.arm_weighted_negatives, count, PATCH_SIDE)
        images, joints = cut([*training_set.hands(hand_surfaces, count), pool(), pool(score)], PATCH_SIDE)
        targets = np.column_stack([is_hand(joints), 2 * np.nan_to_num(joints.mean(axis=1))])
        return training_set.forest(images, central_pixels(images), targets, trees, 5)

    small = Forest(train(training_set.count(50_000), 6, None))
    return train(training_set.count(150_000), 12, lambda images: small.sum(images, central_pixels(images))[:, 0])


def _train_pixels(training_set: TrainingSet, false: Locations) -> Stored:
    """Hands come at every rotation: a forest trained mostly on upright ones would confirm any direction."""
    count = training_set.count(80_000)
    groups = [*training_set.hands(rotated_hands, count), training_set.negatives(false, count // 2, VOTING_SIDE)]
    images, joints = cut(groups, VOTING_SIDE)
    pixels = sample_pixels(images, _VOTERS, training_set.random)
    points, joints = points_at(images, pixels[: count * _VOTERS]).reshape(count, _VOTERS, 3), joints[:count]
    targets = np.zeros((len(images), _VOTERS, 6), np.float32)
    targets[:count, :, 0], targets[:count, :, 1:4] = 1, 2 * (joints.mean(axis=1, keepdims=True) - points)
    targets[:count, :, 4:] = hand_directions(joints)[:, None, :2]
    targets[:count] *= parts(points, joints)[..., None] < 21
    return training_set.forest(images, pixels, targets.reshape(-1, 6), 6, 8)


def _train_verifier(training_set: TrainingSet, false: Locations) -> Stored:
    verifier: Stored = {}
    for trees in _ROUNDS:
        score = partial(upright_logits, Forest(verifier)) if verifier else None
        images, joints = training_set.upright_or_not(false, training_set.count(130_000), VERIFIED_SIDE, score)
        logits, tables = score(images) if score else np.zeros(len(images), np.float32), hog_tables(images)
        del images
        added = training_set.boosted(tables, is_hand(joints), logits, trees)
        verifier = joined([verifier, added]) if verifier else added
    return verifier
