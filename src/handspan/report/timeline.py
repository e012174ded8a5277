"""One video's true gestures and each method's events along a time axis, in SVG."""

from collections.abc import Callable, Mapping, Sequence

from handspan.report.charts import round_ticks
from handspan.report.markup import Markup, colour, figure, scrolling, tag
from handspan.scoring.gestures import VideoResult

_MARGIN, _MIN_WIDTH, _MAX_WIDTH, _WIDTH_A_GESTURE = 64, 1030, 20_000, 36
_ROW, _LINE, _MAX_LINES = 20, 14, 8
# Labels are in a monospaced font, so that their widths are known.
_FONT_SIZE, _CHARACTER, _MAX_CHARACTERS = 11, 6.7, 40
_WRONG = "#c00000"
Label = tuple[float, str]
"""A place along the axis in pixels, and its text."""


def timeline(name: str, results: Mapping[str, VideoResult], fill: Callable[[str], str]) -> Markup:
    """`results` are by method, and `fill` gives a class's colour."""
    truth = next(iter(results.values()))
    seconds = max(truth.seconds, 1)
    width = min(max(_MIN_WIDTH, _WIDTH_A_GESTURE * len(truth.gestures)), _MAX_WIDTH)

    def place(time: float) -> float:
        return _MARGIN + width * min(max(time / seconds, 0.0), 1.0)

    names = [(place((segment.start + segment.end) / 2), segment.gesture) for segment in truth.gestures]
    lines = _label_lines(names, _MARGIN + width)
    top = _LINE * len(lines) + 4
    parts = [*_labels(lines, top, -1, "#1c1e21"), tag("text", "truth", x=0, y=top + 14)]
    for segment in truth.gestures:
        title = tag("title", f"{segment.gesture}, {segment.start:.1f} to {segment.end:.1f} s")
        left = place(segment.start)
        size = {"x": left, "y": top, "width": max(place(segment.end) - left - 1, 2.0), "height": _ROW}
        parts.append(tag("rect", title, fill=fill(segment.gesture), **size))
    top += _ROW
    for method, result in enumerate(results.values()):
        level = top + 0.7 * _ROW
        parts += [
            tag(
                "text", f"events {method + 1}" if len(results) > 1 else "events", x=0, y=level + 4, fill=colour(method)
            ),
            tag("path", d=f"M{_MARGIN} {level}h{width}", stroke=colour(method)),
            *_marks(result, level, place, fill),
        ]
        lines = _label_lines([(place(event.time), event.gesture) for event in result.wrong], _MARGIN + width)
        parts += _labels(lines, level + 6, 1, _WRONG)
        top = round(level + 10 + _LINE * len(lines))
    parts.append(tag("path", d=f"M{_MARGIN} {top + 4}h{width}", stroke="#888"))
    for time in round_ticks(0, seconds, width // 80):
        parts.append(tag("path", d=f"M{place(time):.1f} {top + 4}v5", stroke="#888"))
        parts.append(tag("text", f"{time:g} s", x=place(time), y=top + 22, text_anchor="middle"))
    drawing = tag("svg", *parts, width=_MARGIN + width + 24, height=top + 28)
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


def _label_lines(labels: Sequence[Label], right: float) -> list[list[tuple[float, Label]]]:
    """Each label's left edge, on the first line where it overlaps no other. Those that fit on none are dropped."""
    lines: list[list[tuple[float, Label]]] = [[] for _ in range(_MAX_LINES)]
    ends = [0.0] * _MAX_LINES
    for place, name in sorted(labels):
        text = name if len(name) <= _MAX_CHARACTERS else f"{name[: _MAX_CHARACTERS - 1]}\N{HORIZONTAL ELLIPSIS}"
        length = _CHARACTER * len(text)
        left = min(max(place - length / 2, 0.0), right - length)
        if (free := next((line for line, end in enumerate(ends) if end <= left), None)) is not None:
            lines[free].append((left, (place, text)))
            ends[free] = left + length + _CHARACTER
    return [line for line in lines if line]


def _labels(lines: Sequence[Sequence[tuple[float, Label]]], edge: float, away: int, ink: str) -> list[Markup]:
    """Lines of labels above (`away` is -1) or below (1) the height `edge`, each joined to it by a leader."""
    leaders, texts = [], []
    for number, line in enumerate(lines):
        reach = away * (4 + _LINE * number)
        for left, (place, text) in line:
            leaders.append(tag("path", d=f"M{place:.1f} {edge}v{reach}", stroke="#aaa"))
            texts.append(tag("text", text, x=left, y=float(edge + reach + (9 if away > 0 else -2))))
    # A white outline keeps a label legible where another's leader passes behind it.
    outline = {"stroke": "white", "stroke_width": 3, "paint_order": "stroke"}
    font = {"font_family": "monospace", "font_size": _FONT_SIZE}
    return [*leaders, tag("g", *texts, fill=ink, class_="labels", **font, **outline)]
