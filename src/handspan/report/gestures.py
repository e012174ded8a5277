"""A gesture report's panels."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from handspan.core.vocabulary import NO_GESTURE
from handspan.report import charts
from handspan.report.figures import formatted
from handspan.report.markup import Markup, figure, key, section, table, tag
from handspan.report.timeline import timeline
from handspan.scoring.gestures import GRACE_SECONDS, GestureScore, lags

_VIDEOS, _MAX_CLASSES = 20, 60
_LAG_PLOTS = {
    "action_lag_from_end": (np.linspace(-3, GRACE_SECONDS, 201), "seconds after the gesture's end"),
    "pointing_lag_from_start": (np.linspace(0, 4, 201), "seconds after the pointing's start"),
}


def panels(scores: Mapping[str, GestureScore], order: Sequence[str]) -> list[Markup]:
    """`order` is that of the benchmark's classes; any others follow."""
    videos = [video for score in scores.values() for video in score.videos.values()]
    seen = {NO_GESTURE, *(segment.gesture for video in videos for segment in video.segments)}
    seen |= {event.gesture for video in videos for event in video.detections}
    classes = [*(name for name in order if name in seen), *sorted(seen - set(order))]
    return [*_lags(scores), _confusion(scores, classes), _timelines(scores, classes)]


def _lags(scores: Mapping[str, GestureScore]) -> list[Markup]:
    plots = []
    for name, (seconds, axis) in _LAG_PLOTS.items():
        lines = {}
        for method, score in scores.items():
            found = sorted(lag for video in score.timed for lag in lags(video)[name])
            label = f"{method}: median {formatted(score[name])} s of {len(found)} events"
            lines[label] = 100 * np.searchsorted(found, seconds, side="right") / len(found) if found else None
        plots += charts.plot(name, seconds, lines, (axis, "right events by then, %"))
    return (
        [section("Lag", "When the right events came. Each curve crosses 50% at its median.", *plots)] if plots else []
    )


def _confusion(scores: Mapping[str, GestureScore], classes: Sequence[str]) -> Markup:
    note = f"Rows are the true segments, and columns what they were called; a gesture called {NO_GESTURE} had no event."
    if len(classes) > _MAX_CLASSES:
        note += f" Only {_MAX_CLASSES} of the {len(classes)} classes are shown; the totals count all."
    matrices = (
        figure(_confusion_sums(method, score), _matrix(score, classes[:_MAX_CLASSES]), "wide", caption_first=True)
        for method, score in scores.items()
    )
    return section("Confusion", note, *matrices)


def _confusion_sums(method: str, score: GestureScore) -> Markup:
    """How the matrix adds up to the table."""
    gestures = {true: calls for true, calls in score.confusion.items() if true != NO_GESTURE}
    total = sum(sum(calls.values()) for calls in gestures.values())
    right = sum(calls.get(true, 0) for true, calls in gestures.items())
    text = f": {right} of {total} gestures are on the diagonal"
    if total:
        text += f" ({'isolated_accuracy' if score.isolated else 'event_recall'}, {formatted(100 * right / total)}%)"
    if left_out := score.counts["gestures"] - total:
        text += f"; {left_out} more, in videos whose labels drift, are left out"
    if not score.isolated:
        text += (
            ". Each segment counts once, however many events it had; the last row has every wrong event (wrong_events)"
        )
    return tag("span", tag("strong", method), f"{text}.")


def _matrix(score: GestureScore, classes: Sequence[str]) -> Markup:
    def row(name: str, calls: Mapping[str, int]) -> list[Markup]:
        total, cells = sum(calls.values()), []
        for called in classes:
            lightness = 100 - 38 * (calls.get(called, 0) / max(total, 1)) ** 0.5
            style = f"background:hsl({205 if called == name else 20} 80% {lightness:.0f}%)"
            cells.append(tag("td", calls.get(called) or "", style=style))
        return [tag("th", name), *cells, tag("td", total, class_="total")]

    rows = [row(true, score.confusion[true]) for true in classes if true in score.confusion]
    if not score.isolated:
        rows.append(row("all wrong events", Counter(event.gesture for video in score.timed for event in video.wrong)))
    return tag("div", table(["", *classes, "total"], rows), class_="matrix")


def _timelines(scores: Mapping[str, GestureScore], classes: Sequence[str]) -> Markup:
    names = next(iter(scores.values())).videos
    results = {name: {method: score.videos[name] for method, score in scores.items()} for name in names}
    errors = {
        name: (sum(r.edits for r in each.values()), sum(len(r.missed) + len(r.wrong) for r in each.values()))
        for name, each in results.items()
    }
    faulty = sorted((name for name in names if any(errors[name])), key=errors.__getitem__, reverse=True)
    if not faulty:
        return section("Timelines", "No video has an error.")
    gestures = [name for name in classes if name != NO_GESTURE]
    fills = {name: f"hsl({137.5 * i % 360:.0f} 60% {(70, 52)[i // 8 % 2]}%)" for i, name in enumerate(gestures)}
    note = f"{len(faulty)} of the {len(names)} videos have an error"
    if len(faulty) > _VIDEOS:
        shown, total = (sum(errors[name][0] for name in some) for some in (faulty[:_VIDEOS], faulty))
        note += f"; these are the worst {_VIDEOS}, with {shown} of the {total} edits"
    note += (
        ". A filled dot is a right event, a red ring a wrong one, and a red cross a missed gesture. "
        "Point at one for its time, and scroll sideways on a narrow screen."
    )
    drawings = (timeline(name, results[name], fills.__getitem__) for name in faulty[:_VIDEOS])
    return section("Timelines", note, key(dict(list(fills.items())[:_MAX_CLASSES])), *drawings)
