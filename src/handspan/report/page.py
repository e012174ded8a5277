"""The page around a protocol's panels, with the warnings and the table of figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from handspan.core.files import replacing
from handspan.report.figures import formatted, interval_lines, interval_note, measured_figures, unit_and_meaning
from handspan.report.markup import Markup, section, table, tag
from handspan.scoring.score import Intervals, Score

_STYLE = Markup("""
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1e21; max-width: 1120px; margin: 2em auto; padding: 0 1em }
h1, h2, p, figcaption { overflow-wrap: anywhere } h1 { font-size: 1.6em } h2 { margin: 1.6em 0 .1em }
p, figcaption, small { color: #5f6368 } p { margin: 0 0 .8em } figcaption { font-size: 13px }
.row { display: flex; flex-wrap: wrap; gap: 18px } .row > * { max-width: 100% } figure { margin: 0 }
.plot { width: 440px } .plot svg { width: 100% } .wide { width: 100% } .scroll { overflow-x: auto }
.sample { width: 164px } svg { font-size: 12px; display: block } .grid { stroke: #e3e5e8 } .hand { background: #f1f3f4 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums } small { display: block }
td, th { padding: 3px 12px; text-align: right; vertical-align: top } tbody th { text-align: left; font-weight: 400 }
tbody tr { border-top: 1px solid #e3e5e8 }
.key { display: flex; flex-wrap: wrap; gap: 2px 16px; font-size: 13px; color: #1c1e21 }
.key i { display: inline-block; width: 12px; height: 12px; margin: 0 5px -1px 0 }
.matrix td, .matrix th { padding: 2px 5px; font-size: 12px; vertical-align: bottom } .matrix td { text-align: center }
.matrix thead span { writing-mode: vertical-rl; rotate: 180deg; font-weight: 400 }
.matrix tbody th { position: sticky; left: 0; background: white } .total { font-weight: 600 }
.warning { background: #fff4e0; color: #6b4200; padding: .4em .8em; margin: .6em 0 }
@media (max-width: 600px) {
  body { font-size: 13px } td, th { padding: 3px 4px } :not(.matrix) > .scroll th { overflow-wrap: anywhere }
  .matrix td, .matrix th { padding: 2px; font-size: 10px }
}
""")
_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">"
)


def _figure_heading(name: str) -> Markup:
    unit, meaning = unit_and_meaning(name)
    return tag("th", f"{name} ({unit})", tag("small", meaning))


def write_report(
    path: Path,
    title: str,
    warnings: Sequence[str],
    scores: Mapping[str, Score],
    intervals: Sequence[Intervals],
    panels: Sequence[Markup],
) -> None:
    """`scores` are by method, in the order of `intervals`."""
    first = next(iter(scores.values()))
    rows = [
        [_figure_heading(name)]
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
        *(tag("p", line, class_="warning") for line in warnings),
        section("Figures", interval_note(first), table(["", *scores], rows)),
        *panels,
    ]
    page = tag("html", tag("head", _HEAD, tag("title", title), tag("style", _STYLE)), tag("body", *body), lang="en")
    with replacing(path) as temporary:
        temporary.write_text(f"<!doctype html>{page}", encoding="utf-8", errors="replace")
