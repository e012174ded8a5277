"""`handspan score`: showing one score, or comparing several."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TypeVar

from handspan.cli.console import complain, printable, say, say_table
from handspan.core.errors import error_prefix
from handspan.report.figures import formatted, interval_lines, interval_note, measured_figures, unit_and_meaning
from handspan.report.markup import Markup
from handspan.report.page import write_report
from handspan.scoring.score import Score, compare, warning_lines

# Padded, so that the table's last column lines up on the left.
_UNIT_WIDTH = 12
Read = TypeVar("Read")
Scored = TypeVar("Scored", bound=Score)


def score_each(
    paths: Sequence[Path], read: Callable[[Path], Read], score: Callable[[Read], Scored]
) -> dict[str, Scored]:
    """Each file's score, by its path. The scorers know no file names, so their complaints get one here."""
    scores = {}
    for path in dict.fromkeys(paths):
        content = read(path)
        with error_prefix(path):
            scores[str(path)] = score(content)
    return scores


def _short_names(paths: Sequence[str]) -> list[str]:
    """The files' names, or their whole paths if the names do not tell them apart."""
    names = [Path(path).absolute().name for path in paths]
    return names if len(set(names)) == len(names) else list(paths)


def show(
    dataset: str,
    truth: Path,
    scores: Mapping[str, Scored],
    as_json: bool,
    report: Path | None,
    panels: Callable[[Mapping[str, Scored]], Sequence[Markup]],
    truth_warnings: Sequence[str] = (),
) -> None:
    """Every warning goes to standard error, the report and the JSON alike."""
    several, named = len(scores) > 1, dict(zip(_short_names(list(scores)), scores.values(), strict=True))
    first = next(iter(scores.values()))
    intervals = compare(list(scores.values())) if several or report else []
    warnings = [*truth_warnings, *warning_lines(named)]
    if report:
        write_report(
            report, f"Scores on {dataset} (truth: {truth.absolute().name})", warnings, named, intervals, panels(named)
        )
    for warning in warnings:
        complain(warning)
    scores = {path: replace(score, warnings=[*truth_warnings, *score.warnings]) for path, score in scores.items()}
    if as_json and several:
        methods = [
            {"predictions": path, **score.as_dict(), "intervals": asdict(spans)}
            for (path, score), spans in zip(scores.items(), intervals, strict=True)
        ]
        say(json.dumps({"resampled_by": first.unit, "methods": methods}))
    elif as_json:
        say(json.dumps(next(iter(scores.values())).as_dict()))
    else:
        rows = [["", *map(printable, named), ""]] if several else []
        for name in measured_figures(scores):
            cells = [[formatted(score[name])] for score in scores.values()]
            for cell, spans in zip(cells, intervals if several else (), strict=False):
                cell += interval_lines(spans, name, cell is cells[0])
            rows.append([name, *map("\n".join, cells), unit_and_meaning(name)[0].ljust(_UNIT_WIDTH)])
        say_table(rows + [[name, *(str(s.counts[name]) for s in scores.values()), ""] for name in first.counts])
        if several:
            say(interval_note(first))
