"""A gesture report's panels."""

from collections.abc import Mapping, Sequence

import numpy as np

from handspan.core.vocabulary import NO_GESTURE
from handspan.report import charts
from handspan.report.markup import Markup, colour, figure, section, table, tag
from handspan.scoring.gestures import GestureScore, VideoResult

_VIDEOS, _MAX_CLASSES = 20, 60
_WIDTH, _ROW = 1100, 20
_LAGS = np.linspace(0, 5, 101)


def panels(scores: Mapping[str, GestureScore], order: Sequence[str]) -> list[Markup]:
    """`order` is that of the benchmark's classes; any others follow."""
    seen = {name for score in scores.values() for true, row in score.confusion.items() for name in (true, *row)}
    classes = [*(name for name in order if name in seen), *sorted(seen - set(order))][:_MAX_CLASSES]
    first = next(iter(scores.values()))
    worst = sorted(first.videos, key=lambda video: -sum(score.videos[video].edits for score in scores.values()))
    timelines = [
        _timeline(video, [score.videos[video] for score in scores.values()], classes) for video in worst[:_VIDEOS]
    ]
    found = [_found_by_lag(score) for score in scores.values()]
    lag = charts.curves(_LAGS, found, ("seconds after the start", "gestures recognised, %"), range(6))
    return [
        *(
            [section("Lag", "How soon gestures get their right event.", lag)]
            if any(f is not None for f in found)
            else []
        ),
        section(
            "Confusion",
            "Rows are the true segments; columns are what they were called.",
            *(figure(name, _matrix(score, classes)) for name, score in scores.items()),
        ),
        section(
            "Timelines",
            f"The {len(timelines)} videos with the most errors. Under the truth are each method's events, "
            "filled if right. Point at one for its name.",
            *timelines,
        ),
    ]


def _found_by_lag(score: GestureScore) -> np.ndarray | None:
    pairs = (pair for video in score.timed for pair in zip(video.detections, video.matches, strict=True))
    lags = sorted(detection.time - segment.start for detection, segment in pairs if segment and not detection.segment)
    gestures = sum(len(video.gestures) for video in score.timed)
    return 100 * np.searchsorted(lags, _LAGS, side="right") / gestures if lags else None


def _matrix(score: GestureScore, classes: Sequence[str]) -> Markup:
    rows = []
    for true in filter(score.confusion.__contains__, classes):
        calls = score.confusion[true]
        cells = [tag("th", true)]
        for called in classes:
            share = calls.get(called, 0) / sum(calls.values())
            hue = 205 if called == true else 20
            cells.append(
                tag("td", calls.get(called) or "", style=f"background:hsl({hue} 80% {100 - 38 * share**0.5:.0f}%)")
            )
        rows.append(cells)
    return tag("div", table(["", *classes], rows), class_="matrix")


def _timeline(name: str, results: Sequence[VideoResult], classes: Sequence[str]) -> Markup:
    seconds = max((segment.end for segment in results[0].segments), default=1)

    def fill(gesture: str) -> str:
        return f"hsl({137.5 * classes.index(gesture) % 360:.0f} 60% 66%)" if gesture in classes else "#999"

    parts = []
    for segment in (segment for segment in results[0].segments if segment.gesture != NO_GESTURE):
        left, width = _WIDTH * segment.start / seconds, _WIDTH * (segment.end - segment.start) / seconds
        title = tag("title", f"{segment.gesture}, {segment.start:.1f} to {segment.end:.1f} s")
        label = tag("text", segment.gesture, x=2, y=13, font_size=10)
        bar = tag("rect", title, width=width, height=_ROW - 2, fill=fill(segment.gesture), stroke="white")
        parts.append(tag("svg", bar, label, x=left, width=width, height=_ROW))
    for method, result in enumerate(results):
        level = _ROW * (method + 1.5)
        parts.append(tag("path", d=f"M0 {level}h{_WIDTH}", stroke=colour(method)))
        for event, right in zip(result.detections, result.matches, strict=True):
            title, ink = tag("title", f"{event.gesture} at {event.time:.1f} s"), fill(event.gesture)
            place = _WIDTH * min(event.time / seconds, 1.0)
            parts.append(
                tag(
                    "circle",
                    title,
                    cx=place,
                    cy=level,
                    r=5,
                    fill=ink if right else "white",
                    stroke=ink if right else "#c00",
                    stroke_width=2,
                )
            )
    drawing = tag("svg", *parts, viewBox=f"0 0 {_WIDTH + 6} {_ROW * (len(results) + 1)}", width=_WIDTH)
    return figure(f"{name}, {seconds:.0f} s; errors: {', '.join(str(result.edits) for result in results)}", drawing)
