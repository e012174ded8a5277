"""One video's true gestures and each method's events along a time axis, in SVG."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from handspan.report.charts import round_ticks
from handspan.report.markup import Markup, colour, figure, scrolling, tag
from handspan.scoring.gestures import VideoResult

_MARGIN, _MIN_WIDTH, _MAX_WIDTH, _WIDTH_A_GESTURE = 64, 890, 20_000, 36
_ROW, _LEADER = 20, 7
# Labels are slanted, so that each starts at its own bar, and monospaced, so that their lengths are known.
_SLANT_DEGREES, _FONT_SIZE, _CHARACTER, _MAX_CHARACTERS = 35, 11, 6.7, 32
_LABEL_GAP, _MAX_SHIFT = 22, 88
_WRONG = "#c00000"


class _Label(NamedTuple):
    place: float
    """Of what it names, in pixels along the axis."""
    left: float
    text: str

    @property
    def length(self) -> float:
        return _CHARACTER * len(self.text) + 2 * _FONT_SIZE


def timeline(name: str, results: Mapping[str, VideoResult], fill: Callable[[str], str]) -> Markup:
    """`results` are by method, and `fill` gives a class's colour."""
    truth = next(iter(results.values()))
    seconds = max(truth.seconds, 1)
    width = min(max(_MIN_WIDTH, _WIDTH_A_GESTURE * len(truth.gestures)), _MAX_WIDTH)

    def place(time: float) -> float:
        return _MARGIN + width * min(max(time / seconds, 0.0), 1.0)

    labels = _spread([(place((segment.start + segment.end) / 2), segment.gesture) for segment in truth.gestures])
    top = _height(labels)
    parts = [_drawn(labels, top, -1, "#1c1e21"), tag("text", "truth", x=0, y=top + 14)]
    for segment in truth.gestures:
        title = tag("title", f"{segment.gesture}, {segment.start:.1f} to {segment.end:.1f} s")
        left = place(segment.start)
        size = {"x": left, "y": top, "width": max(place(segment.end) - left - 1, 2.0), "height": _ROW}
        parts.append(tag("rect", title, fill=fill(segment.gesture), **size))
    top += _ROW
    for method, result in enumerate(results.values()):
        level = top + 0.8 * _ROW
        parts += [
            tag(
                "text", f"events {method + 1}" if len(results) > 1 else "events", x=0, y=level + 4, fill=colour(method)
            ),
            tag("path", d=f"M{_MARGIN} {level}h{width}", stroke=colour(method)),
            *_marks(result, level, place, fill),
        ]
        wrong = _spread([(place(event.time), event.gesture) for event in result.wrong])
        parts.append(_drawn(wrong, level + 6, 1, _WRONG))
        labels += wrong
        top = round(level + 8 + _height(wrong))
    parts.append(tag("path", d=f"M{_MARGIN} {top + 4}h{width}", stroke="#888"))
    for time in round_ticks(0, seconds, width // 80):
        parts.append(tag("path", d=f"M{place(time):.1f} {top + 4}v5", stroke="#888"))
        parts.append(tag("text", f"{time:g} s", x=place(time), y=top + 22, text_anchor="middle"))
    ends = [label.left + label.length * math.cos(math.radians(_SLANT_DEGREES)) for label in labels]
    drawing = tag("svg", *parts, width=round(max([_MARGIN + width + 24, *ends])), height=top + 28)
    return figure(_caption(name, results), scrolling(drawing), "wide", caption_first=True)


def _caption(name: str, results: Mapping[str, VideoResult]) -> Markup:
    errors = "; ".join(
        f"{f'events {number} ({method}): ' if len(results) > 1 else ''}edit distance {result.edits}, "
        f"{len(result.missed)} missed, {len(result.wrong)} wrong"
        for number, (method, result) in enumerate(results.items(), 1)
    )
    timed = all(result.timed for result in results.values())
    note = (
        "" if timed else ". Its labels drift: events are matched by order, and only the edit distance is in the table"
    )
    return tag("span", tag("strong", name), f": {errors}{note}")


def _marks(
    result: VideoResult, level: float, place: Callable[[float], float], fill: Callable[[str], str]
) -> list[Markup]:
    marks = []
    for event, right in zip(result.detections, result.matches, strict=True):
        title = tag("title", f"{event.gesture} at {event.time:.1f} s, {'right' if right else 'wrong'}")
        ink = {"fill": fill(event.gesture), "stroke": "#555"} if right else {"fill": "white", "stroke": _WRONG}
        marks.append(tag("circle", title, cx=place(event.time), cy=level, r=5, stroke_width=1 if right else 2, **ink))
    for segment in result.missed:
        title = tag("title", f"{segment.gesture} at {segment.start:.1f} s, missed")
        cross = f"M{place((segment.start + segment.end) / 2) - 5:.1f} {level - 13}l10 10m0 -10l-10 10"
        marks.append(tag("path", title, d=cross, stroke=_WRONG, stroke_width=2.5, class_="missed"))
    return marks


def _spread(names: Sequence[tuple[float, str]]) -> list[_Label]:
    """Crowded labels shift to the right. Those that would shift too far are left to the colour key and hover text."""
    labels, free = [], 0.0
    for place, name in sorted(names):
        if (left := max(place, free)) <= place + _MAX_SHIFT:
            text = name if len(name) <= _MAX_CHARACTERS else f"{name[: _MAX_CHARACTERS - 1]}\N{HORIZONTAL ELLIPSIS}"
            labels.append(_Label(place, left, text))
            free = left + _LABEL_GAP
    return labels


def _height(labels: Sequence[_Label]) -> int:
    return round(max((_LEADER + label.length * math.sin(math.radians(_SLANT_DEGREES)) for label in labels), default=0))


def _drawn(labels: Sequence[_Label], edge: float, away: int, ink: str) -> Markup:
    """Labels above (`away` is -1) or below (1) the height `edge`, each joined to its place by a leader."""
    parts, start = [], edge + away * _LEADER
    for place, left, text in labels:
        slant = f"translate({left:.1f} {start}) rotate({away * _SLANT_DEGREES})"
        parts.append(tag("path", d=f"M{place:.1f} {edge}L{left:.1f} {start}", stroke="#888"))
        parts.append(tag("text", text, x=2, y=5 if away > 0 else 1, transform=slant))
    return tag("g", *parts, fill=ink, class_="labels", font_family="monospace", font_size=_FONT_SIZE)
