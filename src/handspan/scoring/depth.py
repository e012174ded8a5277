"""The depth benchmarks: mean joint error, and Algorithm 1 of Supančič and others (ICCV 2015)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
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
    """(N, J, 3) or (N, H, J, 3), as they were given."""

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

    With predictions (N, H, J, 3), such as a second set of labels, every hand is scored. Hands are paired one to one,
    those left over are missed or false, and a frame has its worst hand's error.
    """
    hands, found = np.asarray(truth, float), np.asarray(predictions, float)
    shown = np.asarray(visible, bool)
    if hands.ndim == 3:
        hands, shown = hands[:, None], shown[:, None] if shown.ndim == 2 else shown
    every_hand = found.ndim == 4
    given, found = found, found if every_hand else found[:, None]
    _check(hands, found, skeleton)
    labelled = ~np.isnan(hands).any(axis=-1)
    # A hand with no visible joint is still there to be found, and is scored on all of them.
    counted = labelled & (shown | ~(labelled & shown).any(axis=-1, keepdims=True))
    two_hands = int((labelled.any(axis=-1).sum(axis=1) > 1).sum())
    if every_hand:
        found = _assigned(hands, found)
    exists, predicted = labelled.any(axis=-1), ~np.isnan(found[..., 0, 0])

    distances = 1000 * np.linalg.norm(hands - found, axis=-1)
    seen, matched = np.where(counted, distances, 0), exists & predicted
    largest = np.where(matched, seen.max(axis=-1), np.inf)
    means = np.where(matched, seen.sum(axis=-1) / np.maximum(counted.sum(axis=-1), 1), np.inf)
    if not every_hand:
        # Algorithm 1: only the true hand nearest to the prediction counts.
        matched &= np.arange(hands.shape[1]) == means.argmin(axis=1, keepdims=True)
        largest, means = largest.min(axis=1, keepdims=True), means.min(axis=1, keepdims=True)
        exists = exists.any(axis=1, keepdims=True)
    max_errors, mean_errors = (np.where(exists | predicted, errors, 0).max(axis=1) for errors in (largest, means))
    scored = labelled & matched[..., None]
    errors, measured = np.where(scored, distances, 0).sum(axis=1), scored.sum(axis=1)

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
    whole = scored.all(axis=-1)
    reflected = procrustes(np.broadcast_to(found, hands.shape)[whole], hands[whole]).reflects
    warnings = mirror_warnings(int(reflected.sum()), int(whole.sum()))
    if two_hands and not every_hand:
        warnings.append(f"{two_hands} frame(s) have two true hands, and only the one nearer to the prediction counts")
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
        given,
    )


def _assigned(hands: Points, found: Points) -> Points:
    """`found` (N, H, J, 3) in the order that pairs the most hands with the truth's, and those most closely."""
    if found.shape != hands.shape:
        raise HandspanError(
            f"to score every hand, the predictions need the truth's shape {hands.shape}, not {found.shape}"
        )
    orders = found[:, list(permutations(range(found.shape[1])))]
    distances = np.linalg.norm(orders - hands[:, None], axis=-1)
    # An unpaired joint costs more than any distance between two hands.
    costs = np.nan_to_num(distances, nan=1e6).sum(axis=(2, 3))
    return orders[np.arange(len(found)), costs.argmin(axis=1)]


def _check(hands: Points, found: Points, skeleton: Skeleton) -> None:
    shape = (len(skeleton.joints), 3)
    if hands.shape[2:] != shape or found.shape[2:] != shape or not hands.size:
        raise HandspanError(
            f"{skeleton.name} needs joints (frames, {shape[0]}, 3), not {hands.shape[2:]} and {found.shape[2:]} a hand"
        )
    if len(found) != len(hands):
        raise HandspanError(f"there are {len(found)} predictions for {len(hands)} frames")
    broken = np.any(~np.isfinite(found).all(axis=(2, 3)) & ~np.isnan(found).all(axis=(2, 3)), axis=1)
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
