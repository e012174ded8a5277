"""Sampling hand poses: natural ones from a bank, signs, or the paper's uniform ones."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.npz import read_arrays
from handspan.core.settings import Poses
from handspan.core.skeleton import FINGERS
from handspan.core.skeletons import HANDSPAN
from handspan.model.anatomy import ANGLES, FLEXIONS, HAND_ANGLES, HIGHEST, LOWEST
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture
from handspan.synth.collisions import collides

BANK = Path(__file__).parents[1] / "weights" / "poses.npz"
# Table 2 of Supančič and others (2015), in radians, with flexion positive. Angles not named are zero.
_PAPER = {
    **{
        f"{finger}_{joint}_flexion": (-np.pi / 7, np.pi / 2)
        for finger in FINGERS[1:]
        for joint in ("mcp", "pip", "dip")
    },
    **{f"{finger}_mcp_abduction": (-np.pi / 8, np.pi / 8) for finger in FINGERS[1:]},
    "thumb_cmc_flexion": (-0.5, 1),
    "thumb_cmc_abduction": (-0.7, 1.2),
    "thumb_mcp_flexion": (0.6, 1),
    "thumb_mcp_abduction": (-0.2, 0.5),
    "wrist_flexion": (-1, 1),
    "wrist_abduction": (-0.8, 0.5),
}
PAPER_RANGES = np.array([_PAPER.get(name, (0, 0)) for name in ANGLES]).T
_THUMB_ELONGATION = 0.2
# A finger's first two joints together.
_CURLED = np.radians(135)
# Which fingers are straight, from the index finger, and how often.
_SIGNS = {"....": 0.34, "|...": 0.3, "||..": 0.08, "...|": 0.06, "|..|": 0.04, "|||.": 0.03, "||||": 0.15}


@cache
def _bank() -> Array:
    return np.radians(read_arrays(BANK)["degrees"].astype(float))


@cache
def _closed_hands() -> Array:
    """The bank's fists, and its hands that point with one finger."""
    curls = _bank()[:, FLEXIONS[1:, :2]].sum(axis=2)
    return _bank()[(curls > _CURLED).all(axis=1)]


def natural_angles(random: np.random.Generator, count: int, closed: float = 0) -> Array:
    """(count, A): poses from the bank, some interpolated towards a second one, with noise.

    A further share, `closed`, are fists or point with one finger.
    """
    first, second = random.choice(_bank(), (2, count))
    if closed:
        chosen = random.random(count) < closed
        first[chosen], second[chosen] = random.choice(_closed_hands(), (2, chosen.sum()))
    blend = random.uniform(-1.5, 0.5, (count, 1)).clip(0)
    angles = first + blend * (second - first) + random.normal(0, 0.02, first.shape) * (HIGHEST - LOWEST)
    angles[:, len(HAND_ANGLES) :] = random.normal((-0.15, -0.05), (0.4, 0.2), (count, 2))
    return np.clip(angles, LOWEST, HIGHEST)


def _sign_angles(random: np.random.Generator, count: int) -> Array:
    """(count, A): fists, with some of the fingers and the thumb held out."""
    angles = natural_angles(random, count, closed=1)
    raised = random.choice(list(_SIGNS), count, p=list(_SIGNS.values()))
    # A straight finger may still bend at its knuckle.
    knuckles = np.where(random.random(count) < 0.6, 0, random.uniform(0, 1, count))
    # Some of the closed hands point, so the index finger is first curled like the middle one.
    angles[:, FLEXIONS[0]] = angles[:, FLEXIONS[1]] + random.normal((-0.1, 0, 0), 0.1, (count, 3))
    for finger, columns in enumerate(FLEXIONS):
        rows = np.flatnonzero([sign[finger] == "|" for sign in raised])
        angles[rows[:, None], columns] = random.normal(np.outer(knuckles[rows], (1, 0.15, 0.05)) + 0.05, 0.12)
    out = np.flatnonzero(random.random(count) < 0.55)
    angles[out, :6] = np.radians(random.normal((-16, 0, -3, -2, 0, -6), (11, 14, 8, 10, 6, 13), (len(out), 6)))
    return np.clip(angles, LOWEST, HIGHEST)


def random_postures(random: np.random.Generator, count: int, poses: Poses, closed: float = 0) -> Posture:
    """Right hands of size 1 at the origin, with no self-collision."""
    model, kept = default_model(), np.zeros((0, len(ANGLES) + default_model().shapes))
    while len(kept) < count:
        if poses != "paper":
            more = count + count // 2 + 1
            angles = natural_angles(random, more, closed) if poses == "natural" else _sign_angles(random, more)
            shape = random.normal(size=(len(angles), model.shapes))
        else:
            angles = random.uniform(PAPER_RANGES[0], PAPER_RANGES[1], (4 * count, len(ANGLES)))
            shape = random.uniform(-_THUMB_ELONGATION, _THUMB_ELONGATION, (4 * count, 1)) * longer_thumb()
        clear = ~collides(model.joints(replace(model.posture(angles, size=1), shape=shape)))
        kept = np.concatenate([kept, np.column_stack([angles, shape])[clear]])
    return replace(model.posture(kept[:count, : len(ANGLES)], size=1), shape=kept[:count, len(ANGLES) :])


@cache
def longer_thumb() -> Array:
    """The change of shape that comes nearest to doubling the thumb's metacarpal and nothing else."""
    places = default_model().segments(HANDSPAN).sum(axis=1)
    wanted = np.zeros_like(places[0])
    wanted[:, 2:5] = places[0, :, 2:3] - places[0, :, 1:2]
    return np.linalg.lstsq(places[1:].reshape(len(places) - 1, -1).T, wanted.ravel(), rcond=0.05)[0]
