"""Deriving low-polygon bodies from MakeHuman's, for synthetic scenes. They have no arms; scenes add their own."""

from itertools import product
from pathlib import Path

import numpy as np

from handspan.core.npz import write_arrays
from handspan.synth.shapes import triangles
from handspan.training.makehuman import MakeHuman

# Decimation by vertex clustering. Faces are a common false positive of hand detectors, so the head keeps more detail.
_HEAD_CELL, _BODY_CELL = 0.016, 0.045


def derive_bodies(folder: Path, output: Path) -> None:
    """Write bodies in metres, y up and facing z. The last two vertices are the shoulders, with the origin between."""
    source = MakeHuman(folder)
    bodies = np.array(
        [
            source.vertices
            + source.target(f"macrodetails/{people}-{sex}-young")
            + source.target(f"macrodetails/universal-{sex}-young-averagemuscle-{build}weight")
            for people, sex, build in product(("african", "asian", "caucasian"), ("female", "male"), ("min", "max"))
        ]
    )
    shoulders = np.stack([source.joint(bodies, f"{side}-shoulder") for side in "rl"], axis=1)
    mean = bodies.mean(axis=0) - shoulders.mean(axis=(0, 1))
    reach = np.abs(shoulders[..., 0]).mean() + 0.035
    quads = source.quads[~((np.abs(mean[:, 0]) > reach) & (mean[:, 1] > -0.6))[source.quads].any(axis=1)]
    used, corners = np.unique(triangles(quads), return_inverse=True)
    head = mean[used, 1:2] > 0.09
    cells = np.column_stack([head, np.floor(mean[used] / np.where(head, _HEAD_CELL, _BODY_CELL))])
    merged = np.unique(cells, axis=0, return_inverse=True)[1]
    faces = np.unique(merged[corners], axis=0)
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    members = np.eye(merged.max() + 1, dtype=np.float32)[merged].T
    vertices = np.concatenate([members @ bodies[:, used] / members.sum(axis=1, keepdims=True), shoulders], axis=1)
    vertices -= shoulders.mean(axis=1, keepdims=True)
    write_arrays(output, {"vertices": vertices.astype(np.float16), "faces": faces.astype(np.uint16)})
