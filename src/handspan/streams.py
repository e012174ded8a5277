"""The loops over a whole source."""

import os
from collections.abc import Generator
from contextlib import closing

from handspan.core.errors import HandspanError
from handspan.core.event import Event
from handspan.core.frame import Frame
from handspan.core.settings import DEFAULT_HANDS, DEFAULT_SIZE, Device
from handspan.gestures.model import GestureModel
from handspan.gestures.recognizer import Recognizer
from handspan.media.source import Source, frames, source_name


def recognize(
    source: Source,
    *,
    ends: bool = False,
    hands: int = DEFAULT_HANDS,
    mirrored: bool = False,
    fps: float | None = None,
    size: tuple[int, int] = DEFAULT_SIZE,
    device: Device = "auto",
    model: GestureModel | str | os.PathLike[str] | None = None,
) -> Generator[Event]:
    """An event as each gesture is recognised and, with `ends`, another when it is over.

    `source`, `fps` and `size` are those of `frames`; the rest are those of `Recognizer`.
    """
    recognizer = Recognizer(hands=hands, mirrored=mirrored, device=device, model=model, source=source_name(source))
    with closing(events_by_frame(recognizer, frames(source, fps=fps, size=size, lazy=True))) as results:
        for _, events in results:
            yield from (event for event in events if ends or event.phase == "begin")


def events_by_frame(recognizer: Recognizer, stream: Generator[Frame]) -> Generator[tuple[Frame | None, list[Event]]]:
    """Each frame with its events, then `None` with the flushed ones, even if the stream breaks."""
    try:
        with closing(stream):
            for frame in stream:
                yield frame, recognizer.update_frame(frame)
    except HandspanError:
        yield None, recognizer.flush()
        raise
    yield None, recognizer.flush()


def track(
    source: Source,
    *,
    hands: int = DEFAULT_HANDS,
    mirrored: bool = False,
    fps: float | None = None,
    size: tuple[int, int] = DEFAULT_SIZE,
    device: Device = "auto",
) -> Generator[Frame]:
    """Every frame of `source`, with its `hands`."""
    yield from tracked(frames(source, fps=fps, size=size), hands=hands, mirrored=mirrored, device=device)


def tracked(
    stream: Generator[Frame], *, hands: int, mirrored: bool = False, device: Device = "auto"
) -> Generator[Frame]:
    """`stream`, with `hands` found in each frame that has a picture."""
    from handspan.tracking.tracker import Tracker

    tracker = None
    with closing(stream):
        for frame in stream:
            if frame.has_image:
                tracker = tracker or Tracker(hands=hands, mirrored=mirrored, device=device)
                frame.hands = tracker.update(frame.image, frame.time)
            yield frame
