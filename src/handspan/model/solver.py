"""Inverse kinematics: Gauss-Newton with analytic derivatives, within the joint limits, on a batch of hands at once."""

from dataclasses import dataclass, field, replace

import numpy as np

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.rotations import IDENTITY, from_vector
from handspan.core.skeletons import Skeleton
from handspan.model.anatomy import DEFAULT_HAND_SIZE, HIGHEST, LOWEST, PRECISION, USUAL
from handspan.model.hand_model import HandModel, blend
from handspan.model.kinematics import ROTATIONS, Skeletal
from handspan.model.posture import Posture

# The parameters: three rotations, the angles, the position, the logarithm of the size, and the shapes.
_ANGLES, _POSITION, _SIZE, _SHAPE = (
    slice(3, ROTATIONS),
    slice(ROTATIONS, ROTATIONS + 3),
    ROTATIONS + 3,
    slice(ROTATIONS + 4, None),
)
_LARGEST_STEP = 0.5
_HELD = 1e12
_NEAREST = 0.02


@dataclass(frozen=True, eq=False)
class Targets:
    """What is known of N hands' joints. A joint weighs the inverse of its error, and NaN is missing."""

    skeleton: Skeleton
    joints: Array | None = None
    """(N, J, 3), in metres."""
    joint_errors: Array | float = 0.002
    pixels: Array | None = None
    """(N, J, 2), as seen by `camera`."""
    pixel_errors: Array | float = 2.0
    camera: Camera | None = None
    equations: Array | None = None
    """(N, R, 3 J + 1): linear in the joints' x, y and z, then a constant. Each is zero, to within an error of 1."""

    def __getitem__(self, hands: Array) -> "Targets":
        return replace(self, **{name: value[hands] for name, value in vars(self).items() if np.ndim(value) == 3})


@dataclass(frozen=True, eq=False)
class Prior:
    """What is expected before any measurement."""

    angles: Array = field(default_factory=lambda: USUAL)
    precision: Array = field(default_factory=lambda: PRECISION)
    size: Array | float = DEFAULT_HAND_SIZE
    size_spread: float = 0.15
    """As a share of `size`; 0 keeps the size that the solver starts from."""
    shape_spread: float = 1.0
    """In standard deviations; 0 keeps the shape that the solver starts from."""


def refine(model: HandModel, targets: Targets, start: Posture, prior: Prior, steps: int) -> tuple[Posture, Array]:
    """The nearest best fit to each of N starts, and its cost (N,) before the last step."""
    segments = model.segments(targets.skeleton)
    free = _SHAPE.start + (model.shapes if prior.shape_spread else 0)
    stiffness = np.zeros((free, free))
    stiffness[_ANGLES, _ANGLES] = prior.precision
    stiffness[_SIZE, _SIZE] = prior.size_spread**-2 if prior.size_spread else 0
    if prior.shape_spread:
        stiffness[_SHAPE, _SHAPE] = np.eye(model.shapes) / prior.shape_spread**2
    posture, diagonal = start, np.arange(free)
    for step in range(steps):
        residuals, slopes = _linearised(targets, posture, segments, free)
        departure = np.zeros((len(residuals), free))
        departure[:, _ANGLES] = posture.angles - prior.angles
        departure[:, _SIZE] = np.log(posture.size / prior.size)
        departure[:, _SHAPE] = posture.shape[:, : free - _SHAPE.start]
        pull = (departure[:, None] @ stiffness)[:, 0]
        cost = (residuals**2).sum(axis=1) + (departure * pull).sum(axis=1)
        gradient = (slopes @ residuals[..., None])[..., 0] + pull
        curvature = slopes @ slopes.swapaxes(1, 2) + stiffness

        damping = np.ones_like(gradient)
        outward = gradient[:, _ANGLES]
        damping[:, _ANGLES] += _HELD * np.where(outward > 0, posture.angles <= LOWEST, posture.angles >= HIGHEST)
        damping[:, _SIZE] += _HELD * (not prior.size_spread)
        curvature[:, diagonal, diagonal] += damping
        change = np.linalg.solve(curvature, -gradient[..., None])[..., 0]
        # Long runs end on short steps, which settles a joint that bounces on and off its limit.
        reach = 0.5 if step >= max(4, 0.7 * steps) else 1
        largest = np.maximum(np.abs(change[:, :ROTATIONS]).max(axis=1), 2 * np.abs(change[:, _SIZE]))
        posture = _moved(posture, change * (reach / np.maximum(1, largest / _LARGEST_STEP))[:, None])
    return posture, cost


def _moved(posture: Posture, change: Array) -> Posture:
    return Posture(
        from_vector(change[:, :3]) @ posture.rotation,
        posture.position + change[:, _POSITION],
        np.minimum(np.maximum(posture.angles + change[:, _ANGLES], LOWEST), HIGHEST),
        posture.shape + change[:, _SHAPE] if change.shape[1] > _SHAPE.start else posture.shape,
        posture.size * np.exp(change[:, _SIZE]),
        posture.left,
    )


def _linearised(targets: Targets, posture: Posture, segments: Array, free: int) -> tuple[Array, Array]:
    """Residuals (N, R) in units of their errors, and their derivatives (N, free, R)."""
    bones = Skeletal(posture)
    rotated = bones.rotated(blend(segments, posture.shape))
    offsets = rotated.sum(axis=1)
    points = (offsets + posture.position[..., None]).swapaxes(1, 2)
    slopes = np.empty((len(points), free, *offsets.shape[1:]))
    slopes[:, :ROTATIONS] = bones.rotation_derivatives(rotated)
    slopes[:, _POSITION] = IDENTITY[..., None]
    slopes[:, _SIZE] = offsets
    if free > _SHAPE.start:
        slopes[:, _SHAPE] = bones.shape_derivatives(segments[1:])

    residuals, derivatives, terms = [], [], []
    if targets.equations is not None:
        factors = targets.equations[..., :-1].swapaxes(1, 2)
        flat = points.swapaxes(1, 2).reshape(len(points), 1, -1)
        residuals.append((flat @ factors)[:, 0] + targets.equations[..., -1])
        derivatives.append(slopes.reshape(len(points), free, -1) @ factors)
    if targets.joints is not None:
        terms.append((points - targets.joints, slopes, targets.joint_errors))
    if targets.pixels is not None and (camera := targets.camera):
        points[..., 2] = np.maximum(points[..., 2], _NEAREST)
        x, y, z = np.moveaxis(points, 2, 0)[:, :, None]
        across = [camera.fx * (slopes[:, :, 0] - x / z * slopes[:, :, 2]) / z]
        across += [camera.fy * (slopes[:, :, 1] - y / z * slopes[:, :, 2]) / z]
        terms.append((camera.project(points) - targets.pixels, np.stack(across, axis=2), targets.pixel_errors))
    for difference, slope, errors in terms:
        missing = np.isnan(difference)
        weights = np.where(missing, 0, 1 / errors).swapaxes(1, 2)
        residuals.append((np.where(missing, 0, difference).swapaxes(1, 2) * weights).reshape(len(points), -1))
        derivatives.append((slope * weights[:, None]).reshape(len(points), free, -1))
    return np.concatenate(residuals, axis=1), np.concatenate(derivatives, axis=2)
