"""The page around a protocol's panels, with the table of figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from handspan.core.files import replacing
from handspan.report.markup import Markup, colour, section, table, tag
from handspan.scoring.score import RESAMPLES, Interval, Intervals, Score

_STYLE = Markup("""
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1e21; max-width: 1120px; margin: 2em auto; padding: 0 1em }
h2 { margin: 1.6em 0 .1em } p, figcaption, small { color: #5f6368 } p { margin: 0 0 .8em }
.row { display: flex; flex-wrap: wrap; gap: 14px; overflow-x: auto } figure { margin: 0; max-width: 100% }
figcaption { font-size: 13px; overflow-wrap: anywhere; width: 0; min-width: 100% }
svg { max-width: 100%; font-size: 12px; display: block } .grid { stroke: #e3e5e8 } .hand { background: #f1f3f4 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums } small { display: block }
td, th { padding: 3px 12px; text-align: right; vertical-align: top } tbody th { text-align: left; font-weight: 400 }
tbody tr { border-top: 1px solid #e3e5e8 } .key { margin-right: 1.2em; font-weight: 600; overflow-wrap: anywhere }
.matrix td, .matrix th { padding: 2px 5px; font-size: 12px; vertical-align: bottom } .matrix td { text-align: center }
.matrix thead span { writing-mode: vertical-rl; rotate: 180deg; font-weight: 400 }
.warning { background: #fff4e0; color: #6b4200; padding: .4em .8em; margin: .6em 0 }
""")
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">"
)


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


def write_report(
    path: Path, title: str, scores: Mapping[str, Score], intervals: Sequence[Intervals], panels: Sequence[Markup]
) -> None:
    """`scores` are by method, in the order of `intervals`."""
    first = next(iter(scores.values()))
    rows = [
        [tag("th", name)]
        + [
            tag(
                "td",
                formatted(score[name]),
                *(tag("small", line) for line in interval_lines(spans, name, score is first)),
            )
            for score, spans in zip(scores.values(), intervals, strict=True)
        ]
        for name in measured_figures(scores)
    ]
    rows += [[tag("th", name), *(tag("td", score.counts[name]) for score in scores.values())] for name in first.counts]
    body = [
        tag("h1", title),
        *(
            tag("span", f"\N{BLACK SQUARE} {name}", class_="key", style=f"color:{colour(i)}")
            for i, name in enumerate(scores)
        ),
        *(
            tag("p", f"{name}: {warning}", class_="warning")
            for name, score in scores.items()
            for warning in score.warnings
        ),
        section("Figures", interval_note(first), table(["", *scores], rows)),
        *panels,
    ]
    page = tag("html", tag("head", _HEAD, tag("title", title), tag("style", _STYLE)), tag("body", *body), lang="en")
    with replacing(path) as temporary:
        temporary.write_text(f"<!doctype html>{page}", encoding="utf-8", errors="replace")
