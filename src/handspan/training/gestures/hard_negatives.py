"""Hard negatives: what a hand does when its owner is not commanding.

IPN Hand's people keep one hand up in front of the camera. These sequences lower and raise it, take it out of the
frame, type, scratch and gesticulate, with the shapes of recorded hands and of the hand model.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.rotations import at_random, from_axes, from_vector, quaternions
from handspan.core.skeleton import TIPS
from handspan.gestures.features import STEPS_PER_SECOND, palm_size
from handspan.model.hand_model import default_model
from handspan.synth.poses import natural_angles

FINGER_JOINTS = np.arange(5, 21).reshape(4, 4)
_SHAPES = 3000
# Fingertips' distances from the wrist, in palms: a straight finger's least, and the gain that makes a throw.
_STRAIGHT, _OPENING = 1.4, 0.3
# The finger, from the thumb's 0, that each joint moves with.
_FINGER_OF = np.r_[0, np.arange(5).repeat(4)]


class _Place(NamedTuple):
    """Where a right hand is kept, in the camera's frame: +x is towards the middle of the body."""

    chance: float
    wrist: tuple[float, float, float]
    """In palms, from where it gestures."""
    fingers: tuple[float, float, float]
    palm: tuple[float, float, float]
    spread: float
    """Of its rotation, in radians."""


_HANGING = _Place(0.2, (-1, 5, 0), (0, 1, -0.15), (1, 0, 0.6), 0.3)
_DESK = _Place(0.15, (0, 2, 0), (0.3, -0.15, -1), (0, 1, 0), 0.35)
_RAISED = _Place(0.12, (0, 0, 0), (0, -1, -0.3), (0.4, 0, -1), 0.35)
_PLACES = (
    _HANGING,
    _DESK,
    _RAISED,
    _Place(0.14, (0.8, 1, 0), (1, -0.3, -0.4), (0, 0.2, 1), 0.55),  # across the chest
    _Place(0.09, (-0.5, 1.5, 0), (0.2, -0.3, -1), (0.4, -1, 0), 0.45),  # offered, palm up
    _Place(0.1, (0, 0.7, 0), (0.1, -0.5, -1), (1, 0, 0), 0.4),  # edge on, as for a handshake
    _Place(0.11, (1.2, -1.2, 0), (0.3, -1, 0.1), (0.4, 0, 1), 0.45),  # at the face
    _Place(0.09, (0.8, 1.2, 0), (0.6, 0.5, -0.6), (0, 0.7, 0.7), 0.35),  # with a limp wrist
)


@dataclass(frozen=True)
class _Hand:
    """One hand or a sequence of them, in palms."""

    shape: Array
    """(..., 21, 3) in the hand's own frame: y along the palm, and x towards the index finger."""
    rotation: Array
    wrist: Array

    @classmethod
    def of(cls, poses: Array) -> "_Hand":
        local = (poses - poses[..., :1, :]) / palm_size(poses)[..., None, None]
        rotation = from_axes(local[..., 9, :], local[..., 5, :] - local[..., 17, :])
        return cls(local @ rotation, rotation, np.zeros(3))

    @property
    def joints(self) -> Array:
        return self.shape @ self.rotation.swapaxes(-1, -2) + self.wrist[..., None, :]

    @property
    def chirality(self) -> Array:
        """1 for a right hand and -1 for a left one, by the side to which its fingers curl."""
        return np.where(self.shape[..., TIPS, 2].sum(axis=-1) < 0, -1, 1)


