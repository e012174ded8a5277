"""Hands and forearms from lean to heavy, beyond what the hand model's shapes span."""

from dataclasses import replace
from functools import cache

import numpy as np

from handspan.core.arrays import Array
from handspan.core.mesh import Mesh
from handspan.model.anatomy import BONES, DEFAULT_HAND_SIZE
from handspan.model.hand_model import HandModel, default_model
from handspan.model.posture import Posture

# Millimetres of flesh on a hand of the default size: each part's share of what the whole hand gains, and the mean and
# deviation of what it gains alone.
_PARTS = {"fingers": (1, 0, 0.4), "thumb": (1, 0.4, 0.9), "palm": (1.5, 0.3, 1.2), "forearm": (2, 0.5, 2.5)}
_WHOLE, _LEANEST = (0.5, 1.2), -1


def skin_of_any_build(postures: Posture, random: np.random.Generator) -> Array:
    """Vertices (N, V, 3) with the forearm, each hand with more or less flesh around the same joints."""
    count, (shares, means, deviations) = len(postures.left), np.transpose(list(_PARTS.values()))
    whole = random.normal(*_WHOLE, (count, 1)).clip(_LEANEST)
    flesh = shares * whole + random.normal(means, deviations, (count, len(_PARTS)))
    return _with_flesh().skin(replace(postures, shape=np.column_stack([postures.shape, flesh])), forearm=True)


@cache
def _with_flesh() -> HandModel:
    """The hand model with a further shape for each part, which moves its skin outwards by a millimetre."""
    model = default_model()
    outwards = Mesh(model.vertices[0], model.triangles(False, forearm=True)).normals() * 0.001 / DEFAULT_HAND_SIZE
    parts = np.array([_part_of(bone) for bone in BONES])
    shapes = [model.weights[:, parts == part].sum(axis=1, keepdims=True) * outwards for part in _PARTS]
    return replace(
        model,
        vertices=np.concatenate([model.vertices, shapes], dtype=np.float32),
        anchors=np.pad(model.anchors, ((0, len(shapes)), (0, 0), (0, 0))),
    )


def _part_of(bone: str) -> str:
    if bone == "wrist" or bone.endswith("cmc"):
        return "palm"
    return "forearm" if bone == "forearm" else "thumb" if bone.startswith("thumb") else "fingers"
