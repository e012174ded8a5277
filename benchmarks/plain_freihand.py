"""FreiHAND's protocol written plainly, a sample at a time: the tests' oracle, and the speed baseline.

python benchmarks/plain_freihand.py FOLDER PRED_JSON
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.spatial import cKDTree


def align(truth: np.ndarray, found: np.ndarray, points: np.ndarray) -> np.ndarray:
    """`points`, moved by the transform that brings `found` onto `truth`."""
    a, b = truth - truth.mean(0), found - found.mean(0)
    a_norm, b_norm = np.linalg.norm(a) + 1e-8, np.linalg.norm(b) + 1e-8
    rotation, scale = orthogonal_procrustes(a / a_norm, b / b_norm)
    return (points - found.mean(0)) / b_norm @ rotation.T * scale * a_norm + truth.mean(0)


def plain_scores(true_joints: list, true_meshes: list, joints: list, meshes: list) -> dict[str, float]:
    errors, f_scores = defaultdict(list), defaultdict(list)
    for sample in zip(true_joints, true_meshes, joints, meshes, strict=True):
        xyz, verts, found_xyz, found_verts = map(np.array, sample)
        errors["xyz"].append(np.linalg.norm(xyz - found_xyz, axis=1))
        errors["xyz_al"].append(np.linalg.norm(xyz - align(xyz, found_xyz, found_xyz), axis=1))
        if len(found_verts) == len(verts):
            aligned = align(verts, found_verts, found_verts)
            errors["mesh"].append(np.linalg.norm(verts - found_verts, axis=1))
            errors["mesh_al"].append(np.linalg.norm(verts - aligned, axis=1))
        else:
            aligned = align(xyz, found_xyz, found_verts)
        tree = cKDTree(verts)
        for name, cloud in (("f_score", found_verts), ("f_al_score", aligned)):
            there, back = tree.query(cloud)[0], cKDTree(cloud).query(verts)[0]
            for mm in (5, 15):
                precision, recall = (there < mm / 1000).mean(), (back < mm / 1000).mean()
                f_scores[f"{name}_{mm}"].append(2 * precision * recall / (precision + recall or 1))

    scores = {name: float(np.mean(values)) for name, values in f_scores.items()}
    thresholds = np.linspace(0, 0.05, 100)
    for name, values in errors.items():
        distances = np.array(values)
        scores[f"{name}_mean3d"] = 100 * distances.mean()
        scores[f"{name}_auc3d"] = np.trapezoid([(distances <= t).mean() for t in thresholds], thresholds) / 0.05
    return scores


def made_up(samples: int, points: int = 778, seed: int = 0) -> tuple[np.ndarray, ...]:
    """True keypoints and meshes, then predicted ones with `points` points: noisy, scaled, turned and shifted."""
    random = np.random.default_rng(seed)
    centres = random.normal((0, 0, 0.6), 0.05, (samples, 1, 3))
    joints, meshes = (random.normal(0, (0.025, 0.04, 0.012), (samples, count, 3)) for count in (21, 778))
    warp, shift = np.eye(3) + random.normal(0, 0.08, (samples, 3, 3)), random.normal(0, 0.01, (samples, 1, 3))
    found = (joints, meshes[:, np.arange(points) % 778])
    guesses = (cloud @ warp + centres + shift + random.normal(0, 0.004, cloud.shape) for cloud in found)
    return joints + centres, meshes + centres, *guesses


def write_files(folder: Path, true_joints: np.ndarray, true_meshes: np.ndarray, *predicted: np.ndarray) -> None:
    (folder / "evaluation_xyz.json").write_text(json.dumps(true_joints.tolist()))
    (folder / "evaluation_verts.json").write_text(json.dumps(true_meshes.tolist()))
    (folder / "pred.json").write_text(json.dumps([points.tolist() for points in predicted]))


if __name__ == "__main__":
    paths = [Path(sys.argv[1]) / f"evaluation_{kind}.json" for kind in ("xyz", "verts")] + [Path(sys.argv[2])]
    xyz_list, verts_list, predictions = (json.loads(path.read_text()) for path in paths)
    print(json.dumps(plain_scores(xyz_list, verts_list, *predictions)))