class IdleMotion:
    """Draws the sequences. `recorded` is poses (N, 21, 3) of real hands."""

    def __init__(self, recorded: Array) -> None:
        random, model = np.random.default_rng(0), default_model()
        postures = model.posture(natural_angles(random, _SHAPES))
        modelled = model.joints(replace(postures, shape=random.normal(size=(_SHAPES, model.shapes))))
        hands = _Hand.of(np.concatenate([modelled, random.choice(recorded, _SHAPES)]))
        self._shapes = hands.shape.copy()
        self._shapes[..., 2] *= hands.chirality[:, None]
        reach = lengths(self._shapes[:, TIPS[1:]])
        self._relaxed = self._shapes[(np.ptp(reach, axis=1) < 0.55) & (reach.mean(axis=1) > 1.25)]

    def excursion(self, random: np.random.Generator, pose: Array, leaves: bool, any_shape: bool) -> tuple[Array, Array]:
        """Poses (T, 21, 3) that end at `pose` and, if the hand `leaves` from there, begin at it too.

        Also whether each step may fairly be taken for a held gesture: for pointing or, with `any_shape`, for any.
        """
        home = _Hand.of(pose)
        side, hand, parts = int(home.chirality), home, list[Array]()
        first_chances = np.array([place.chance for place in _PLACES]) + 0.8 * (np.arange(len(_PLACES)) == 0)
        previous = _RAISED
        for visit in range(random.integers(1, 5)):
            chances = np.array([place.chance for place in _PLACES]) if visit else first_chances
            place = _PLACES[random.choice(len(_PLACES), p=chances / chances.sum())]
            there = self._at(random, place, side, hand)
            if leaves or visit:
                parts += self._travel(random, hand, there, (previous is _HANGING) != (place is _HANGING), side)
            parts.append(self._activity(random, there, place, side))
            hand, previous = there, place
        parts += self._travel(random, hand, home, previous is _HANGING, side)
        joints = np.concatenate(parts)
        joints += _smooth_noise(random, len(joints), 8, 1, 3) * random.uniform(0, 0.2) * (1, 1, 0)
        upright = (joints[:, 9, 1] - joints[:, 0, 1] < 0.2) & (_points(joints - joints[:, :1]) | any_shape)
        poses = (joints - joints[:, :1] * (0, 0, 1)) * palm_size(pose) + pose[0]
        poses[_lost(random, joints)] = np.nan
        return poses.astype(np.float32), upright

    def _shape(self, random: np.random.Generator, side: int, relaxed: bool) -> Array:
        shapes = self._relaxed if relaxed else self._shapes
        return shapes[random.integers(len(shapes))] * (1, 1, side)

    def _at(self, random: np.random.Generator, place: _Place, side: int, before: _Hand) -> _Hand:
        wrist, fingers, palm = np.array([place.wrist, place.fingers, place.palm]) * (side, 1, 1)
        rotation = from_vector(random.normal(0, place.spread, 3)) @ from_axes(fingers, np.cross(fingers, side * palm))
        if place not in (_HANGING, _DESK, _RAISED) and random.random() < 0.1:
            rotation = at_random(random, 1)[0]
        shape = self._shape(random, side, random.random() < (0.85 if place in (_HANGING, _DESK) else 0.5))
        wrist = wrist * random.uniform(0.6, 1.3) + random.normal(0, 0.6, 3)
        return _Hand(before.shape if random.random() < 0.25 else shape, rotation, wrist)

    def _travel(self, random: np.random.Generator, start: _Hand, end: _Hand, swings: bool, side: int) -> list[Array]:
        """A forearm that `swings` between hanging and raised passes through the horizontal."""
        seconds = 0.6 * np.exp(random.normal(0, 0.4))
        if swings:
            level = self._at(random, _PLACES[random.choice((1, 1, 3, 5))], side, start)
            level = _Hand((start.shape + end.shape) / 2, level.rotation, (start.wrist + end.wrist) / 2)
            shares = _eased(max(4, round(1.2 * seconds * STEPS_PER_SECOND))) * 2
            return [_between(start, level, shares[shares < 1]), _between(level, end, shares[shares >= 1] - 1)]
        # A hand that opens quickly as it moves is a throw or a zoom, whoever makes it.
        opens = np.mean(lengths(end.shape[TIPS]) - lengths(start.shape[TIPS])) > _OPENING
        return [_between(start, end, _eased(max(3, round(seconds * (1 + 1.5 * opens) * STEPS_PER_SECOND))))]

    def _activity(self, random: np.random.Generator, hand: _Hand, place: _Place, side: int) -> Array:
        """Keeping still, or any mix of rubbing, shaking the wrist, drumming the fingers and squeezing."""
        steps = int(random.integers(3, 26))
        phase = 2 * np.pi * random.uniform(1, 3.5) * np.arange(steps) / STEPS_PER_SECOND
        envelope = np.minimum(1, 2.5 * np.sin(np.pi * np.arange(steps) / steps))[:, None]
        cycle = np.column_stack([np.sin(phase), 1 - np.cos(phase)]) * envelope
        rubs, shakes, drums, squeezes = random.random(4) < np.multiply(
            (0.35, 0.3, 0.4, 0.25), 1 - 0.6 * (place is _HANGING)
        )
        wrist = hand.wrist + rubs * cycle @ random.normal(0, 0.22, (2, 3))
        rotation = from_vector(shakes * cycle[:, 1:] * random.normal(0, 0.22, 3)) @ hand.rotation
        bends = np.zeros((steps, 5))
        other = self._shape(random, side, relaxed=not squeezes)
        # Facing the camera, a lone finger's tap is a click, and a squeeze made twice is open_twice.
        facing = side * hand.rotation[2, 2] < -0.35 or (hand.rotation[1, 1] < -0.6 and side * hand.rotation[2, 2] < 0.3)
        if squeezes and not facing:
            bends += (1 - np.cos(phase))[:, None] / 2 * envelope * random.uniform(0.4, 1)
        elif drums and not _points(hand.shape):
            other = other if random.random() < 0.5 else self._shape(random, side, relaxed=False)
            bends += (0.6 * _smooth_noise(random, steps, random.uniform(1.5, 5), 5)).clip(0, 1) * envelope
        return _Hand(hand.shape + bends[:, _FINGER_OF, None] * (other - hand.shape), rotation, wrist).joints


