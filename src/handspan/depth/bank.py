"""An exemplar bank: voxelised hands with their poses, and its file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.npz import read_versioned, write_arrays
from handspan.depth import voxels
from handspan.depth.provenance import recorded
from handspan.model.anatomy import ANGLES

FORMAT, VERSION = "handspan exemplars", 1
_SHAPES = {
    "counts": (voxels.SIDE,) * 2,
    "joints": (21, 3),
    "rotation": (3, 3),
    "angles": (len(ANGLES),),
    "size": (),
    "left": (),
}
_DTYPES = {"counts": np.uint8, "left": np.bool_}
_ROTATE_90, _FLIP = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]], np.float16), np.diag(np.array([-1, 1, 1], np.float16))


@dataclass(frozen=True, eq=False)
class Bank:
    counts: Array
    """(N, SIDE, SIDE): the filled voxels in each column."""
    joints: Array
    """(N, 21, 3), in metres from the window's centre."""
    rotation: Array
    angles: Array
    size: Array
    left: Array

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice | Array) -> "Bank":
        return Bank(*(array[rows] for array in vars(self).values()))

    @classmethod
    def of(cls, frames: Iterable[Mapping[str, Array]], name: object = "the frames") -> "Bank":
        """An exemplar for each hand in frames that are labelled as `synth` labels them."""
        rows = []
        for frame in frames:
            surface = voxels.surface(frame["depth"], Camera(*frame["camera"].tolist()))
            for slot in np.flatnonzero(frame["visible"].any(axis=1)):
                if (position := voxels.window_on(surface, frame["joints"][slot].mean(axis=0))) is not None:
                    exemplar = (
                        voxels.counts(surface, position[None])[0],
                        frame["joints"][slot] - voxels.centres(position),
                    )
                    rows.append((*exemplar, *(frame[key][slot] for key in list(_SHAPES)[2:])))
        if not rows:
            raise HandspanError(f"{name}: no labelled hand lies on a surface within 2 m")
        return cls(
            *(
                np.array(column, _DTYPES.get(key, np.float16))
                for key, column in zip(_SHAPES, zip(*rows, strict=True), strict=True)
            )
        )

    def augmented(self) -> "Bank":
        """Augmented eightfold: the four rotations by 90 degrees about the optical axis, and their mirror images."""
        banks = [self]
        for _ in range(3):
            b = banks[-1]
            banks += [
                Bank(
                    np.rot90(b.counts, axes=(1, 2)),
                    b.joints @ _ROTATE_90.T,
                    _ROTATE_90 @ b.rotation,
                    b.angles,
                    b.size,
                    b.left,
                )
            ]
        banks += [
            Bank(b.counts[..., ::-1], b.joints @ _FLIP, _FLIP @ b.rotation @ _FLIP, b.angles, b.size, ~b.left)
            for b in banks
        ]
        return Bank(
            *(np.stack([getattr(b, key) for b in banks], axis=1).reshape(-1, *shape) for key, shape in _SHAPES.items())
        )

    def save(self, path: Path, sequences: Iterable[str] = ()) -> None:
        write_arrays(path, {"format": FORMAT, "version": VERSION, **vars(self), **recorded(sequences)})

    @classmethod
    def load(cls, path: Path) -> "Bank":
        arrays = read_versioned(path, FORMAT, VERSION, "a file from `handspan train depth --method exemplars`")
        count = arrays.get("left", np.zeros(0)).size
        for key, shape in _SHAPES.items():
            part = arrays.get(key, np.zeros(0))
            if (
                not count
                or part.shape != (count, *shape)
                or part.dtype != _DTYPES.get(key, np.float16)
                or not np.isfinite(part.max())
            ):
                raise HandspanError(f"{path}: its {key} is missing or damaged")
        return cls(*(arrays[key] for key in _SHAPES))
