"""Fitting the model to joints clicked in an image, after section 5.2 of Supančič and others (2015)."""

from dataclasses import replace

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera, values_at
from handspan.core.rotations import from_vector
from handspan.core.skeletons import HANDSPAN
from handspan.model.anatomy import USUAL
from handspan.model.hand_model import HandModel
from handspan.model.posture import Posture
from handspan.model.solver import Prior, Targets, refine

# Metres: a click's error, that of the depth under it, and those of an estimate's and a placeholder's other joints.
_CLICK, _SURFACE, _ESTIMATE, _PLACEHOLDER = 0.0015, 0.004, 0.012, 0.06
# From the skin to each joint: the wrist, then each finger from base to tip.
_UNDER_SKIN = np.array([0.018, 0.016, 0.011, 0.009, 0.005, *[0.012, 0.009, 0.007, 0.005] * 4])
# A reading further than this from the other clicks' is the background, seen past a finger's edge.
_ON_THE_HAND = 0.12
# In hand sizes: a fit that misses the clicks by more than this started from a wrong estimate.
_RESTART_RESIDUAL = 0.02
# In hand sizes: a joint is occluded if the measured surface is further in front of it than this.
_OCCLUSION_MARGIN = 0.14
_STEPS, _COARSE_STEPS, _MIN_CLICKS_FOR_ROTATION = 8, 6, 3
_ROTATIONS = from_vector(np.pi / 2 * np.array([[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 2, 0]]))


def fit_clicks(
    model: HandModel, start: Posture, clicks: Array, hidden: Array, camera: Camera, depth: Array | None, estimated: bool
) -> Posture:
    """`clicks` (21, 2) are NaN for the joints left to the model. The depth under those not `hidden` (21,) counts too.

    If `start` is `estimated` from the image, and not a mere placeholder, the other joints stay near it.
    """
    clicked = ~np.isnan(clicks[:, 0])
    if not clicked.any():
        return start
    surface = _surface(clicks, clicked & ~hidden, depth)
    prior = Prior(
        start.angles if estimated else USUAL, size=start.size, size_spread=0.1 * (depth is not None), shape_spread=0
    )
    placed = _moved_onto(model, start, clicks, surface, camera)
    anchored = start if estimated and lengths(placed.position - start.position) < 0.4 * start.size else placed

    def solved(starts: Posture, anchor: Array, steps: int) -> tuple[Posture, float]:
        measured = ~np.isnan(surface)[:, None]
        joints = np.where(
            measured,
            camera.unproject(clicks, surface),
            np.where(clicked[:, None], anchor * (np.nan, np.nan, 1), anchor),
        )
        errors = np.where(measured, _SURFACE, _ESTIMATE if estimated else _PLACEHOLDER)
        error = _CLICK * camera.fy / float(placed.position[2])
        targets = Targets(HANDSPAN, joints[None], errors, clicks[None], error, camera)
        found, costs = refine(model, targets[np.zeros(len(starts.size), int)], starts, prior, steps)
        best = found[int(np.nan_to_num(costs, nan=np.inf).argmin())]
        miss = lengths(camera.project(model.joints(best)) - clicks)[clicked].mean()
        return best, float(miss * best.position[2] / camera.fy / best.size)

    best, miss = solved(anchored[None], model.joints(anchored), _STEPS)
    if clicked.sum() >= _MIN_CLICKS_FOR_ROTATION and (miss > _RESTART_RESIDUAL or not estimated):
        rotated = (replace(start, rotation=start.rotation @ rotation) for rotation in _ROTATIONS)
        starts = [_moved_onto(model, each, clicks, surface, camera, roll=True) for each in rotated]
        nowhere = np.full((21, 3), np.nan)
        other, other_miss = solved(solved(Posture.stack(starts), nowhere, _COARSE_STEPS)[0][None], nowhere, _STEPS)
        best = other if other_miss < (0.7 if estimated else 1) * miss and other.position[2] > 0.05 else best
    return best


def out_of_sight(joints: Array, size: Array, camera: Camera, depth: Array) -> Array:
    """(J,): those of a hand's `joints` that are outside the image, or occluded. A depth of 0 or NaN hides nothing."""
    pixels = camera.project(joints)
    measured = values_at(depth, pixels)
    outside = (joints[:, 2] <= 0) | np.isnan(values_at(np.broadcast_to(0.0, depth.shape), pixels))
    return outside | ((measured > 0) & (joints[:, 2] - measured > _OCCLUSION_MARGIN * size))


def _surface(clicks: Array, shown: Array, depth: Array | None) -> Array:
    """(21,): each joint's depth as measured, or NaN."""
    found = np.full(21, np.nan)
    if depth is not None:
        found[shown] = values_at(depth, clicks[shown]) + _UNDER_SKIN[shown]
    known = found[~np.isnan(found)]
    if not len(known):
        return found
    return np.where(np.abs(found - np.percentile(known, 35, method="lower")) < _ON_THE_HAND, found, np.nan)


def _moved_onto(
    model: HandModel, posture: Posture, clicks: Array, surface: Array, camera: Camera, roll: bool = False
) -> Posture:
    """Moved rigidly to lie under the clicks; with `roll`, also rotated in the image plane and scaled to them."""
    clicked, joints = ~np.isnan(clicks[:, 0]), model.joints(posture)
    rays = camera.unproject(clicks[clicked], np.ones(clicked.sum()))
    ours, distance = joints[clicked] - joints[clicked].mean(axis=0), joints[clicked, 2].mean()
    rotation = np.eye(3)
    if roll:
        theirs = rays - rays.mean(axis=0)
        rotation = from_vector(np.array([0, 0, np.angle(np.vdot(ours @ (1, 1j, 0), theirs @ (1, 1j, 0)))]))
        distance = np.clip(lengths(ours[:, :2]).sum() / (lengths(theirs).sum() + 1e-6), 0.15, 5)
    if not np.isnan(surface).all():
        distance = np.nanmean(surface[clicked] - ours[:, 2])
    wrist = rotation @ (posture.position - joints[clicked].mean(axis=0))
    return replace(posture, rotation=rotation @ posture.rotation, position=rays.mean(axis=0) * distance + wrist)
