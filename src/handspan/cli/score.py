"""`handspan score`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from handspan.cli import options
from handspan.cli.console import complain, say
from handspan.core.errors import HandspanError

app = typer.Typer(help="Score a method's predictions on a benchmark.", no_args_is_help=True)


@app.command()
def ipn(
    truth: Annotated[Path, typer.Argument(help="An annotation list, or a landmark folder as `train` takes.")],
    predictions: Annotated[Path, typer.Argument(help="Events from `handspan gestures`, or a list of segments.")],
    fold: options.Fold = None,
    as_json: options.Json = False,
) -> None:
    """Continuous gestures on IPN Hand: Levenshtein accuracy, lag and wrong events."""
    from handspan.datasets.annotations import read_annotations
    from handspan.datasets.detections import read_predictions
    from handspan.scoring.gestures import score_gestures

    untimed: set[str] = set()
    if truth.is_dir():
        from handspan.datasets.ipn import read_recordings

        recordings = read_recordings(truth, fold)
        segments, untimed = {r.name: r.segments for r in recordings}, {r.name for r in recordings if r.drifts}
    elif fold:
        raise HandspanError(f"{truth}: --fold needs the data set's folder, not a list")
    else:
        segments = read_annotations(truth)
    found = read_predictions(predictions)
    missing, unknown = sorted(segments.keys() - found.videos.keys()), sorted(found.videos.keys() - segments.keys())
    if unknown and len(missing) == len(segments):
        raise HandspanError(f"{predictions}: names no video of {truth} ({unknown[0]!r} against {missing[0]!r})")
    if missing:
        complain(f"{predictions}: {len(missing)} videos, such as {missing[0]}, have no events and count as all missed")
    if unknown:
        complain(f"{predictions}: {len(unknown)} videos, such as {unknown[0]}, are not in the truth and are left out")
    figures = asdict(score_gestures(segments, found.videos, untimed if found.timed else segments.keys()))
    if as_json:
        say(json.dumps(figures | {"missing_videos": missing}))
    else:
        for name, value in figures.items():
            say(f"{name:<26}{'-' if value is None else round(value, 2):>8}")
