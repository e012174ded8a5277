"""What every protocol gives: named figures with bootstrap intervals over videos or sequences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handspan.core.errors import HandspanError

Floats = NDArray[np.float64]
Interval = tuple[float, float] | None
RESAMPLES = 1000


class Statistic(Protocol):
    def over(self, counts: Floats) -> Floats:
        """Its value for each row of `counts` (R, units), which says how often each unit is drawn. NaN if undefined."""
        ...


@dataclass(frozen=True, eq=False)
class Ratio:
    """A sum over units divided by another."""

    top: ArrayLike
    bottom: ArrayLike

    def over(self, counts: Floats) -> Floats:
        bottom = counts @ np.broadcast_to(self.bottom, counts.shape[1])
        return counts @ np.asarray(self.top, float) / np.where(bottom > 0, bottom, np.nan)


@dataclass(frozen=True, eq=False)
class Median:
    """The median of all the units' values."""

    values: Sequence[Sequence[float]]

    def over(self, counts: Floats) -> Floats:
        pooled, sizes = np.concatenate(self.values), [len(values) for values in self.values]
        drawn = (np.repeat(pooled, np.repeat(row.astype(int), sizes)) for row in counts)
        return np.array([np.median(values) if len(values) else np.nan for values in drawn])


def measured(statistic: Statistic, units: int) -> float | None:
    """Its value with each unit drawn once, or `None` if there was nothing to measure."""
    value = float(statistic.over(np.ones((1, units)))[0])
    return None if np.isnan(value) else value


@dataclass(frozen=True, eq=False)
class Score:
    """`score[name]` is a figure, or `None` if there was nothing to measure."""

    statistics: Mapping[str, Statistic]
    unit: str
    """What intervals resample, such as "video"."""
    units: int
    counts: Mapping[str, int]
    warnings: Sequence[str]
    """Signs of a mistake that the figures alone would hide."""

    def __getitem__(self, name: str) -> float | None:
        return measured(self.statistics[name], self.units)

    @property
    def figures(self) -> dict[str, float | None]:
        return {name: self[name] for name in self.statistics}

    def as_dict(self) -> dict[str, Any]:
        """Everything, ready for JSON."""
        return {**self.figures, **self.counts, "warnings": list(self.warnings)}


@dataclass(frozen=True)
class Intervals:
    """95% bootstrap intervals of one method's figures, and of their differences from the first method's."""

    figures: dict[str, Interval]
    differences: dict[str, Interval]


def compare(scores: Sequence[Score], seed: int = 0) -> list[Intervals]:
    """Intervals for scores against one truth. All share each resampling, so the differences are paired."""
    first = scores[0]
    if any(score.units != first.units or score.statistics.keys() != first.statistics.keys() for score in scores):
        raise HandspanError("scores: only those of one protocol against one truth can be compared")
    random, batches = np.random.default_rng(seed), 20
    drawn: list[dict[str, list[Floats]]] = [{name: [] for name in first.statistics} for _ in scores]
    for _ in range(batches):
        counts = random.multinomial(first.units, np.full(first.units, 1 / first.units), RESAMPLES // batches)
        for score, values in zip(scores, drawn, strict=True):
            for name, statistic in score.statistics.items():
                values[name].append(statistic.over(counts.astype(float)))

    def interval(values: Floats) -> Interval:
        defined = values[np.isfinite(values)]
        if first.units < 2 or not len(defined):
            return None
        low, high = np.percentile(defined, [2.5, 97.5]).tolist()
        return low, high

    return [
        Intervals(
            {name: interval(np.ravel(parts)) for name, parts in values.items()},
            {name: interval(np.ravel(parts) - np.ravel(drawn[0][name])) for name, parts in values.items()},
        )
        for values in drawn
    ]


def warning_lines(scores: Mapping[str, Score]) -> list[str]:
    """Each warning once, after the names of the methods that have it."""
    methods: dict[str, list[str]] = {}
    for name, score in scores.items():
        for warning in score.warnings:
            methods.setdefault(warning, []).append(name)
    return [f"{', '.join(names)}: {warning}" for warning, names in methods.items()]


def mirror_warnings(reflected: int, hands: int) -> list[str]:
    """Flat or badly predicted hands now and then fit better reflected; most of them doing so is a mistake."""
    if reflected <= hands / 2:
        return []
    return [f"{reflected} of {hands} hands fit the truth best as mirror images: is an axis or the side flipped?"]
