"""Gesture events from a whole source."""

import os
from collections.abc import Generator
from contextlib import closing
from typing import Protocol

from handspan.core.errors import HandspanError
from handspan.core.event import Event, Pointer
from handspan.core.frame import Frame
from handspan.core.hand import Hand
from handspan.core.settings import DEFAULT_FRAME_SIZE, DEFAULT_HANDS, Device
from handspan.gestures.model import GestureModel
from handspan.gestures.recognizer import Recognizer
from handspan.gestures.taught import Taught
from handspan.media.source import Source, frames, is_stored, source_name


def recognize(
    source: Source,
    *,
    ends: bool = False,
    hands: int = DEFAULT_HANDS,
    mirrored: bool = False,
    fps: float | None = None,
    size: tuple[int, int] = DEFAULT_FRAME_SIZE,
    device: Device = "auto",
    model: GestureModel | str | os.PathLike[str] | None = None,
    taught: Taught | str | os.PathLike[str] | None = None,
    only_taught: bool = False,
) -> Generator[Event]:
    """An event as each gesture is recognised and, with `ends`, another when it is over.

    `source`, `fps` and `size` are those of `frames`; the rest are those of `Recognizer`.
    """
    recognizer = Recognizer(
        hands=hands,
        mirrored=mirrored,
        device=device,
        model=model,
        source=source_name(source),
        taught=taught,
        only_taught=only_taught,
    )
    stream = prepared(recognizer, source, frames(source, fps=fps, size=size, lazy=True))
    with closing(events_by_frame(recognizer, stream)) as results:
        for _, events in results:
            yield from (event for event in events if ends or event.phase == "begin")


class EventSource(Protocol):
    """A `Recognizer`, or another method with its interface."""

    hands: list[Hand]

    @property
    def pointers(self) -> list[Pointer]: ...

    def update_frame(self, frame: Frame) -> list[Event]: ...

    def flush(self) -> list[Event]: ...


def prepared(recognizer: EventSource, source: Source, stream: Generator[Frame]) -> Generator[Frame]:
    """`source`'s frames. Stored pictures are tracked ahead, while earlier ones are being recognised."""
    if isinstance(recognizer, Recognizer) and is_stored(source):
        return recognizer.looking_ahead(stream)
    return stream


def events_by_frame(recognizer: EventSource, stream: Generator[Frame]) -> Generator[tuple[Frame | None, list[Event]]]:
    """Each frame with its events, then `None` with the flushed ones, even if the stream breaks."""
    try:
        with closing(stream):
            for frame in stream:
                yield frame, recognizer.update_frame(frame)
    except HandspanError:
        yield None, recognizer.flush()
        raise
    yield None, recognizer.flush()
