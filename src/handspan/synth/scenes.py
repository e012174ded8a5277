"""Random scenes of hands among people, furniture and clutter, in the frame of a camera that looks at the first hand."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from handspan.core.arrays import Array, lengths, unit
from handspan.core.mesh import Mesh
from handspan.core.rotations import at_random, from_axes
from handspan.core.settings import Poses
from handspan.core.skeleton import PALM
from handspan.model.anatomy import DEFAULT_HAND_SIZE
from handspan.model.hand_model import default_model
from handspan.model.kinematics import Skeletal
from handspan.model.posture import Posture
from handspan.synth import shapes
from handspan.synth.build import skin_of_any_build
from handspan.synth.poses import longer_thumb, random_postures

_BATCH = 32
_NEAREST, _FARTHEST = 0.25, 1.7
# The paper's range of sizes, and the share of hands that span it.
_SCALES, _WIDE_SIZES = (2 / 3, 3 / 2), {"natural": 0.25, "signs": 0.6, "paper": 1}
# Fists and pointing hands are common, and are the hardest to tell from clutter and from their mirror images.
_CLOSED = 0.3
_Y = np.array([0.0, 1, 0])


@dataclass(eq=False)
class Scene:
    """The first meshes are the hands', with their forearms."""

    distance: float
    postures: list[Posture] = field(default_factory=list)
    joints: list[Array] = field(default_factory=list)
    meshes: list[Mesh] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Arm:
    """A hand with the mean of its joints at the origin."""

    posture: Posture
    joints: Array
    vertices: Array
    elbow: Array

    def moved(self, offset: Array) -> "_Arm":
        posture = replace(self.posture, position=self.posture.position + offset)
        return _Arm(posture, self.joints + offset, self.vertices + offset.astype(np.float32), self.elbow + offset)


def scenes(
    random: np.random.Generator, poses: Poses = "natural", *, clutter: bool = True, close_up: bool = False
) -> Iterator[Scene]:
    """Without `clutter`, each is one hand and its forearm. A `close_up` always has a hand, and only what is near it."""
    arms, rotations = _arms(random, poses), _rotations(random)
    while True:
        distance = _NEAREST * (_FARTHEST / _NEAREST) ** random.random()
        builder = _SceneBuilder(random, distance, rotations, close_up)
        yield builder.cluttered(arms) if clutter else builder.finished([next(arms).moved(builder.centre)])


def _rotations(random: np.random.Generator) -> Iterator[Array]:
    while True:
        yield from at_random(random, 256)


def _arms(random: np.random.Generator, poses: Poses) -> Iterator[_Arm]:
    """Random arms, rotated uniformly. Some wear a sleeve."""
    model = default_model()
    along = model.vertices[0, :, 1]
    while True:
        postures = random_postures(random, _BATCH, poses, _CLOSED)
        if poses != "paper":
            thumbs = random.normal(0.02, 0.07, (_BATCH, 1)) * longer_thumb()
            postures = replace(postures, shape=postures.shape + thumbs)
        wide = random.random(_BATCH) < _WIDE_SIZES[poses]
        size = DEFAULT_HAND_SIZE * np.where(
            wide, random.uniform(*_SCALES, _BATCH), np.exp(random.normal(0, 0.07, _BATCH))
        )
        postures = replace(postures, rotation=at_random(random, _BATCH), size=size, left=random.random(_BATCH) < 0.5)
        joints = model.joints(postures)
        postures = replace(postures, position=-joints.mean(axis=1))
        joints += postures.position[:, None]
        vertices = skin_of_any_build(postures, random) if poses != "paper" else model.skin(postures, forearm=True)
        towards_elbow = -Skeletal(postures).placed[:, 1, :, 1]
        for index in range(_BATCH):
            # Views along the forearm, which would occlude the hand, are mostly rejected.
            if poses != "paper" and -towards_elbow[index, 2] > random.uniform(0.8, 1.05):
                continue
            skin, wrist, axis = vertices[index], joints[index, 0], towards_elbow[index]
            if random.random() < 0.35:
                covered = along < -random.uniform(0.03, 0.6)
                outward = skin[covered] - wrist
                outward -= np.outer(outward @ axis, axis)
                skin[covered] += unit(outward) * np.abs(
                    random.normal(random.uniform(0.002, 0.014), 0.003, (len(outward), 1))
                )
            yield _Arm(postures[index], joints[index], skin, skin[-1].astype(float))


