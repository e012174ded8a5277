"""Deriving the hand model from MakeHuman's right hand.

MakeHuman's rig is made for animation: its knuckles are where the fingers leave the palm. They are moved back to the
heads of the metacarpals, and the skin's weights with them.
"""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array, lengths, unit
from handspan.core.mesh import Mesh
from handspan.core.npz import write_arrays
from handspan.core.rotations import from_axes
from handspan.core.skeleton import FINGERS
from handspan.model.anatomy import ANCHORS, BONES, DESCENDANTS, ENDS, FRAMES, PIVOTS, SIZE_CHAIN
from handspan.model.hand_model import HandModel
from handspan.synth.shapes import triangles
from handspan.training.makehuman import MakeHuman

SHAPES = 20
_POPULATION = 4000
_PEOPLE = [f"macrodetails/{'-'.join(kind)}" for kind in product(("african", "asian", "caucasian"), ("female", "male"))]
# Each target's (mean, deviation) over people.
_SLIDERS = {
    "hands/r-hand-fingers-diameter-incr": (0.25, 0.35),
    "hands/r-hand-fingers-length-incr": (0, 0.25),
    "hands/r-hand-fingers-distance-incr": (0, 0.25),
    "hands/measure-wrist-circ-incr": (0.5, 0.3),
    "arms/r-lowerarm-fat-incr": (0.3, 0.4),
}
# From the rig's joint to the anatomical one, in millimetres in the hand's frame. These bring the joints to where the
# landmark network puts them in renders of this mesh, which is deeper under the skin.
_CORRECTIONS = {
    "wrist": (0, 1, 2),
    "thumb_cmc": (2, -11, 13),
    "thumb_mcp": (2, 4, -1),
    "thumb_ip": (-4, 0, -2),
    "thumb_tip": (-5, -4, -3),
    "index_mcp": (-2, -13, 6),
    "middle_mcp": (2, -12, 7),
    "ring_mcp": (3, -12, 7),
    "little_mcp": (4, -11, 4),
    **{f"{finger}_pip": (0, -3, 3) for finger in FINGERS[1:]},
    **{f"{finger}_dip": (0, -3, 2) for finger in FINGERS[1:]},
    **{f"{finger}_tip": (1, -6, -4) for finger in FINGERS[1:]},
    "ring_cmc": (6, -12, -3),
    "little_cmc": (0, -12, 0),
}
# MakeHuman's little finger is short. Bones are stretched by these shares towards the usual proportions.
_STRETCHES = {"little_mcp": 0.1, "little_pip": 0.2, "little_dip": 0.1, "index_mcp": 0.04, "ring_mcp": 0.02}
_WRIST_CUT, _ARM_LENGTH = -0.02, 0.27


def derive_model(folder: Path, output: Path, seed: int) -> None:
    """Write the model made from `folder`, which is `anny/data/mpfb2` of the anny package."""
    source, random = MakeHuman(folder), np.random.default_rng(seed)
    people = np.array([source.target(f"{kind}-{age}") for kind in _PEOPLE for age in ("young", "young", "old")])
    changes = np.concatenate([people - people.mean(axis=0), [source.target(name) for name in _SLIDERS]])
    means, deviations = np.array(list(_SLIDERS.values())).T
    body = source.vertices + people.mean(axis=0) + np.tensordot(means, changes[len(people) :], 1)

    joints = _rig_joints(source, body)
    frame = from_axes(joints[9] - joints[0], joints[5] - joints[13])
    kept, faces, arm_faces, centres = _cut((body - joints[0]) @ frame, source.quads)

    def of_hand(values: Array) -> Array:
        """Values of the body's vertices as those of the model's, two of which close the wrist and the elbow."""
        return np.array([values[centres[v]].mean(axis=0) if v in centres else values[v] for v in kept])

    def points(body: Array) -> Array:
        joints = _rig_joints(source, body)
        return (np.concatenate([joints, of_hand(body)]) - joints[0]) @ frame

    mean = points(body)
    basis = np.array([points(body + change) - mean for change in changes])
    for name, millimetres in _CORRECTIONS.items():
        mean[ANCHORS.index(name)] += np.divide(millimetres, 1000)
    mean -= mean[0]
    weights = _knuckle_weights(of_hand(_rig_weights(source)), mean)
    stretches = _stretches(mean, weights)
    mean += sum(share * stretches[BONES.index(bone)] for bone, share in _STRETCHES.items())

    mixes = random.dirichlet(np.full(len(people), 0.15), _POPULATION)
    amounts = np.column_stack([mixes, random.normal(0, deviations, (_POPULATION, len(deviations)))])
    hands = mean + np.tensordot(amounts, basis, 1) + np.tensordot(_bone_variation(random), stretches, 1)
    hands *= 1 + random.normal(0, (0.04, 0, 0.07), (_POPULATION, 1, 3))
    space = _shape_space(_normalised(hands))

    nails = of_hand(source.nails())
    model = HandModel(space[:, len(ANCHORS) :], space[:, : len(ANCHORS)], weights, faces, arm_faces, nails=nails)
    model = replace(model, rolls=_rolls(model, nails))
    kinds = {"faces": np.uint16, "arm_faces": np.uint16}
    arrays = {name: value.astype(kinds.get(name, np.float32)) for name, value in vars(model).items() if np.ndim(value)}
    write_arrays(output, arrays)


