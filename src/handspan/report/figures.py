"""The table of figures, as the terminal and the page both show it."""

import re
from collections.abc import Mapping

from handspan.scoring.score import RESAMPLES, Interval, Intervals, Score

# The first pattern that a figure's name holds gives its unit and meaning.
_FIGURES = {
    "levenshtein": ("%", "1 \N{MINUS SIGN} edits / gestures"),
    "isolated": ("%", "gestures given the right class"),
    "detection": ("%", "segments rightly called a gesture or none"),
    "precision": ("%", "events that are right"),
    "recall": ("%", "gestures that got their event"),
    "_lag_": ("s", "median; negative is early"),
    "wrong_events_": ("per minute", "with pointing"),
    "wrong_actions_": ("per minute", "without pointing"),
    "^max_error_within": ("% of frames", "by the worst visible joint"),
    "^mean_error_within": ("% of frames", "by the mean of the visible joints"),
    "mean_error_mm": ("mm", "over the hands that were found"),
    "_al_mean3d": ("cm", "mean error after Procrustes alignment"),
    "_mean3d": ("cm", "mean error in the camera's frame"),
    "_auc3d": ("0 to 1", "area under the PCK curve up to 5 cm"),
    "^f_": ("0 to 1", "the mesh's F-score at that many mm"),
}


def unit_and_meaning(name: str) -> tuple[str, str]:
    return next(described for pattern, described in _FIGURES.items() if re.search(pattern, name))


def formatted(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def measured_figures(scores: Mapping[str, Score]) -> list[str]:
    """The names of the figures that at least one of the scores has."""
    first = next(iter(scores.values()))
    return [name for name in first.statistics if any(score[name] is not None for score in scores.values())]


def interval_lines(intervals: Intervals, name: str, first: bool) -> list[str]:
    """A figure's interval and, unless it is the first method's, that of its difference from the first."""

    def span(interval: Interval, sign: str = "") -> str:
        return "{:{sign}.3f} to {:{sign}.3f}".format(*interval, sign=sign) if interval else ""

    difference = "" if first else span(intervals.differences[name], "+")
    return [line for line in (span(intervals.figures[name]), difference and f"vs first {difference}") if line]


def interval_note(score: Score) -> str:
    if score.units < 2:
        return f"No intervals: there is only one {score.unit} to resample."
    return f"95% intervals from {RESAMPLES} resamplings by {score.unit} ({score.units})."
