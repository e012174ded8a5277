"""The panels of FreiHAND and depth reports."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from handspan.core.errors import HandspanError
from handspan.core.geometry import Points
from handspan.core.skeletons import FREIHAND, Skeleton
from handspan.datasets.samples import Sample
from handspan.report import charts
from handspan.report.markup import Markup, figure, section, table, tag
from handspan.report.page import formatted
from handspan.scoring.depth import MARKS_MM, THRESHOLDS_MM, DepthScore
from handspan.scoring.freihand import CURVES, THRESHOLDS, FreihandScore

_WORST, _TIMELINE_POINTS = 6, 1000
_CURVE_TITLES = ("keypoints", "keypoints, aligned", "mesh", "mesh, aligned")


def freihand_panels(scores: Mapping[str, FreihandScore], truth: Points, samples: Sequence[Sample]) -> list[Markup]:
    """`samples` supply the pictures, and may be empty."""
    plots = []
    for name, title in zip(CURVES, _CURVE_TITLES, strict=True):
        lines = [None if (pck := score.curves[name]) is None else 100 * pck for score in scores.values()]
        if any(line is not None for line in lines):
            plots.append(
                figure(
                    title,
                    charts.curves(1000 * THRESHOLDS, lines, ("error, mm", "points within it, %"), range(0, 51, 10)),
                )
            )
    panels = [section("Curves", "The share of points within each distance of the truth.", *plots)]
    for method, (name, score) in enumerate(scores.items()):
        drawings = []
        for index in np.argsort(-score.errors)[:_WORST].tolist():
            pair = np.array([truth[index], score.aligned[index]])
            image, flat = None, 1000 * pair[..., :2]
            with suppress(HandspanError, IndexError):
                image, flat = samples[index].color(), samples[index].camera.project(pair)
            drawing = charts.hands(FREIHAND, flat[:1], flat[1], method, image)
            drawings.append(figure(f"sample {index}: {1000 * score.errors[index]:.1f} mm", drawing))
        panels.append(
            section(f"Worst samples of {name}", "After alignment, in colour; the truth is white or grey.", *drawings)
        )
    return panels


def depth_panels(scores: Mapping[str, DepthScore], skeleton: Skeleton, samples: Sequence[Sample]) -> list[Markup]:
    plots = [
        charts.curves(
            THRESHOLDS_MM,
            [s.curves()[f"{kind}_error"] for s in scores.values()],
            (f"{kind} joint error, mm", "frames within it, %"),
            (0, *MARKS_MM, 150, 200),
        )
        for kind in ("max", "mean")
    ]
    joints = [
        [tag("th", joint), *(tag("td", formatted(s.joint_errors[joint])) for s in scores.values())]
        for joint in skeleton.joints
    ]
    starts = np.arange(0, len(samples), -(-len(samples) // _TIMELINE_POINTS))
    peaks = [np.maximum.reduceat(score.max_errors, starts) for score in scores.values()]
    timeline = charts.curves(
        starts + 1, peaks, ("frame", "max joint error, mm"), (starts + 1)[:: len(starts) // 6 + 1].tolist(), 200, 1020
    )
    panels = [
        section("Curves", "Over visible joints. A missed or false hand is within no distance.", *plots),
        section("Timeline", "Errors over 200 mm, and infinite ones, are drawn at the top.", timeline),
        section("By joint", "Mean error in mm.", table(["", *scores], joints)),
    ]
    for method, (name, score) in enumerate(scores.items()):
        drawings = [_frame(samples[index], index, score, skeleton, method) for index in _worst_apart(score.max_errors)]
        panels.append(
            section(f"Worst frames of {name}", "By max joint error, in colour; the truth is white or grey.", *drawings)
        )
    return panels


def _frame(sample: Sample, index: int, score: DepthScore, skeleton: Skeleton, method: int) -> Markup:
    labels, found, image = [hand.joints for hand in sample.hands or ()], score.predictions[index], None
    with suppress(HandspanError):
        # The camera is the depth's wherever there is depth.
        near = float(np.nanmedian([*labels, found], axis=(0, 1))[2])
        image = charts.shaded(sample.depth(), near) if sample.depth_path else sample.color()
    project, error = sample.camera.project, score.max_errors[index]
    outcome = f"{error:.0f} mm" if np.isfinite(error) else "missed" if labels else "false hand"
    drawing = charts.hands(skeleton, list(map(project, labels)), project(found), method, image)
    return figure(f"{sample.name or f'frame {index + 1}'}: {outcome}", drawing)


def _worst_apart(errors: Points) -> list[int]:
    """The largest errors, passing over the neighbours of those already taken, which would look the same."""
    remaining, reach = errors.copy(), min(15, len(errors) // (4 * _WORST))
    chosen: list[int] = []
    while len(chosen) < _WORST and remaining.max() > 0:
        chosen.append(int(remaining.argmax()))
        remaining[max(0, chosen[-1] - reach) : chosen[-1] + reach + 1] = 0
    return chosen