def _rig_joints(source: MakeHuman, body: Array) -> Array:
    names = [
        "hand",
        *(f"finger-{finger}-{joint}" for finger in range(1, 6) for joint in range(1, 5)),
        "hand-2",
        "hand-2",
    ]
    return np.array([source.joint(body, f"r-{name}") for name in names])


def _rig_weights(source: MakeHuman) -> Array:
    """(V, B), with the rig's bones merged into ours."""
    phalanges = [bone for bone in BONES[2:] if bone not in ANCHORS[21:]]
    rig = {bone: [f"finger{index // 3 + 1}-{index % 3 + 1}"] for index, bone in enumerate(phalanges)}
    rig |= {
        "wrist": ["wrist", "metacarpal1", "metacarpal2"],
        "ring_cmc": ["metacarpal3"],
        "little_cmc": ["metacarpal4"],
    }
    weights = np.column_stack([source.weights(*(f"{name}.R" for name in rig.get(bone, []))) for bone in BONES])
    weights[:, 1] = np.maximum(0, 1 - weights.sum(axis=1))
    return weights


def _cut(vertices: Array, quads: Array) -> tuple[list[int], Array, Array, dict[int, Array]]:
    """The vertices to keep, closed triangles without and with the forearm, and the rim about each new vertex."""
    x, y, z = np.moveaxis(vertices[quads], -1, 0)
    near = (np.hypot(x, z) < 0.11).all(axis=1)
    kept: list[int] = []
    surfaces, centres = [], {}
    for number, lowest in enumerate((_WRIST_CUT, -_ARM_LENGTH)):
        part = quads[near & (y > lowest).all(axis=1)]
        edges = {(a, b) for quad in part.tolist() for a, b in zip(quad, [*quad[1:], quad[0]], strict=True)}
        rim = np.array(sorted((b, a) for a, b in edges if (b, a) not in edges))
        centre = len(vertices) + number
        centres[centre] = rim[:, 0]
        cap = np.column_stack([rim, np.full(len(rim), centre)])
        surfaces.append(np.concatenate([triangles(part), cap]))
        kept += np.setdiff1d(surfaces[-1], kept).tolist()
    renumbered = np.zeros(len(vertices) + 2, int)
    renumbered[kept] = np.arange(len(kept))
    return kept, renumbered[surfaces[0]], renumbered[surfaces[1]], centres