def closing_fist(random: np.random.Generator, pose: Array) -> Array:
    """Poses (T, 21, 3) in which the raised fingers of `pose` curl as its ring finger has, and stay so."""
    fist, (index, middle, ring, _) = pose.copy(), FINGER_JOINTS
    for finger in (index, middle):
        fist[finger] = pose[finger[0]] + (pose[ring] - pose[ring[0]]) * random.uniform(1, 1.15)
    shares = np.r_[_eased(int(random.integers(2, 8))), np.ones(random.integers(10, 24))] * random.uniform(0.85, 1)
    sway = _smooth_noise(random, len(shares), 8, 1, 3) * (0.06, 0.06, 0) * palm_size(pose)
    return (pose + shares[:, None, None] * (fist - pose) + sway - sway[0]).astype(np.float32)


def chattering(random: np.random.Generator, zoom: Array) -> Array:
    """Poses (T, 21, 3) that go quickly to and fro between the most open and the most closed of a zoom's."""
    gaps = lengths(zoom[:, TIPS[0]] - zoom[:, TIPS[1]]) / palm_size(zoom)
    opened, closed = zoom[gaps.argmax()], zoom[gaps.argmin()]
    rate, cycles = random.uniform(1.6, 3.5), random.integers(4, 8) / 2
    shares = (1 - np.cos(2 * np.pi * rate * np.arange(0, cycles / rate, 1 / STEPS_PER_SECOND))) / 2
    shares = np.pad(shares, (random.integers(1, 4), random.integers(1, 6)), "edge")[:, None, None]
    return (opened + shares * (closed - closed[0] + opened[0] - opened)).astype(np.float32)


def _points(shapes: Array) -> Array:
    """Whether the index finger of each hand (..., 21, 3) is straight and its ring finger is not."""
    index, ring = lengths(shapes[..., TIPS[1], :]), lengths(shapes[..., TIPS[3], :])
    return (index > _STRAIGHT) & (index - ring > 0.4)


def _eased(steps: int) -> Array:
    return (1 - np.cos(np.pi * np.arange(1, steps + 1) / steps)) / 2


def _between(start: _Hand, end: _Hand, shares: Array) -> Array:
    quaternion = quaternions(end.rotation @ start.rotation.T)
    sine = max(float(lengths(quaternion[:3])), 1e-9)
    rotation = from_vector(np.outer(shares, quaternion[:3] / sine * 2 * np.arctan2(sine, quaternion[3])))
    shape = start.shape + shares[:, None, None] * (end.shape - start.shape)
    return _Hand(shape, rotation @ start.rotation, start.wrist + np.outer(shares, end.wrist - start.wrist)).joints


def _smooth_noise(random: np.random.Generator, steps: int, period: float, *shape: int) -> Array:
    """(steps, *shape): random values `period` steps apart, with straight lines between."""
    low, share = np.divmod(np.arange(steps) / period, 1)
    knots = random.normal(size=(int(low[-1]) + 2, *shape))
    return knots[low.astype(int)] + share.reshape(-1, *[1] * len(shape)) * np.diff(knots, axis=0)[low.astype(int)]


def _lost(random: np.random.Generator, joints: Array) -> Array:
    """The steps in which a tracker has no hand: below the frame, blurred by speed, and a while after either."""
    speed = lengths(np.diff(joints[:, 9, :2], axis=0, prepend=joints[:1, 9, :2]))
    lost = joints[:, 9, 1] > random.choice((random.uniform(0.8, 4), np.inf))
    lost |= (speed > random.uniform(0.35, 1.5)) | (random.random(len(joints)) < random.choice((0, 0.05)))
    return np.convolve(lost, np.ones(random.integers(1, 6)))[: len(lost)] > 0
