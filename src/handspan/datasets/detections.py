"""A method's gesture predictions: handspan's own events, or a list of segments."""

import json
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from handspan.core.errors import HandspanError, error_context
from handspan.core.text import read_text
from handspan.core.vocabulary import Detection
from handspan.datasets.annotations import (
    ANY_CLASSES,
    FRAME_RATE,
    IPN_CLASSES,
    Classes,
    Warn,
    read_annotations,
    video_name,
)
from handspan.datasets.tables import number, records, rows

TRAINED_ON = "trained_on"
"""The field by which `handspan predict` marks an event in one of the model's training videos."""


@dataclass(frozen=True, eq=False)
class Predictions:
    detections: dict[str, list[Detection]]
    """By video."""
    trained_on: set[str] = field(default_factory=set)
    """The videos that the file marks as training data."""


def read_predictions(
    path: Path,
    classes: Classes = IPN_CLASSES,
    fps: float = FRAME_RATE,
    any_event: bool = False,
    warn: Warn = warnings.warn,
) -> Predictions:
    """Events as `handspan gestures` writes them (JSON lines, JSON or CSV), or rows like the annotations'.

    With `any_event`, events may be of other classes too, as a model's are if the videos lack one of its gestures.
    """
    text, known = read_text(path), (classes, ANY_CLASSES) if any_event else (classes,)
    if path.suffix.lower() in (".json", ".jsonl") or text.lstrip()[:1] in ("", "{", "["):
        return _from_events(path, _json_events(path, text), known)
    if (table := records(rows(path, text), {"source", "gesture", "time"})) is not None:
        return _from_events(path, ((f"line {line}", _unguarded(row)) for line, row in table), known)
    segments = read_annotations(path, classes, fps, warn=warn)
    return Predictions({video: list(map(Detection.of, found)) for video, found in segments.items()})


def read_detections(path: Path, classes: Classes = IPN_CLASSES, fps: float = FRAME_RATE) -> dict[str, list[Detection]]:
    """Each video's detections, as `score_gestures` takes them."""
    return read_predictions(path, classes, fps).detections


def _unguarded(row: dict[str, str]) -> dict[str, str]:
    """Without the apostrophe that keeps a name such as `+1` from being a formula in a spreadsheet."""
    return {name: re.sub(r"^'(?=[=+@\t\r-])", "", cell) for name, cell in row.items()}


def _json_events(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    if text.lstrip().startswith("["):
        with error_context(path, "is not valid JSON", ValueError, RecursionError):
            events = json.loads(text)
        yield from ((f"event {count}", event) for count, event in enumerate(events, 1))
        return
    for count, line in enumerate(re.split(r"\r?\n|\r", text), 1):
        if line.strip():
            with error_context(f"{path}, line {count}", "is not one JSON object", ValueError, RecursionError):
                event = json.loads(line)
            yield f"line {count}", event


def _from_events(path: Path, events: Iterator[tuple[str, Any]], known: Sequence[Classes]) -> Predictions:
    found = Predictions({})
    sources: dict[str, str] = {}
    for place, event in events:
        faults = (KeyError, TypeError, ValueError, AttributeError, OverflowError)
        with error_context(f"{path}, {place}", "needs a source, a gesture and a time in seconds", *faults):
            fields = {name.lower(): value for name, value in event.items()}
            phase = str(fields.get("phase") or "begin").strip().lower()
            if phase in ("end", "pointer"):
                continue
            source, label, time = str(fields["source"]), str(fields["gesture"]), number(str(fields["time"]))
        if phase != "begin":
            raise HandspanError(f"{path}, {place}: unknown phase {phase!r}")
        if (gesture := next(filter(None, (classes.name_of(label) for classes in known)), None)) is None:
            raise HandspanError(f"{path}, {place}: unknown class {label!r}")
        if time is None or not math.isfinite(time):
            raise HandspanError(f"{path}, {place}: the time is {fields['time']!r}")
        if not (video := video_name(source)):
            raise HandspanError(f"{path}, {place}: has no source")
        if sources.setdefault(video, source) != source:
            raise HandspanError(f"{path}, {place}: {source} and {sources[video]} both stand for the video {video}")
        found.detections.setdefault(video, []).append(Detection(gesture, time))
        if str(fields.get(TRAINED_ON)).lower() == "true":
            found.trained_on.add(video)
    return found
