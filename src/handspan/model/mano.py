"""A user's own `MANO_RIGHT.pkl` as a hand model."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from handspan.core.arrays import Array, lengths, unit
from handspan.core.errors import HandspanError, error_context
from handspan.core.rotations import from_axes
from handspan.model.anatomy import ANCHORS, BONES, SIZE_CHAIN
from handspan.model.hand_model import HandModel

MAX_BYTES = 2**26
_VERTICES = 778
_JOINTS = (
    "wrist",
    *(f"{finger}_{joint}" for finger in ("index", "middle", "little", "ring") for joint in ("mcp", "pip", "dip")),
    *("thumb_cmc", "thumb_mcp", "thumb_ip"),
)
# The vertices that FreiHAND takes as fingertips.
_TIPS = {"thumb_tip": 744, "index_tip": 320, "middle_tip": 443, "ring_tip": 555, "little_tip": 672}


class _Inert:
    """Stands for every class and function that the pickle names, and only remembers what it is given."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # A class of its own each time, since a pickle can change the attributes of what it is given.
        return type("Inert", (_Inert,), {})


def read_mano(path: Path) -> HandModel:
    """Nothing that the file names is imported or called."""
    faults = (pickle.UnpicklingError, EOFError, LookupError, ValueError, TypeError, AttributeError)
    with error_context(path, "is not MANO's right hand", *faults, ArithmeticError, MemoryError, RecursionError):
        if path.stat().st_size > MAX_BYTES:
            raise HandspanError(f"{path}: is over the limit of {MAX_BYTES // 2**20} MiB for a MANO file")
        stored = _Reader(io.BytesIO(path.read_bytes()), encoding="latin1").load()

        def part(name: str, *shape: int) -> Array:
            if name not in stored:
                raise ValueError(f"it has no {name}")
            values = _array(stored[name])
            if values.shape != values.reshape(shape).shape or not np.isfinite(values).all():
                raise ValueError(f"its {name} has the shape {values.shape}, or is not finite")
            return values

        shapes = np.moveaxis(part("shapedirs", _VERTICES, 3, -1), 2, 0)
        vertices = np.concatenate([part("v_template", _VERTICES, 3)[None], shapes])
        faces = np.arange(_VERTICES, dtype=np.int32)[part("f", -1, 3).astype(int)]
        regressor, weights = part("J_regressor", len(_JOINTS), _VERTICES), part("weights", _VERTICES, len(_JOINTS))
        with np.errstate(all="raise"):
            return _model(vertices, faces, regressor, weights, part("posedirs", _VERTICES, 3, 135))


def _array(value: Any) -> Array:
    """The numbers in what was a NumPy array, a SciPy matrix of compressed columns, or a chumpy array or selection."""
    state = value.state
    if isinstance(state, dict) and "indptr" in state:
        matrix, starts = np.zeros((len(_JOINTS), _VERTICES)), _array(state["indptr"])
        columns = np.searchsorted(starts, np.arange(len(_array(state["data"]))), "right") - 1
        matrix[_array(state["indices"]), columns] = _array(state["data"])
        return matrix
    if isinstance(state, dict) and "idxs" in state:
        return _array(state["a"]).ravel()[_array(state["idxs"])].reshape(state["preferred_shape"])
    if isinstance(state, dict):
        return _array(state["x"])
    if state is None:
        # Pickle protocol 5 passes a contiguous array's buffer to a function, with its axes' order if that is unusual.
        data, kind, shape, order, *axes = value.arguments
    else:
        _, shape, kind, fortran, data = state
        order, axes = "F" if fortran else "C", []
    # Python 2 wrote bytes as text, and Python 3 writes them so for it.
    data = data.arguments[0] if isinstance(data, _Inert) else data
    values = np.frombuffer(data.encode("latin1") if isinstance(data, str) else data, kind.state[1] + kind.arguments[0])
    return values.reshape(shape).transpose(axes[0]) if order == "K" else values.reshape(shape, order=order)


def _model(vertices: Array, faces: Array, regressor: Array, weights: Array, corrections: Array) -> HandModel:
    named = dict(zip(_JOINTS, (regressor @ vertices).swapaxes(0, 1), strict=True))
    named |= {name: vertices[:, vertex] for name, vertex in _TIPS.items()}
    # MANO's palm is rigid, so the bones that would cup it get no length.
    anchors = np.stack([named.get(name, named[name.replace("cmc", "mcp")]) for name in ANCHORS], axis=1)
    frame = from_axes(anchors[0, 9] - anchors[0, 0], anchors[0, 5] - anchors[0, 13])
    points = (np.concatenate([anchors, vertices], axis=1) - anchors[:, :1]) @ frame
    if points[0, 1:5, 2].sum() < 0:
        raise ValueError("it is a left hand; the right one serves for both")

    chain = np.diff(points[:, SIZE_CHAIN], axis=1)
    size = lengths(chain[0]).sum()
    # Size is a parameter of its own, so each shape's effect on it is taken out.
    points[1:] -= (chain[1:] * unit(chain[0])).sum(axis=(1, 2))[:, None, None] / size * points[0]
    points = (points / size).astype(np.float32)
    ours = np.eye(len(BONES))[[BONES.index(joint) for joint in _JOINTS]]
    rotated = np.einsum(
        "vxjab,xy,ac,bd->jcdvy", corrections.reshape(_VERTICES, 3, -1, 3, 3), frame, frame, frame, optimize=True
    )
    return HandModel(
        points[:, len(ANCHORS) :],
        points[:, : len(ANCHORS)],
        (weights @ ours).astype(np.float32),
        faces,
        pose_corrections=np.tensordot(ours[1:].T, rotated / size, 1),
        mano_joints=True,
    )
