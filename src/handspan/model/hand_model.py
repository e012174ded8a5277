"""A skinned mesh with a shape space, on the shared skeleton."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.mesh import Mesh
from handspan.core.npz import read_arrays
from handspan.core.rotations import IDENTITY, between, from_vector
from handspan.core.skeletons import HANDSPAN, Skeleton, skeleton_named
from handspan.model.anatomy import (
    ANCHOR_PARENTS,
    ANCHORS,
    ANGLES,
    BONES,
    DEFAULT_HAND_SIZE,
    ENDS,
    FRAMES,
    PARENTS,
    PIVOTS,
)
from handspan.model.kinematics import Skeletal
from handspan.model.posture import Posture
from handspan.model.sites import Site, sites_of

ASSET = Path(__file__).parents[1] / "weights" / "hand_model.npz"
_CUPS = np.array([BONES.index(name) for name in ANCHORS[21:]])
RIG = Skeleton("rig", tuple(ANCHORS[pivot] for pivot in PIVOTS))


@dataclass(frozen=True, eq=False)
class HandModel:
    """A right hand of size 1, in the hand's frame and in the pose it was modelled in.

    `vertices` and `anchors` start with the mean hand, followed by each of K shapes' change to it.
    """

    vertices: Array
    """(1 + K, V, 3)"""
    anchors: Array
    """(1 + K, 23, 3), as in `anatomy.ANCHORS`."""
    weights: Array
    """(V, B)"""
    faces: Array
    """(F, 3), of the hand alone, anticlockwise from outside. They use only the first vertices."""
    arm_faces: Array | None = None
    """The same with the forearm."""
    rolls: Array | None = None
    """(B,), radians about each bone that bring its pad into line, once it is straightened."""
    nails: Array | None = None
    """(V,), from 0 for skin to 1 for a nail."""
    pose_corrections: Array | None = None
    """(B, 3, 3, V, 3): the skin's change with each entry of each bone's rotation from the modelled pose."""
    mano_joints: bool = False
    """Whether the anchors are placed as MANO's joints are."""

    @property
    def shapes(self) -> int:
        return len(self.vertices) - 1

    def posture(self, angles: Array | None = None, *, size: float = DEFAULT_HAND_SIZE, left: bool = False) -> Posture:
        """Hands of the mean shape at the origin, unrotated: one for each row of `angles`, or one flat hand."""
        angles = np.zeros(len(ANGLES)) if angles is None else np.asarray(angles, float)
        batch = angles.shape[:-1]
        rotation, shape = np.tile(IDENTITY, (*batch, 1, 1)), np.zeros((*batch, self.shapes))
        return Posture(rotation, np.zeros((*batch, 3)), angles, shape, np.full(batch, size), np.full(batch, left))

    def joints(self, posture: Posture, skeleton: Skeleton | str = HANDSPAN) -> Array:
        """(..., J, 3), in metres, where `skeleton` places them."""
        return Skeletal(posture).points(blend(self.segments(skeleton_named(skeleton)), posture.shape))

    def pivots(self, posture: Posture) -> Array:
        """(..., B, 3): the point that each bone rotates about."""
        return self.joints(posture, RIG)

    def skin(self, posture: Posture, *, forearm: bool = False) -> Array:
        """Vertices (..., V, 3), in metres."""
        count = len(self.weights) if forearm else self._hand_vertices
        bones = Skeletal(posture)
        points = blend(self.vertices, posture.shape.astype(np.float32))[..., :count, :]
        if self.pose_corrections is not None:
            # MANO has no bones to cup the palm, so their rotations count as the knuckles'.
            local = bones.local.copy()
            local[..., _CUPS + 1, :, :] = local[..., _CUPS, :, :] @ local[..., _CUPS + 1, :, :]
            changes = self.straightening[PARENTS].swapaxes(1, 2) @ local @ self.straightening - IDENTITY
            points = points + np.tensordot(changes, self.pose_corrections, 3)
        linear = bones.placed @ self.straightening * posture.size[..., None, None, None]
        modelled = blend(self.anchors, posture.shape)[..., PIVOTS, :, None]
        shift = bones.points(blend(self.segments(RIG), posture.shape))[..., None] - linear @ modelled
        transforms = np.concatenate([linear, shift], axis=-1).astype(np.float32)
        mixed = (self.weights[:count] @ transforms.reshape(*linear.shape[:-2], 12)).reshape(*points.shape, 4)
        return np.einsum("...ij,...j->...i", mixed[..., :3], points) + mixed[..., 3]

    def triangles(self, left: bool, *, forearm: bool = False) -> Array:
        faces = self.arm_faces if forearm else self.faces
        if faces is None:
            raise HandspanError("forearm: this hand model has none")
        return faces[:, ::-1].copy() if left else faces

    def mesh(self, posture: Posture, *, forearm: bool = False) -> Mesh:
        """One hand's surface."""
        faces = self.triangles(bool(posture.left), forearm=forearm)
        return Mesh(self.skin(posture, forearm=forearm), faces)

    def segments(self, skeleton: Skeleton) -> Array:
        """(1 + K, B, 3, J): a skeleton's joints at zero angles, as `kinematics` takes them."""
        if skeleton not in self._segments:
            self._segments[skeleton] = np.stack(
                [self._site(site) for site in sites_of(skeleton, self.mano_joints)], axis=-1
            )
        return self._segments[skeleton]

    @cached_property
    def straightening(self) -> Array:
        """(B, 3, 3): what rotates each bone from the modelled pose to zero angles."""
        rotations = np.tile(IDENTITY, (len(BONES), 1, 1))
        for index, bone in enumerate(BONES):
            if bone in ENDS and bone not in ANCHORS[21:]:
                direction = self.anchors[0, ANCHORS.index(ENDS[bone])] - self.anchors[0, PIVOTS[index]]
                parent, straight = rotations[PARENTS[index]], FRAMES[index, :, 1]
                roll = from_vector(straight * (0 if self.rolls is None else self.rolls[index]))
                rotations[index] = roll @ between(parent @ direction, straight) @ parent
        return rotations

    @cached_property
    def _segments(self) -> dict[Skeleton, Array]:
        return {}

    @cached_property
    def _hand_vertices(self) -> int:
        return int(self.faces.max()) + 1

    def _path(self, anchor: str) -> Array:
        """An anchor's segments (1 + K, B, 3)."""
        if anchor not in ANCHORS:
            raise HandspanError(f"skeleton: the model has no joint named {anchor!r}")
        path = np.zeros((len(self.anchors), len(BONES), 3))
        while parent := ANCHOR_PARENTS.get(anchor):
            bone = BONES.index(parent)
            step = self.anchors[:, ANCHORS.index(anchor)] - self.anchors[:, ANCHORS.index(parent)]
            path[:, bone], anchor = step @ self.straightening[bone].T, parent
        return path

    def _site(self, site: Site) -> Array:
        start = self._path(site.start)
        onward = site.along * (self._path(site.end) - start)
        bone = BONES.index(ANCHOR_PARENTS.get(site.end, "wrist"))
        onward[0, bone] += FRAMES[bone] @ site.aside
        onward[:, PARENTS[bone]] += site.slack * onward[:, bone]
        onward[:, bone] *= 1 - site.slack
        return start + onward


def blend(basis: Array, shape: Array) -> Array:
    """`basis` (1 + K, ...) for each `shape` (..., K)."""
    # Row by row, so that a hand's result does not depend on its batch.
    change = shape[..., None, :] @ basis[1:].reshape(len(basis) - 1, -1)
    return basis[0] + change.reshape(*shape.shape[:-1], *basis.shape[1:])


@cache
def default_model() -> HandModel:
    """The shipped hand model, derived from MakeHuman's.

    Returns:
        A `HandModel`. Its `posture(angles)` makes a `Posture`, and `joints(posture)` and `mesh(posture)` are in metres.

    Example:
        >>> model = handspan.default_model()
        >>> model.mesh(model.posture(left=True))
    """
    arrays = read_arrays(ASSET)
    kinds = {"f": np.float32, "u": np.int32}
    parts: dict[str, Any] = {name: array.astype(kinds[array.dtype.kind]) for name, array in arrays.items()}
    return HandModel(**parts)
