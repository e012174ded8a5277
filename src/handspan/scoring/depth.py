"""The depth benchmarks: mean joint error, and Algorithm 1 of Supančič and others (ICCV 2015)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handspan.core.errors import HandspanError
from handspan.core.geometry import Points, procrustes
from handspan.core.skeletons import Skeleton
from handspan.core.units import TYPICAL_DEPTH, check_unit
from handspan.scoring.score import Floats, Ratio, Score, mirror_warnings

THRESHOLDS_MM = np.arange(201)
MARKS_MM = (20, 50, 100)
# Resampling fewer sequences than this says nothing, so they are cut into runs of frames.
_MIN_SEQUENCES, _RUN_FRAMES = 5, 100


@dataclass(frozen=True, eq=False)
class DepthScore(Score):
    """Errors are in millimetres and shares in percent."""

    joint_errors: dict[str, float | None]
    max_errors: Floats
    """(N,), over each frame's visible joints: 0 if it rightly has no hand, infinite for a miss or a false hand."""
    mean_errors: Floats
    predictions: Points
    """(N, J, 3), as they were given."""

    def curves(self) -> dict[str, Floats]:
        """The percentage of frames within each of `THRESHOLDS_MM`."""
        errors = {"max_error": self.max_errors, "mean_error": self.mean_errors}
        return {k: 100 * np.searchsorted(np.sort(e), THRESHOLDS_MM, side="right") / len(e) for k, e in errors.items()}

    def as_dict(self) -> dict[str, Any]:
        curves = {name: curve.tolist() for name, curve in self.curves().items()}
        details = {"joint_errors_mm": self.joint_errors, "curves": {"thresholds_mm": THRESHOLDS_MM.tolist(), **curves}}
        return super().as_dict() | details


def score_depth(
    truth: ArrayLike,
    predictions: ArrayLike,
    skeleton: Skeleton,
    visible: ArrayLike = True,
    sequences: Sequence[str] | None = None,
) -> DepthScore:
    """Score each frame's most confident hand (N, J, 3) against the nearest of its true hands (N, [H,] J, 3).

    Points are in metres in the camera's frame. A hand that is all NaN is absent; in the truth, one NaN joint is
    unlabelled. `visible` (N, H, J) marks the joints that Algorithm 1 counts.
    """
    hands, found = np.asarray(truth, float), np.asarray(predictions, float)
    shown = np.asarray(visible, bool)
    if hands.ndim == 3:
        hands, shown = hands[:, None], shown[:, None] if shown.ndim == 2 else shown
    _check(hands, found, skeleton)
    labelled = ~np.isnan(hands).any(axis=-1)
    # A hand with no visible joint is still there to be found, and is scored on all of them.
    counted = labelled & (shown | ~(labelled & shown).any(axis=-1, keepdims=True))
    exists, predicted = labelled.any(axis=(1, 2)), ~np.isnan(found[:, 0, 0])
    matched = exists & predicted

    distances = 1000 * np.linalg.norm(hands - found[:, None], axis=-1)
    seen, usable = np.where(counted, distances, 0), counted.any(axis=-1) & matched[:, None]
    largest = np.where(usable, seen.max(axis=-1), np.inf)
    means = np.where(usable, seen.sum(axis=-1) / np.maximum(counted.sum(axis=-1), 1), np.inf)
    max_errors, mean_errors = (np.where(exists | predicted, errors.min(axis=1), 0) for errors in (largest, means))
    nearest = np.arange(len(hands)), means.argmin(axis=1)
    errors, measured = np.nan_to_num(distances[nearest]), labelled[nearest] & matched[:, None]

    unit, groups = _resampling_units(sequences or [""] * len(hands))
    statistics = {
        "mean_error_mm": Ratio(np.bincount(groups, errors.sum(axis=1)), np.bincount(groups, measured.sum(axis=1)))
    }
    for name, values in (("max_error", max_errors), ("mean_error", mean_errors)):
        for mark in MARKS_MM:
            statistics[f"{name}_within_{mark}mm"] = Ratio(
                100 * np.bincount(groups, values <= mark), np.bincount(groups)
            )
    missed, false = int((exists & ~predicted).sum()), int((predicted & ~exists).sum())
    whole = measured.all(axis=1)
    warnings = mirror_warnings(int(procrustes(found[whole], hands[nearest][whole]).reflects.sum()), int(whole.sum()))
    if missed or false:
        warnings.append(
            f"{missed} missed and {false} false hands are infinite errors in the curves, and not in mean_error_mm"
        )
    by_joint = zip(skeleton.joints, errors.sum(axis=0).tolist(), measured.sum(axis=0).tolist(), strict=True)
    return DepthScore(
        statistics,
        unit,
        int(groups.max()) + 1,
        {"frames": len(hands), "missed_hands": missed, "false_hands": false},
        warnings,
        {joint: total / count if count else None for joint, total, count in by_joint},
        max_errors,
        mean_errors,
        found,
    )


def _check(hands: Points, found: Points, skeleton: Skeleton) -> None:
    shape = (len(skeleton.joints), 3)
    if hands.shape[2:] != shape or found.shape[1:] != shape or not hands.size:
        raise HandspanError(
            f"{skeleton.name} needs joints (frames, {shape[0]}, 3), not {hands.shape} and {found.shape}"
        )
    if len(found) != len(hands):
        raise HandspanError(f"there are {len(found)} predictions for {len(hands)} frames")
    broken = ~np.isfinite(found).all(axis=(1, 2)) & ~np.isnan(found).all(axis=(1, 2))
    if (bad := np.flatnonzero(broken | np.isinf(hands).any(axis=(1, 2, 3)))).size:
        raise HandspanError(f"frame {bad[0] + 1} holds NaN or infinity in some joints")
    for whose, points in (("true", hands), ("predicted", found)):
        if (depths := points[..., 2][~np.isnan(points[..., 2])]).size:
            check_unit(f"the {whose} joints", float(np.median(depths)), TYPICAL_DEPTH, "metres")


def _resampling_units(sequences: Sequence[str]) -> tuple[str, NDArray[np.intp]]:
    names, groups = np.unique(sequences, return_inverse=True)
    if len(names) >= _MIN_SEQUENCES:
        return "sequence", groups
    runs = groups * len(groups) + np.arange(len(groups)) // _RUN_FRAMES
    return f"run of {_RUN_FRAMES} frames", np.unique(runs, return_inverse=True)[1]
