"""FreiHAND's protocol: keypoint and mesh errors, PCK, AUC and F-scores, with and without alignment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handspan.core.errors import HandspanError
from handspan.core.geometry import Points, Similarity, procrustes
from handspan.core.parallel import forked_map
from handspan.core.units import check_unit
from handspan.scoring.neighbours import f_scores
from handspan.scoring.score import Floats, Ratio, Score, mirror_warnings

THRESHOLDS = np.linspace(0, 0.05, 100)
F_MILLIMETRES = (5, 15)
CURVES = ("xyz", "xyz_al", "mesh", "mesh_al")
_F_NAMES = [f"{name}_{mm}" for mm in F_MILLIMETRES for name in ("f_score", "f_al_score")]
# The root mean square distance of a hand's joints from their centre.
_HAND_SPREAD = 0.05
_BATCH = 32
Meshes = Sequence[ArrayLike] | NDArray[Any]


@dataclass(frozen=True, eq=False)
class FreihandScore(Score):
    """Figures have the official names and units: means are in centimetres."""

    curves: dict[str, Floats | None]
    """The share of points within each of `THRESHOLDS`, for each of `CURVES`."""
    aligned: Points
    """(N, 21, 3), the predicted keypoints after alignment."""
    errors: Floats
    """(N,), each sample's mean aligned keypoint error in metres."""


def score_freihand(
    true_joints: ArrayLike,
    joints: ArrayLike,
    true_meshes: Meshes | None = None,
    meshes: Meshes | None = None,
    workers: int = 1,
) -> FreihandScore:
    """Score keypoints (N, 21, 3) and, if both sides have them, N point clouds (V, 3), all in metres.

    On Linux, `workers` processes share the meshes.
    """
    truth, found = np.asarray(true_joints, float), np.asarray(joints, float)
    _check_keypoints(truth, found)
    alignment = procrustes(found, truth)
    aligned, reflected = alignment(found), int(alignment.reflects.sum())
    summaries = {"xyz": _summary(truth, found), "xyz_al": _summary(truth, aligned)}
    f, warnings = np.empty((0, len(_F_NAMES))), mirror_warnings(reflected, len(truth))
    if true_meshes is not None and meshes is not None:
        for whose, clouds in (("true", true_meshes), ("predicted", meshes)):
            if len(clouds) != len(truth):
                raise HandspanError(f"there are {len(clouds)} {whose} meshes for {len(truth)} samples")
        spans = [range(start, min(start + _BATCH, len(truth))) for start in range(0, len(truth), _BATCH)]
        batches = forked_map(partial(_score_meshes, true_meshes, meshes, alignment), spans, workers)
        f = np.concatenate([scores for scores, _ in batches])
        if all(by_index for _, by_index in batches):
            summaries |= {name: np.concatenate([by_index[name] for _, by_index in batches]) for name in CURVES[2:]}
        else:
            warnings.append("the meshes differ from the truth's in their number of points, so only F-scores apply")

    undefined = Ratio(np.zeros(len(truth)), 0)
    statistics = {}
    for name in CURVES:
        summary = summaries.get(name)
        statistics[f"{name}_mean3d"] = undefined if summary is None else Ratio(100 * summary[:, 0], 1)
        statistics[f"{name}_auc3d"] = undefined if summary is None else Ratio(_auc(summary[:, 1:]), 1)
    statistics |= {name: Ratio(f[:, column], 1) if len(f) else undefined for column, name in enumerate(_F_NAMES)}
    return FreihandScore(
        statistics,
        "sample",
        len(truth),
        {"samples": len(truth), "reflected_samples": reflected},
        warnings,
        {name: summaries[name][:, 1:].mean(axis=0) if name in summaries else None for name in CURVES},
        aligned,
        summaries["xyz_al"][:, 0],
    )


def _check_keypoints(truth: Points, found: Points) -> None:
    for whose, points in (("true", truth), ("predicted", found)):
        if points.shape[1:] != (21, 3) or not len(points):
            raise HandspanError(f"the {whose} keypoints must have the shape (samples, 21, 3), not {points.shape}")
        if (bad := np.flatnonzero(~np.isfinite(points).all(axis=(1, 2)))).size:
            raise HandspanError(f"the {whose} keypoints of sample {bad[0]} hold NaN or infinity")
        check_unit(f"the {whose} keypoints", _spread(points), _HAND_SPREAD, "metres")
    if len(found) != len(truth):
        raise HandspanError(f"there are {len(found)} predictions for {len(truth)} samples")


def _spread(points: Points) -> float:
    return float(np.median(np.sqrt(points.var(axis=-2).sum(axis=-1))))


def _summary(truth: Points, found: Points) -> Floats:
    """For each sample, the mean error and then the share of points within each threshold."""
    offsets = truth - found
    errors = np.sqrt(np.einsum("...i,...i->...", offsets, offsets))
    within = [np.searchsorted(row, THRESHOLDS, side="right") for row in np.sort(errors)]
    return np.column_stack([errors.mean(axis=1), np.divide(within, errors.shape[1])])


def _auc(pck: Floats) -> Floats:
    return np.trapezoid(pck, THRESHOLDS, axis=-1) / THRESHOLDS[-1]


def _score_meshes(
    truths: Meshes, meshes: Meshes, by_joints: Similarity, span: range
) -> tuple[Floats, dict[str, Floats]]:
    """Some samples' F-scores and, if their points correspond by index, their error summaries."""
    wanted, found = (
        [_cloud(truths, index, "true") for index in span],
        [_cloud(meshes, index, "predicted") for index in span],
    )
    for whose, clouds in (("true", wanted), ("predicted", found)):
        if len(clouds[0]):
            check_unit(f"the {whose} meshes", _spread(clouds[0]), _HAND_SPREAD, "metres")
    corresponds = [len(truth) == len(cloud) > 0 for truth, cloud in zip(wanted, found, strict=True)]
    aligned = [
        (procrustes(cloud, truth) if by_index else Similarity(by_joints.linear[index], by_joints.offset[index]))(cloud)
        for index, truth, cloud, by_index in zip(span, wanted, found, corresponds, strict=True)
    ]
    radii = np.divide(F_MILLIMETRES, 1000)
    f = [[f_scores(truth, cloud, radii) for cloud in pair] for truth, *pair in zip(wanted, found, aligned, strict=True)]
    summaries = {}
    if all(corresponds) and len(set(map(len, wanted))) == 1:
        summaries = {
            name: _summary(np.stack(wanted), np.stack(c)) for name, c in (("mesh", found), ("mesh_al", aligned))
        }
    return np.transpose(f, (0, 2, 1)).reshape(len(span), -1), summaries


def _cloud(clouds: Meshes, index: int, whose: str) -> Points:
    cloud = np.asarray(clouds[index], float)
    if cloud.size and (cloud.shape[1:] != (3,) or not np.isfinite(cloud).all()):
        raise HandspanError(
            f"the {whose} mesh of sample {index} must be finite points (V, 3), not {cloud.shape} or NaN"
        )
    return cloud.reshape(-1, 3)
