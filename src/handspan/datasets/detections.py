"""A method's gesture predictions: handspan's own events, or a list of segments."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handspan.core.errors import HandspanError, blaming
from handspan.core.text import read_text
from handspan.core.vocabulary import Detection
from handspan.datasets.annotations import FRAME_RATE, IPN_CLASSES, Classes, read_annotations, video_name
from handspan.datasets.tables import rows


@dataclass(frozen=True)
class Predictions:
    """Each video's detections. Those made from segments are not `timed`: nothing says when the method fired."""

    videos: dict[str, list[Detection]]
    timed: bool


def read_predictions(path: Path, classes: Classes = IPN_CLASSES, fps: float = FRAME_RATE) -> Predictions:
    """Events as `handspan gestures` writes them (JSON lines, JSON or CSV), or rows like the annotations'."""
    text = read_text(path)
    if text.lstrip()[:1] in ("", "{", "["):
        return _from_events(path, _json_events(path, text), classes)
    table = rows(path, text)
    for _, cells in table:
        if {"source", "gesture", "time"} <= set(header := [cell.lower() for cell in cells]):
            events = ((f"line {number}", dict(zip(header, row, strict=False))) for number, row in table)
            return _from_events(path, events, classes)
    segments = read_annotations(path, classes, fps)
    return Predictions(
        {video: [Detection(s.gesture, s.start) for s in found] for video, found in segments.items()}, False
    )


def _json_events(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    if text.lstrip().startswith("["):
        with blaming(path, "is not valid JSON", ValueError, RecursionError):
            events = json.loads(text)
        yield from ((f"event {number}", event) for number, event in enumerate(events, 1))
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            with blaming(f"{path}, line {number}", "is not one JSON object", ValueError, RecursionError):
                event = json.loads(line)
            yield f"line {number}", event


def _from_events(path: Path, events: Iterator[tuple[str, Any]], classes: Classes) -> Predictions:
    videos: dict[str, list[Detection]] = {}
    sources: dict[str, str] = {}
    for place, event in events:
        faults = (KeyError, TypeError, ValueError, AttributeError, OverflowError)
        with blaming(f"{path}, {place}", "needs a source, a gesture and a time in seconds", *faults):
            fields = {name.lower(): value for name, value in event.items()}
            phase = str(fields.get("phase") or "begin").strip().lower()
            if phase in ("end", "pointer"):
                continue
            source, label, time = str(fields["source"]), str(fields["gesture"]), float(fields["time"])
        if phase != "begin":
            raise HandspanError(f"{path}, {place}: unknown phase {phase!r}")
        if (gesture := classes.name_of(label)) is None:
            raise HandspanError(f"{path}, {place}: unknown class {label!r}")
        if not math.isfinite(time):
            raise HandspanError(f"{path}, {place}: the time is {time}")
        video = video_name(source)
        if sources.setdefault(video, source) != source:
            raise HandspanError(f"{path}, {place}: {source} and {sources[video]} both stand for the video {video}")
        videos.setdefault(video, []).append(Detection(gesture, time))
    return Predictions(videos, True)
