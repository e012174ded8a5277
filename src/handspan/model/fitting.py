"""Fitting the model to joints, with no first guess."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.hand import check_side
from handspan.core.rotations import at_random, nearest_rotation
from handspan.core.skeletons import HANDSPAN, Skeleton, skeleton_named
from handspan.model.anatomy import DEFAULT_HAND_SIZE, USUAL, angle_vector, check_size
from handspan.model.choice import ModelChoice, chosen_model
from handspan.model.hand_model import HandModel
from handspan.model.posture import Posture
from handspan.model.solver import Prior, Targets, refine

_POSES = np.array([USUAL, angle_vector(), angle_vector(mcp_flexion=65, pip_flexion=85, dip_flexion=45)])
# Pixels alone leave the hand's rotation open, so it is tried from all sides.
_ROTATIONS = at_random(np.random.default_rng(0), 24)
_TRIAL_STEPS, _STEPS, _BATCH = 6, 14, 96
_MIN_JOINTS = 3


def fit(
    joints: ArrayLike | None = None,
    *,
    pixels: ArrayLike | None = None,
    camera: Camera | Sequence[float] | None = None,
    weights: ArrayLike = 1.0,
    skeleton: Skeleton | str = HANDSPAN,
    side: str = "right",
    hand_size: float | None = None,
    model: ModelChoice = None,
) -> Posture:
    """Fit the hand model to joints in 3D, in an image, or both, with no first guess.

    Args:
        joints: (..., J, 3) in metres. A joint that is NaN is missing.
        pixels: (..., J, 2), likewise.
        camera: The `Camera` that saw `pixels`, or its fx, fy, cx, cy.
        weights: (..., J). 1 trusts a joint to 2 mm or 2 pixels, and 0 makes it missing.
        skeleton: Whose J joints these are, such as "freihand" or "icvl".
        side: "left" or "right".
        hand_size: Metres from the wrist to the middle fingertip. By default it is fitted too.
        model: A `HandModel`, or the path of `MANO_RIGHT.pkl`, in place of the shipped one.

    Returns:
        The postures (...). `model.joints(posture, skeleton)` completes the missing joints.

    Example:
        >>> posture = handspan.fit(pixels=clicked, camera=(600, 600, 320, 240))
        >>> handspan.default_model().mesh(posture)
    """
    model = chosen_model(model)
    if not (camera is None or isinstance(camera, Camera)):
        camera = Camera.checked(camera)
    targets, batch = _targets(skeleton_named(skeleton), joints, pixels, camera, weights)
    prior = Prior() if hand_size is None else Prior(size=check_size(hand_size), size_spread=0)
    hands = np.arange(np.prod(batch, dtype=int))
    first = model.posture(_POSES, size=hand_size or DEFAULT_HAND_SIZE, left=check_side(side) == "left")
    parts = [_fit(model, targets[part], first, prior) for part in np.array_split(hands, -(-len(hands) // _BATCH))]
    return Posture.stack([part[index] for part in parts for index in range(len(part.size))])[hands.reshape(batch)]


def _targets(
    skeleton: Skeleton, joints: Any, pixels: Any, camera: Camera | None, weights: ArrayLike
) -> tuple[Targets, tuple[int, ...]]:
    if (joints is None and pixels is None) or (pixels is not None and camera is None):
        raise HandspanError("fit: needs joints, or pixels and their camera")
    count, given = len(skeleton.joints), {"joints": (joints, 3), "pixels": (pixels, 2)}
    batch = np.shape(pixels if joints is None else joints)[:-2]
    try:
        weights = np.broadcast_to(np.asarray(weights, float), (*batch, count)).reshape(-1, count, 1)
    except ValueError:
        raise HandspanError(f"weights: expected one for each of {skeleton.name}'s {count} joints") from None
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise HandspanError("weights: must be finite, and not negative")
    arrays = []
    for name, (points, width) in given.items():
        points = np.full((*batch, count, width), np.nan) if points is None else np.asarray(points, float)
        if points.shape != (*batch, count, width) or not points.size or np.isinf(points).any():
            raise HandspanError(f"{name}: expected finite or NaN points (..., {count}, {width}), not {points.shape}")
        points = points.reshape(-1, count, width)
        arrays.append(np.where((weights > 0) & ~np.isnan(points).any(axis=-1, keepdims=True), points, np.nan))
    if (np.isfinite(np.concatenate(arrays, axis=-1)).any(axis=-1).sum(axis=-1) < _MIN_JOINTS).any():
        raise HandspanError(f"fit: each hand needs at least {_MIN_JOINTS} joints")
    if (np.fmax.reduce(arrays[0], axis=1) - np.fmin.reduce(arrays[0], axis=1) > 1).any():
        raise HandspanError("joints: a hand is over a metre across; they must be in metres")
    errors = 1 / np.maximum(weights, 1e-9)
    return Targets(
        skeleton, arrays[0], 0.002 * errors, None if pixels is None else arrays[1], 2 * errors, camera
    ), batch


def _fit(model: HandModel, targets: Targets, first: Posture, prior: Prior) -> Posture:
    """Try several starts, and finish from the best."""
    assert targets.joints is not None
    count, solid = len(targets.joints), np.isfinite(targets.joints[..., 0]).sum(axis=1).min() >= _MIN_JOINTS
    tries = len(_POSES) if solid else len(_ROTATIONS)
    hands, trial = np.divmod(np.arange(count * tries), tries)
    start, repeated = first[trial % len(_POSES)], targets[hands]
    points = model.joints(start, targets.skeleton)
    if solid:
        start = _aligned(start, points, targets.joints[hands])
    else:
        start = _in_view(
            replace(start, rotation=_ROTATIONS[trial]), points @ _ROTATIONS[trial].swapaxes(1, 2), repeated
        )
    tried, costs = refine(model, repeated, start, replace(prior, shape_spread=0), _TRIAL_STEPS)
    best = tried[np.arange(count) * tries + costs.reshape(count, tries).argmin(axis=1)]
    return refine(model, targets, best, prior, _STEPS)[0]


def _centred(points: Array, targets: Array) -> tuple[Array, Array]:
    """The offsets of those `points` whose `targets` are known from their centre, zero for the rest, and that centre."""
    known = np.where(np.isnan(targets[..., :1]), np.nan, points)
    centre = np.nanmean(known, axis=1)
    return np.nan_to_num(known - centre[:, None]), centre


def _aligned(start: Posture, points: Array, joints: Array) -> Posture:
    (ours, our_centre), (theirs, their_centre) = _centred(points, joints), _centred(joints, joints)
    # The joints near the wrist say most about the rotation, whatever the fingers do.
    rigid = np.exp(-lengths(points) / (0.25 * start.size[:, None]))[..., None]
    rotation = nearest_rotation((theirs * rigid).swapaxes(1, 2) @ ours)
    return replace(start, rotation=rotation, position=their_centre - (rotation @ our_centre[..., None])[..., 0])


def _in_view(start: Posture, points: Array, targets: Targets) -> Posture:
    """Moved to where it looks as large as the targets do."""
    assert targets.camera and targets.pixels is not None and targets.joints is not None
    pixels = np.where(np.isnan(targets.pixels), targets.camera.project(targets.joints), targets.pixels)
    rays = targets.camera.unproject(pixels, np.ones(pixels.shape[:-1]))
    (ours, our_centre), (theirs, ray) = _centred(points, rays), _centred(rays, rays)
    distance = lengths(ours[..., :2]).sum(axis=1) / np.maximum(lengths(theirs).sum(axis=1), 1e-6)
    return replace(start, position=ray * np.maximum(distance, start.size)[:, None] - our_centre)
