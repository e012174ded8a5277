"""Drawing hands, events and a scrolling timeline on frames."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from handspan.core.event import Event, Pointer
from handspan.core.frame import Frame, Image
from handspan.core.hand import Hand
from handspan.core.vocabulary import POINTING, POSES
from handspan.export.canvas import DARK, WHITE, Colour, fill, label, rings
from handspan.export.drawing import with_hands

_POINTING, _POSE, _ACTION = (70, 130, 220), (50, 150, 100), (235, 140, 30)
_GREY, _GRID = (130, 134, 144), (48, 52, 60)
_TIMELINE_SECONDS, _LINGER_SECONDS = 10, 0.7
_LANES = 2


@dataclass
class _Span:
    begin: Event
    lane: int
    end: float = math.inf


class Overlay:
    """Remembers recent events, so as to draw each frame of one stream in turn."""

    def __init__(self, mesh: bool = False) -> None:
        self._mesh = mesh
        self._spans: list[_Span] = []

    def draw(self, frame: Frame, hands: Sequence[Hand], pointers: Sequence[Pointer], events: Sequence[Event]) -> Image:
        """A new image: the frame, annotated, above the timeline."""
        self._note(events, frame.time)
        image = with_hands(frame, hands, mesh=self._mesh)
        height, width = image.shape[:2]
        unit = max(width, height) / 640
        timeline = np.empty((round(72 * unit), width, 3), np.uint8)
        for pointer in pointers:
            rings(image, [(pointer.x * width, pointer.y * height)], 9 * unit, 2.5 * unit, WHITE)
        latest = {span.begin.hand: span for span in self._spans if frame.time - span.end < _LINGER_SECONDS}
        for row, span in enumerate(latest.values()):
            text = f"{span.begin.gesture}  {span.begin.score:.0%}  hand {span.begin.hand}"
            label(image, text, 10 * unit, (10 + 30 * row) * unit, 19 * unit, _colour(span))
        self._draw_timeline(timeline, frame.time, unit)
        return np.vstack([image, timeline])

    def _note(self, events: Sequence[Event], now: float) -> None:
        self._spans = [span for span in self._spans if now - span.end < _TIMELINE_SECONDS]
        for event in events:
            if event.phase == "begin":
                busy = [span.lane for span in self._spans if span.end > event.start]
                self._spans.append(_Span(event, min(range(_LANES), key=busy.count)))
            else:
                for span in self._spans:
                    if (span.begin.hand, span.begin.gesture) == (event.hand, event.gesture):
                        span.end = min(span.end, event.time)

    def _draw_timeline(self, strip: Image, now: float, unit: float) -> None:
        """Each gesture is a bar from its start to its end, with a mark where it fired."""
        fill(strip, DARK)
        left = max(0, now - 0.95 * _TIMELINE_SECONDS)

        def x(time: float) -> int:
            return round(max(0, time - left) / _TIMELINE_SECONDS * int(strip.shape[1]))

        for second in range(math.ceil(left), math.ceil(left) + _TIMELINE_SECONDS):
            strip[:, x(second) : x(second) + 1] = _GRID
            label(strip, f"{second}s", x(second) + 1, 54 * unit, 12 * unit, DARK, _GREY)
        for span in self._spans:
            top, bottom = round((4 + 25 * span.lane) * unit), round((26 + 25 * span.lane) * unit)
            bar = strip[top:bottom, x(span.begin.start) : x(min(span.end, now))]
            if bar.size:
                fill(bar, _colour(span))
                bar[:, :1] = DARK
                label(bar, span.begin.gesture, 1, 2 * unit, 13 * unit, _colour(span))
            if fired := x(span.begin.time):
                half = round(2 * unit)
                strip[bottom - 2 * half : bottom + half, max(0, fired - half) : fired + half] = WHITE
        strip[:, x(now) : x(now) + 1] = WHITE


def _colour(span: _Span) -> Colour:
    return _POINTING if span.begin.gesture in POINTING else _POSE if span.begin.gesture in POSES else _ACTION
