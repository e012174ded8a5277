"""Gesture events from a whole source."""

import os
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Protocol

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.event import Event, Pointer
from handspan.core.frame import Frame
from handspan.core.hand import Hand, Side
from handspan.core.settings import DEFAULT_FRAME_SIZE, DEFAULT_HANDS, DEFAULT_MIN_SCORE, Device
from handspan.core.vocabulary import DEFAULT_SENSITIVITY
from handspan.depth.streams import depth_sequence, is_depth_source
from handspan.gestures.model import GestureModel
from handspan.gestures.recognizer import Recognizer
from handspan.gestures.selection import Gestures
from handspan.gestures.taught import Taught
from handspan.inference.backend import BackendChoice
from handspan.media.source import Source, frames, is_stored, source_name


def recognize(
    source: Source,
    *,
    ends: bool = False,
    gestures: Gestures = None,
    zone: Sequence[float] | None = None,
    sensitivity: float = DEFAULT_SENSITIVITY,
    wake: str | None = None,
    fps: float | None = None,
    size: tuple[int, int] = DEFAULT_FRAME_SIZE,
    camera: Camera | Sequence[float] | None = None,
    depth_scale: float | None = None,
    hands: int = DEFAULT_HANDS,
    side: Side | None = None,
    mirrored: bool = False,
    min_score: float = DEFAULT_MIN_SCORE,
    backend: BackendChoice = None,
    device: Device = "auto",
    model: GestureModel | str | os.PathLike[str] | None = None,
    taught: Taught | str | os.PathLike[str] | None = None,
    only_taught: bool = False,
) -> Generator[Event]:
    """The gestures of a whole source: a loop over `Recognizer`.

    Args:
        source: As for `frames`, and so are `fps` and `size`.
        camera: With `depth_scale`, for a depth source, as for `track_depth`.
        ends: Also yield an event when each gesture is over.
        gestures: As for `Recognizer`, and so are the rest.

    Returns:
        A generator with an event as each gesture is recognised.

    Example:
        >>> for event in handspan.recognize("clip.mp4"):
        ...     print(event.gesture, event.time)
    """
    recognizer = Recognizer(
        gestures=gestures,
        zone=zone,
        sensitivity=sensitivity,
        wake=wake,
        hands=hands,
        side=side,
        mirrored=mirrored,
        min_score=min_score,
        backend=backend,
        device=device,
        model=model,
        taught=taught,
        only_taught=only_taught,
        source=source_name(source),
    )
    opened = gesture_frames(source, fps, size, True, camera, depth_scale, hands, side, mirrored)
    stream = prepared(recognizer, source, opened)

    def results() -> Generator[Event]:
        with closing(events_by_frame(recognizer, stream)) as each_frame:
            for _, events in each_frame:
                yield from (event for event in events if ends or event.phase == "begin")

    return results()


def gesture_frames(
    source: Source,
    fps: float | None,
    size: tuple[int, int],
    lazy: bool,
    camera: Camera | Sequence[float] | None,
    depth_scale: float | None,
    hands: int,
    side: Side | None,
    mirrored: bool,
) -> Generator[Frame]:
    """A source's frames for a `Recognizer`. Those of depth come with their hands."""
    if camera is not None or depth_scale is not None or is_depth_source(source):
        return depth_sequence(
            source, camera, fps, depth_scale, hands=max(hands, 2) if side else hands, mirrored=mirrored
        )
    return frames(source, fps=fps, size=size, lazy=lazy)


class EventSource(Protocol):
    """A `Recognizer`, or another method with its interface."""

    hands: list[Hand]

    @property
    def pointers(self) -> list[Pointer]: ...

    def update_frame(self, frame: Frame) -> list[Event]: ...

    def flush(self) -> list[Event]: ...

    def look_ahead(self, frames: Generator[Frame]) -> Generator[Frame]: ...


def prepared(recognizer: EventSource, source: Source, stream: Generator[Frame]) -> Generator[Frame]:
    """`source`'s frames. A file's can be worked on ahead; a camera's are wanted as they come."""
    return recognizer.look_ahead(stream) if is_stored(source) else stream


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
