"""An exemplar bank: voxelised hands with their poses, windows that hold no hand, and its file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.npz import read_versioned, write_arrays
from handspan.depth import voxels
from handspan.depth.provenance import recorded
from handspan.depth.voxels import SIDE, Windows
from handspan.model.anatomy import ANGLES

FORMAT, VERSION = "handspan exemplars", 2
_SHAPES = {
    "counts": (SIDE, SIDE),
    "joints": (21, 3),
    "rotation": (3, 3),
    "angles": (len(ANGLES),),
    "size": (),
    "left": (),
}
_DTYPES = {"counts": np.uint8, "negatives": np.uint8, "left": np.bool_, "facing": np.bool_}
_FLIP = np.array([-1, 1, 1], np.float16)
# The deviations of a jittered exemplar's centre, in metres, and of its roll.
_JITTER, _ROLL_JITTER = 0.015, 0.15


@dataclass(frozen=True, eq=False)
class Bank:
    counts: Array
    """(N, SIDE, SIDE): the filled voxels in each column of an upright window."""
    joints: Array
    """(N, 21, 3), in metres in the window's frame."""
    rotation: Array
    angles: Array
    size: Array
    left: Array
    negatives: Array = field(default_factory=lambda: np.zeros((0, SIDE, SIDE), np.uint8))
    """(M, SIDE, SIDE), in random order."""
    facing: bool = True
    """Whether its windows face the camera. Those of version 1 are parallel to the image."""

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice | Array) -> "Bank":
        return replace(self, **{key: getattr(self, key)[rows] for key in _SHAPES})

    @classmethod
    def of(
        cls,
        frames: Iterable[Mapping[str, Array]],
        name: object = "the frames",
        jitter: np.random.Generator | None = None,
    ) -> "Bank":
        """An exemplar for each hand in frames that are labelled as `synth` labels them.

        With `jitter`, there are two, a little off centre as the windows of a scan are.
        """
        rows = []
        for frame in frames:
            depth, camera = frame["depth"], Camera(*frame["camera"].tolist())
            for slot in np.flatnonzero(frame["visible"].any(axis=1)):
                joints, rotation, *others = (frame[key][slot] for key in list(_SHAPES)[1:])
                if not len(points := voxels.points_around(depth, camera, centre := joints.mean(axis=0))):
                    continue
                if jitter:
                    chosen = lengths(points - jitter.normal(centre, _JITTER, (2, 1, 3))).argmin(axis=1)
                    windows = Windows.cut(depth, camera, points[chosen], jitter.normal(0, _ROLL_JITTER, 2))
                else:
                    windows = Windows.cut(depth, camera, points[:1])
                for counts, origin, axes in zip(windows.as_exemplars(), windows.centres, windows.axes, strict=True):
                    rows.append((counts, (joints - origin) @ axes, axes.T @ rotation, *others))
        if not rows:
            raise HandspanError(f"{name}: no labelled hand lies on a surface")
        columns = zip(_SHAPES, zip(*rows, strict=True), strict=True)
        parts: dict[str, Any] = {key: np.array(column, _DTYPES.get(key, np.float16)) for key, column in columns}
        return cls(**parts)

    @staticmethod
    def joined(banks: Sequence["Bank"]) -> "Bank":
        """All their exemplars, with the first one's negatives."""
        parts: dict[str, Any] = {key: np.concatenate([getattr(bank, key) for bank in banks]) for key in _SHAPES}
        return replace(banks[0], **parts)

    def with_mirror_images(self) -> "Bank":
        """Each exemplar, followed by its mirror image."""
        mirrored = replace(
            self,
            counts=self.counts[..., ::-1],
            joints=self.joints * _FLIP,
            rotation=self.rotation * np.outer(_FLIP, _FLIP),
            left=~self.left,
        )
        return Bank.joined([self, mirrored])[np.arange(2 * len(self)).reshape(2, -1).T.ravel()]

    def save(self, path: Path, sequences: Iterable[str] = ()) -> None:
        write_arrays(path, {"format": FORMAT, "version": VERSION, **vars(self), **recorded(sequences)})

    @classmethod
    def load(cls, path: Path) -> "Bank":
        arrays = read_versioned(path, FORMAT, VERSION, "a file from `handspan train depth --method exemplars`", 1)
        count = max(1, arrays.get("left", np.zeros(0)).size)
        shapes = {key: (count, *shape) for key, shape in _SHAPES.items()}
        if not (first_version := arrays.keys().isdisjoint(("negatives", "facing"))):
            shapes |= {"negatives": (arrays.get("negatives", np.zeros(0)).size // SIDE**2, SIDE, SIDE), "facing": ()}
        for key, shape in shapes.items():
            part, dtype = arrays.get(key, np.zeros(0)), _DTYPES.get(key, np.float16)
            if (
                part.shape != shape
                or part.dtype != dtype
                or not (part.max(initial=0) <= SIDE if dtype is np.uint8 else np.isfinite(part).all())
            ):
                raise HandspanError(f"{path}: its {key} is missing or damaged")
        parts: dict[str, Any] = {key: arrays[key] if shape else bool(arrays[key]) for key, shape in shapes.items()}
        return _turned_upright(cls(**parts)) if first_version else cls(**parts)


def _turned_upright(bank: Bank) -> Bank:
    """A bank of version 1, whose windows have the camera's axes."""
    axes = voxels.about_z(voxels.upright_rolls(np.ascontiguousarray(bank.counts)))
    grid, counts = np.stack(np.meshgrid(voxels.OFFSETS, voxels.OFFSETS), axis=1), np.empty(bank.counts.shape, np.uint8)
    for row, rotation in enumerate(axes[:, :2, :2]):
        x, y = (rotation @ grid + (SIDE - 1) / 2).astype(int).clip(0, SIDE - 2).swapaxes(0, 1)
        # There any reading filled a column, which widened the hand by half a voxel all round.
        counts[row] = np.minimum.reduce([bank.counts[row, y + i, x + j] for i, j in np.ndindex(2, 2)])
    joints, rotations = (part.astype(np.float16) for part in (bank.joints @ axes, axes.swapaxes(1, 2) @ bank.rotation))
    return replace(bank, counts=counts, joints=joints, rotation=rotations, facing=False)
