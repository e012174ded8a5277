"""Deriving the bank of natural poses: some fitted to real landmarks, the rest composed as hands move."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array, lengths, unit
from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.npz import write_arrays
from handspan.core.skeleton import FINGERS
from handspan.core.skeletons import HANDSPAN
from handspan.model.anatomy import ANGLES, HIGHEST, LOWEST, USUAL
from handspan.model.fitting import fit
from handspan.model.hand_model import default_model
from handspan.model.solver import Prior, Targets, refine
from handspan.synth.collisions import collides

_FITTED, _COMPOSED = 3000, 9000
_CAMERA = Camera(600, 600, 320, 240)
_THUMB = [index for index, name in enumerate(ANGLES) if name.startswith("thumb")]


def derive_poses(tracks: Sequence[Array], output: Path, seed: int) -> None:
    """Write the bank, in whole degrees. `tracks` are landmarks (T, 21, 3) in pixels of 640x480 frames."""
    random, model = np.random.default_rng(seed), default_model()
    moving = [(track, change / change.sum()) for track in tracks if (change := _changes(track)).any()]
    if not moving:
        raise HandspanError("landmarks: show no moving hand")
    parts = []
    for count, make in ((_FITTED, partial(_fitted, moving, random)), (_COMPOSED, partial(_composed, random))):
        found: list[Array] = []
        while len(found) < count:
            angles = make(500)
            found += list(angles[~collides(model.joints(model.posture(angles, size=1)))])
        parts += found[:count]
    write_arrays(output, {"degrees": np.degrees(parts).round().astype(np.int8)})


def _changes(track: Array) -> Array:
    """(T - 1,): how much the pose changes after each frame; zero where there is no hand."""
    return np.nan_to_num(np.abs(np.diff(track - track[:, :1], axis=0)).mean(axis=(1, 2))).clip(0, 4)


def _fitted(moving: Sequence[tuple[Array, Array]], random: np.random.Generator, count: int) -> Array:
    """From tracks and their frames' odds, since most frames hold the same few poses. Each is tried as either side."""
    picks = [track[random.choice(len(odds), 4 + count // len(moving), p=odds)] for track, odds in moving]
    points = random.permutation(np.concatenate(picks))[:count].astype(float)
    wrist = _CAMERA.fx * 0.09 / lengths(points[:, 9] - points[:, 0])[:, None]
    joints = _CAMERA.unproject(points[..., :2], wrist * (1 + points[..., 2] / _CAMERA.fx))
    model = default_model()
    targets = Targets(HANDSPAN, joints, np.array([0.02, 0.02, 0.012]), points[..., :2], 2.5, _CAMERA)
    (right, right_cost), (left, left_cost) = (
        refine(model, targets, fit(joints, weights=0.4, side=side), Prior(), 10) for side in ("right", "left")
    )
    cost = np.minimum(right_cost, left_cost)
    return np.where((right_cost < left_cost)[:, None], right.angles, left.angles)[cost < np.quantile(cost, 0.85)]


def _composed(random: np.random.Generator, count: int) -> Array:
    """Grasps, in which the fingers bend together, and signs, in which each is straight, curled or part way."""

    def normal(deviation: float, width: int = 4) -> Array:
        return random.normal(0, deviation, (count, width))

    def uniform(low: float, high: float, width: int = 1) -> Array:
        return random.uniform(low, high, (count, width))

    # Each finger's knuckle and middle joint, in degrees.
    slope = np.linspace(-1, 1, 4) * (normal(9, 1) + 3)
    grasp = [80 * uniform(0, 1) ** 1.5 - 12 + slope + normal(7), 100 * uniform(0, 1) ** 1.5 + 0.6 * slope + normal(8)]
    curl = np.where(uniform(0, 1, 4) < 0.15, uniform(0, 1, 4), uniform(0, 1, 4) < (0.35, 0.5, 0.6, 0.5))
    straight = [normal(9, 1) + normal(6), 4 + normal(5)]
    closed = [uniform(40, 90) + normal(8), uniform(70, 108) + normal(7)]
    sign = [low + curl * (high - low) for low, high in zip(straight, closed, strict=True)]
    knuckle, middle = np.where(uniform(0, 1) < 0.5, grasp, sign)
    # Neighbours share tendons.
    knuckle += 0.12 * (knuckle[:, [1, 2, 1, 2]] - knuckle)
    spread = (uniform(-0.1, 1.1) * (14, 0, -13, -32) + normal(4) + normal(4, 1)) * np.cos(np.radians(knuckle)) ** 2
    columns = {
        "mcp_flexion": knuckle,
        "pip_flexion": middle,
        "dip_flexion": middle * (uniform(0.25, 0.75) + normal(0.08)) + normal(5),
        "mcp_abduction": spread + np.sin(np.radians(knuckle)).clip(0) * (-4, 1, 4, 6) + normal(2),
        "mcp_twist": normal(3) + knuckle.clip(0) / 90 * (2, 0, -3, -6),
    }
    angles = np.tile(np.degrees(USUAL), (count, 1))
    for name, values in columns.items():
        angles[:, [ANGLES.index(f"{finger}_{name}") for finger in FINGERS[1:]]] = values
    cupping = (knuckle[:, 3:].clip(0) / 90 + normal(0.3, 1)) * (6, 13)
    angles[:, [ANGLES.index("ring_cmc_flexion"), ANGLES.index("little_cmc_flexion")]] = cupping
    across = uniform(-0.55, 0.9)
    angles[:, _THUMB] = across * (35, 0, 28, 28, 0, 25) + (0, 0, 5, 8, 0, 8) + normal(1, 6) * (9, 17, 9, 13, 7, 20)
    angles = np.clip(np.radians(angles), LOWEST, HIGHEST)
    touching = random.random(count) < 0.55
    angles[touching] = _thumb_on_a_finger(angles[touching], random)
    return angles


def _thumb_on_a_finger(angles: Array, random: np.random.Generator) -> Array:
    """The thumb's tip brought against some finger, as in a pinch or a fist, or as near as it comfortably goes."""
    model, rows = default_model(), np.arange(len(angles))
    start = model.posture(angles)
    joints = model.joints(start)
    knuckle = 5 + 4 * random.choice(4, len(angles), p=[0.45, 0.3, 0.18, 0.07])
    place = random.uniform(1, 3.6, len(angles)).clip(max=2.999)
    near, far = joints[rows, knuckle + place.astype(int)], joints[rows, knuckle + place.astype(int) + 1]
    touched = near + (place % 1)[:, None] * (far - near)
    joints[:, 4] = touched + 0.018 * unit(unit(joints[:, 4] - touched) + random.normal((0, 0, 0.6), 0.4, touched.shape))
    joints[:, 1:4] = np.nan
    errors = np.where(np.arange(21) == 4, 0.006, 0.0005)[:, None]
    prior = replace(Prior(angles=angles), size_spread=0, shape_spread=0)
    angles[:, _THUMB] = refine(model, Targets(HANDSPAN, joints, errors), start, prior, 8)[0].angles[:, _THUMB]
    return angles
