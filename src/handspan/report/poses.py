"""The panels of FreiHAND and depth reports."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from handspan.core.errors import HandspanError
from handspan.core.geometry import Points
from handspan.core.skeletons import FREIHAND, Skeleton
from handspan.datasets.samples import Sample
from handspan.report import charts
from handspan.report.figures import formatted
from handspan.report.markup import Markup, figure, section, table, tag
from handspan.scoring.depth import MARKS_MM, THRESHOLDS_MM, DepthScore
from handspan.scoring.freihand import CURVES, THRESHOLDS, FreihandScore

_WORST, _TIMELINE_POINTS = 6, 1000
_CURVE_TITLES = ("keypoints", "keypoints, aligned", "mesh", "mesh, aligned")


def freihand_panels(scores: Mapping[str, FreihandScore], truth: Points, samples: Sequence[Sample]) -> list[Markup]:
    """`samples` supply the images, and may be empty."""
    plots = []
    for name, title in zip(CURVES, _CURVE_TITLES, strict=True):
        lines = {
            f"{method}: mean {formatted(score[f'{name}_mean3d'])} cm, AUC {formatted(score[f'{name}_auc3d'])}": (
                None if (pck := score.curves[name]) is None else 100 * pck
            )
            for method, score in scores.items()
        }
        plots += charts.plot(f"{title} ({name})", 100 * THRESHOLDS, lines, ("error, cm", "points within it, %"))
    panels = [section("PCK curves", "The share of points within each distance of the truth.", *plots)]
    for method, (name, score) in enumerate(scores.items()):
        drawings = []
        for index in np.argsort(-score.errors)[:_WORST].tolist():
            pair = np.array([truth[index], score.aligned[index]])
            image, flat = None, 1000 * pair[..., :2]
            with suppress(HandspanError, IndexError):
                image, flat = samples[index].color(), samples[index].camera.project(pair)
            drawing = charts.hands(FREIHAND, [flat[0]], [flat[1]], method, image)
            drawings.append(figure(f"sample {index}: {100 * score.errors[index]:.2f} cm", drawing, "sample"))
        note = "By mean keypoint error after alignment. The aligned prediction is in colour, the truth white or grey."
        panels.append(section(f"Worst samples of {name}", note, *drawings))
    return panels


def depth_panels(scores: Mapping[str, DepthScore], skeleton: Skeleton, samples: Sequence[Sample]) -> list[Markup]:
    panels = [_success_curves(scores), _errors_by_frame(scores, len(samples)), _errors_by_joint(scores, skeleton)]
    for method, (name, score) in enumerate(scores.items()):
        drawings = [_frame(samples[index], index, score, skeleton, method) for index in _worst_apart(score.max_errors)]
        note = "Some missed or false hands, then the largest max joint errors, skipping neighbouring frames. "
        note += "The prediction is in colour, the truth white or grey."
        panels.append(section(f"Worst frames of {name}", note if drawings else "No frame has an error.", *drawings))
    return panels


def _success_curves(scores: Mapping[str, DepthScore]) -> Markup:
    plots = []
    for kind in ("max", "mean"):
        lines = {}
        for method, score in scores.items():
            curve = score.curves()[f"{kind}_error"]
            lines[f"{method}: {', '.join(f'{curve[mm]:.1f}% within {mm} mm' for mm in MARKS_MM)}"] = curve
        axes = (f"{kind} joint error, mm", "frames within it, %")
        plots += charts.plot(f"{kind}_error", THRESHOLDS_MM, lines, axes, (0, *MARKS_MM, 150, 200))
    return section("Success curves", "Over visible joints. A missed or false hand is within no distance.", *plots)


def _errors_by_frame(scores: Mapping[str, DepthScore], frames: int) -> Markup:
    step = -(-frames // _TIMELINE_POINTS)
    starts = np.arange(0, frames, step)
    peaks = {method: np.maximum.reduceat(score.max_errors, starts) for method, score in scores.items()}
    note = "Errors over 200 mm, and missed or false hands, are drawn at the top."
    if step > 1:
        note += f" Each point is the worst of {step} frames."
    plot = charts.plot("max_error", starts + 1, peaks, ("frame", "max joint error, mm"), top=200, wide=True)
    return section("Timeline", note, *plot)


def _errors_by_joint(scores: Mapping[str, DepthScore], skeleton: Skeleton) -> Markup:
    errors = {joint: [score.joint_errors[joint] for score in scores.values()] for joint in skeleton.joints}
    errors["all (mean_error_mm)"] = [score["mean_error_mm"] for score in scores.values()]
    rows = [[tag("th", name), *(tag("td", formatted(value)) for value in row)] for name, row in errors.items()]
    note = "Mean error in mm over the hands that were found, with hidden joints too."
    return section("By joint", note, table(["", *scores], rows))


def _frame(sample: Sample, index: int, score: DepthScore, skeleton: Skeleton, method: int) -> Markup:
    labels, image = [hand.joints for hand in sample.hands or ()], None
    found = [hand for hand in score.predictions[index].reshape(-1, len(skeleton.joints), 3) if np.isfinite(hand).all()]
    with suppress(HandspanError):
        # The camera is the depth's wherever there is depth.
        near = float(np.nanmedian([*labels, *found], axis=(0, 1))[2])
        image = charts.shaded(sample.depth(), near) if sample.depth_path else sample.color()
    project, error = sample.camera.project, score.max_errors[index]
    outcome = f"{error:.0f} mm" if np.isfinite(error) else "missed hand" if len(labels) > len(found) else "false hand"
    drawing = charts.hands(skeleton, list(map(project, labels)), list(map(project, found)), method, image)
    return figure(f"{sample.name or f'frame {index + 1}'}: {outcome}", drawing, "sample")


def _worst_apart(errors: Points) -> list[int]:
    """The largest errors, passing over the neighbours of those already taken, which would look the same.

    Missed and false hands take at most half of the places, unless there is nothing else to show.
    """
    remaining, reach = errors.copy(), min(15, len(errors) // (4 * _WORST))
    chosen: list[int] = []
    while len(chosen) < _WORST and remaining.max() > 0:
        chosen.append(int(remaining.argmax()))
        remaining[max(0, chosen[-1] - reach) : chosen[-1] + reach + 1] = 0
        if len(chosen) == _WORST // 2 and remaining[np.isfinite(remaining)].any():
            remaining[np.isinf(remaining)] = 0
    return chosen