class _SceneBuilder:
    def __init__(
        self, random: np.random.Generator, distance: float, rotations: Iterator[Array], close_up: bool
    ) -> None:
        self._random, self._rotations, self._close_up = random, rotations, close_up
        self.centre, pitch = np.array([0, 0, distance]), random.uniform(-0.2, 1.4) * random.random() ** 0.5
        # The room's axes as columns: across, up, and horizontally towards the camera.
        sine, cosine = math.sin(pitch), math.cos(pitch)
        self._room = np.array([[1, 0, 0], [0, -cosine, sine], [0, -sine, -cosine]])
        self._up = self._room[:, 1]
        self._props: list[Mesh] = []

    def finished(self, arms: list[_Arm]) -> Scene:
        faces = default_model().triangles
        meshes = [Mesh(arm.vertices, faces(bool(arm.posture.left), forearm=True)) for arm in arms] + self._props
        return Scene(self.centre[2], [arm.posture for arm in arms], [arm.joints for arm in arms], meshes)

    def cluttered(self, source: Iterator[_Arm]) -> Scene:
        chance = self._random.random
        at_table, arms = chance() < 0.45, []
        if self._close_up or chance() < 0.85:
            arm = next(source)
            while at_table and not -0.25 < unit(arm.elbow) @ self._up < 0.75:
                arm = next(source)
            arms.append(arm.moved(self.centre))
            if chance() < (0.18 if self._close_up else 0.4):
                offset = next(self._rotations)[0] * (1, 1, 0.6)
                arms.append(next(source).moved(self.centre + unit(offset) * (0.11 + 0.4 * chance() ** 2)))
        for arm in arms:
            if chance() < (0.45 if at_table else 0.15):
                self._held_object(arm)
        self._person(arms)
        if at_table:
            self._table(arms)
        elif chance() < 0.15:
            self._floating_objects(arms)
        if not self._close_up:
            self._walls()
        return self.finished(arms)

    def _add(self, shape: Mesh, linear: Array, centre: Array) -> None:
        self._props.append(shapes.placed(shape, linear, centre))

    def _heading(self, angle: float) -> Array:
        """The room's axes, rotated about the vertical."""
        sine, cosine = math.sin(angle), math.cos(angle)
        return self._room @ np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]])

    def _limb(self, start: Array, end: Array, radius: float) -> None:
        frame = from_axes(end - start, next(self._rotations)[0])
        self._add(shapes.LIMB, frame * (radius, math.dist(start, end) / 2, radius), (start + end) / 2)

    def _held_object(self, arm: _Arm) -> None:
        """An object across the palm, as large as the fingers leave room for."""
        uniform, (across, along, out) = self._random.uniform, arm.posture.rotation.T
        axis, radius = unit(across + self._random.normal(0, 0.3, 3)), uniform(0.015, 0.06)
        centre = arm.joints[PALM].mean(axis=0) + (0.018 + radius) * out + uniform(0, 0.05) * along
        offsets = arm.joints - centre
        radius = max(0.008, min(radius, lengths(offsets - np.outer(offsets @ axis, axis)).min() - 0.002))
        length, shape = uniform(0.03, 0.13), shapes.OBJECTS[self._random.integers(5)]
        reach = uniform(0, 0.06) * (shape is shapes.BOX)
        frame = from_axes(axis, out) * (0.9 * radius + reach, length, 0.9 * radius)
        self._add(shape, frame, centre + reach * out + uniform(-0.7, 0.7) * length * axis)

    def _person(self, arms: list[_Arm]) -> None:
        """A body whose shoulder is an upper arm's length from the first elbow, unless it would hide the hand."""
        random, body = self._random, shapes.random_body(self._random)
        frame = self._heading(random.normal(0, 0.5) if random.random() < 0.6 else random.uniform(0, 6.3))
        if arms:
            upper_arm = 0.28 * unit(frame @ random.normal((0, 0.8, -0.6), 0.45))
            middle = arms[0].elbow + upper_arm - frame @ body.vertices[-2 + int(arms[0].posture.left)]
        else:
            middle = self.centre + frame @ random.normal((0, 0, -0.15), (0.1, 0.25, 0.1))
        if arms and random.random() < 0.2:
            # A hand in front of the face.
            middle = self.centre + frame @ random.normal((0, -0.16, -0.28), (0.08, 0.08, 0.05))
        across, height, ahead = (self.centre - middle) @ frame
        inside = arms and abs(across) < 0.22 and height < 0.35 and -0.15 < ahead < 0.19
        occluding = middle[2] < self.centre[2] and math.hypot(*middle[:2]) < 0.4 and (arms or middle[2] < 0.4)
        shown = not (inside or occluding) and random.random() < (0.8 if arms else 0.6)
        shoulders = list(body.vertices[-2:] @ frame.T + middle)
        for arm in arms:
            shoulder = shoulders.pop(int(arm.posture.left) if len(shoulders) == 2 else 0)
            if not shown or math.dist(shoulder, arm.elbow) > 0.45:
                shoulder = arm.elbow + 0.28 * unit(unit(arm.elbow - arm.joints[0]) + random.normal((0, 0, 0.3), 0.5))
            self._limb(arm.elbow, shoulder, random.uniform(0.038, 0.058))
        if shown:
            self._add(body, frame, middle)
            if random.random() < 0.5:
                self._add(shapes.BALL, frame * random.uniform(0.08, 0.11, 3), middle + frame @ (0, 0.24, 0))
            for shoulder in shoulders:
                elbow = shoulder + frame @ random.normal((0, -0.28, -0.03), 0.03) + 0.3 * (shoulder - middle)
                self._limb(elbow, shoulder, 0.048)
                self._limb(middle + frame @ (0, -0.42, -0.03), elbow, 0.04)

    def _table(self, arms: list[_Arm]) -> None:
        """A table under the hands, often touching them, with objects on it."""
        random = self._random
        lowest = min([(arm.vertices[::7] @ self._up).min() for arm in arms] + [self.centre @ self._up])
        top = self.centre + (lowest - 0.25 * random.random() ** 3 - self.centre @ self._up) * self._up
        frame, half = self._heading(random.uniform(0, 6.3)), random.uniform(0.25, 0.9, 3)
        self._add(shapes.SHEET, frame * half, top + frame @ (half * (1, 0, 1) * random.uniform(-0.9, 0.9, 3)))
        for _ in range(random.integers(4 if self._close_up else 12)):
            half = np.exp(random.normal(-3.2, 0.55, 3))
            place = random.normal(0, 0.14 if self._close_up else 0.24, 3) * (1, 0, 1) + half * _Y
            self._object(arms, self._heading(random.uniform(0, 6.3)), half, top + frame @ place)

    def _floating_objects(self, arms: list[_Arm]) -> None:
        for _ in range(self._random.integers(1, 5)):
            half = np.exp(self._random.normal(-3.2, 0.8, 3))
            self._object(arms, next(self._rotations), half, self.centre + self._random.normal(0, 0.2, 3))

    def _object(self, arms: list[_Arm], frame: Array, half: Array, centre: Array) -> None:
        if not any((np.abs((arm.joints - centre) @ frame) < half).all(axis=1).any() for arm in arms):
            self._add(shapes.OBJECTS[self._random.integers(len(shapes.OBJECTS))], frame * half, centre)

    def _walls(self) -> None:
        """A corner of a room, with furniture, and clusters of rods and lumps as hand-like distractors."""
        random, frame = self._random, self._heading(self._random.uniform(-1.3, 0.3))
        corner = self.centre - frame @ random.uniform((0.3, 0.4, 0.2), (2, 1.4, 2))
        for axes in ([0, 1, 2], [1, 2, 0], [2, 0, 1]):
            if random.random() < 0.75:
                self._add(shapes.SHEET, 2 * frame[:, axes], corner + 2 * (frame[:, axes[0]] + frame[:, axes[2]]))
        for _ in range(random.integers(14)):
            centre = unit(random.normal((0, 0, 1), (0.35, 0.3, 0))) * (self.centre[2] + random.uniform(0.15, 1.3))
            half = np.exp(random.normal(-2.7, 0.9, 3)).clip(0.005, 0.5 * (centre[2] - self.centre[2]) + 0.1)
            self._object([], frame if random.random() < 0.6 else next(self._rotations), half, centre)
            if random.random() < 0.3:
                spread, half = random.uniform(0.02, 0.1), np.exp(random.normal((-4.3, -2.8, -4.1), 0.5))
                for _ in range(random.integers(3, 9)):
                    rotation = frame if spread > 0.06 else next(self._rotations)
                    self._object([], rotation, half, centre + random.normal((0, 0, -0.1), spread))
