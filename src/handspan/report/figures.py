"""The table of figures, as the terminal and the page both show it."""

import re
from collections.abc import Mapping

from handspan.scoring.score import RESAMPLES, Interval, Intervals, Score

# The first pattern that a figure's name holds gives its unit.
_UNITS = {
    "_within_": "% of frames",
    "_accuracy|^event_": "%",
    "_lag_": "s",
    "_per_minute": "per minute",
    "_mm$": "mm",
    "_mean3d": "cm",
    "_auc3d|^f_": "0 to 1",
}


def unit_of(name: str) -> str:
    return next(unit for pattern, unit in _UNITS.items() if re.search(pattern, name))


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