def _knuckle_weights(weights: Array, points: Array) -> Array:
    """Move the skinning weights beyond each corrected knuckle to its finger, and keep each vertex's four largest."""
    anchors, vertices = points[: len(ANCHORS)], points[len(ANCHORS) :]
    knuckles = [BONES.index(f"{finger}_mcp") for finger in FINGERS[1:]]
    palm = [BONES.index(bone) for bone in ("wrist", "ring_cmc", "little_cmc")]
    offsets = vertices[:, None] - anchors[PIVOTS[knuckles]]
    across = np.abs(offsets[..., 0] + 0.08 * np.arange(-1, 3) * offsets[..., 1])
    nearest = np.exp(-((across / 0.008) ** 2) + (across.min(axis=1, keepdims=True) / 0.008) ** 2)
    # The palm's side folds over a longer stretch than the knuckle's.
    beyond = np.clip(
        0.5 + (offsets[..., 1] - 0.25 * offsets[..., 2].clip(0)) / (0.02 + 0.5 * offsets[..., 2].clip(0)), 0, 1
    )
    shares = nearest / nearest.sum(axis=1, keepdims=True) * beyond**2 * (3 - 2 * beyond)
    weights[:, knuckles] += shares * weights[:, palm].sum(axis=1, keepdims=True)
    weights[:, palm] *= 1 - shares.sum(axis=1, keepdims=True)
    np.put_along_axis(weights, np.argsort(weights, axis=1)[:, :-4], 0, axis=1)
    return weights / weights.sum(axis=1, keepdims=True)


def _stretches(points: Array, weights: Array) -> Array:
    """(B, P, 3): how the anchors and vertices move as each bone doubles in length."""
    carriers = [BONES.index(next((b for b in ENDS if ENDS[b] == anchor), "wrist")) for anchor in ANCHORS]
    weights = np.concatenate([np.eye(len(BONES))[carriers], weights])
    moves = np.zeros((len(BONES), *points.shape))
    for index, bone in enumerate(BONES[2:], 2):
        start = points[PIVOTS[index]]
        span = points[ANCHORS.index(ENDS[bone])] - start
        along = np.clip((points - start) @ span / (span @ span), 0, 1)
        moves[index] = np.outer(weights @ DESCENDANTS[index] - weights[:, index] * (1 - along), span)
    return moves


def _bone_variation(random: np.random.Generator) -> Array:
    """(N, B): relative changes of bone length: shared by a finger, shared by a row of joints, and independent."""
    parts = [bone.partition("_")[::2] for bone in BONES]
    groups = [[finger == name for finger, _ in parts] for name in FINGERS]
    groups += [[finger != "thumb" and joint == name for finger, joint in parts] for name in ("mcp", "pip", "dip")]
    shared = random.normal(0, [0.06, 0.025, 0.015, 0.025, 0.05, 0.06, 0.06, 0.06], (_POPULATION, len(groups)))
    alone = [0.07 if finger == "thumb" else 0.02 for finger, _ in parts]
    return shared @ np.array(groups) + random.normal(0, alone, (_POPULATION, len(BONES)))


def _normalised(hands: Array) -> Array:
    return hands / lengths(np.diff(hands[:, SIZE_CHAIN], axis=1)).sum(axis=1)[:, None, None]


def _shape_space(hands: Array) -> Array:
    """(1 + K, P, 3): the mean and the principal components, weighted towards the joints and away from the forearm."""
    mean = hands.mean(axis=0)
    importance = np.where(mean[:, 1] > -0.1, 1, 0.1)
    importance[: len(ANCHORS)] = 12
    centred = hands - mean
    weighted = (centred * importance[:, None]).reshape(len(hands), -1)
    sketch = weighted @ weighted[:: len(hands) // 200].T
    scores = np.linalg.svd(np.linalg.qr(sketch)[0].T @ weighted, full_matrices=False)[2][:SHAPES] @ weighted.T
    scores *= np.sign(scores[:, :1]) / scores.std(axis=1, keepdims=True)
    return np.concatenate([_normalised(mean[None]), np.tensordot(scores, centred, 1) / len(hands)])


def _rolls(model: HandModel, nails: Array) -> Array:
    """The roll of each digit about its own axis that puts its nail on its back."""
    normals, rolls = Mesh(model.vertices[0], model.faces).normals(), np.zeros(len(BONES))
    for first in (BONES.index("thumb_cmc"), *(BONES.index(f"{finger}_mcp") for finger in FINGERS[1:])):
        last = first + 2
        pad = -unit((nails * model.weights[:, last]) @ normals) @ model.straightening[last].T @ FRAMES[last]
        rolls[first] = -np.arctan2(pad[0], pad[2])
    return rolls
