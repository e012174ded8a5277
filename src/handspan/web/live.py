"""The server's side of `handspan live`."""

import time
from collections.abc import Callable, Generator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.core.skeleton import BONES
from handspan.export.drawing import jpeg
from handspan.export.records import record
from handspan.gestures import teaching
from handspan.gestures.recognizer import Recognizer
from handspan.gestures.taught import MAX_EXAMPLES, MAX_SECONDS, Taught
from handspan.media.background import in_real_time
from handspan.media.images import decode_rgb
from handspan.model.hand_model import default_model
from handspan.tracking.tracker import Tracker
from handspan.web.guide import guide
from handspan.web.messages import MESSAGE_RATE, Reply, Request

_SHOWN_PIXELS = 1280


class Hello(Request):
    """Also starts a new stream."""


class Picture(Request):
    """With a JPEG."""

    time: Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class Next(Request):
    """The next frame of the server's file."""


class Record(Request):
    on: bool


class Discard(Request):
    """The examples recorded so far."""


class Teach(Request):
    name: str
    static: bool | None = None


class Forget(Request):
    name: str


@dataclass(frozen=True)
class LiveSettings:
    new_tracker: Callable[[], Tracker]
    new_recognizer: Callable[..., Recognizer]
    mirrored: bool
    taught_file: Path
    """Where the page's new gestures go."""
    uses_taught: bool
    """Whether those already in it are recognised from the start."""
    source_name: str | None
    open_source: Callable[[], Generator[Frame]] | None


class LiveSession:
    requests: ClassVar[msgspec.json.Decoder[Any]] = msgspec.json.Decoder(
        Hello | Picture | Next | Record | Discard | Teach | Forget
    )

    def __init__(self, settings: LiveSettings) -> None:
        self._settings, self._uses_taught = settings, settings.uses_taught
        self._stream: tuple[Tracker, Recognizer] | None = None
        self._file: Generator[Frame] | None = None
        self._recording: list[Frame] | None = None
        self._examples: list[Array] = []

    def handle(self, request: Request, payload: memoryview) -> Reply:
        fields: dict[str, Any] = {}
        match request:
            case Picture(moment):
                return self._seen(Frame.of(decode_rgb(np.frombuffer(payload, np.uint8), "picture"), moment))
            case Next():
                fields, meshes = self._seen(frame := self._next_frame())
                return fields, meshes + (jpeg(frame.image, _SHOWN_PIXELS) if frame.has_image else b"")
            case Hello():
                self.close()
                fields = {"guide": guide(), "bones": BONES, "faces": default_model().faces.ravel().tolist()}
                fields |= {"source": self._settings.source_name, "mirrored": self._settings.mirrored}
            case Record(on):
                self._record(on)
            case Discard():
                self._examples.clear()
            case Teach(name, static):
                fields = {"outcome": asdict(self._teach(name, static))}
            case Forget(name):
                teaching.forget(name, self._settings.taught_file)
                self._stream = None
        lessons = [{"name": lesson.name, "examples": len(lesson.examples)} for lesson in self._taught().lessons]
        return fields | {
            "taught": lessons,
            "file": str(self._settings.taught_file),
            "examples": len(self._examples),
        }, b""

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._stream = self._file = self._recording = None

    def _taught(self) -> Taught:
        return teaching.open_taught(self._settings.taught_file) if self._uses_taught else Taught.of([])

    def _next_frame(self) -> Frame:
        """The file starts again when it ends."""
        if not self._settings.open_source:
            raise HandspanError("handspan live was given no file to play")
        if not (self._file and (frame := next(self._file, None))):
            self._stream, self._file = None, in_real_time(self._settings.open_source())
            self._recording = None if self._recording is None else []
            frame = next(self._file)
        return frame

    def _seen(self, frame: Frame) -> Reply:
        self._stream = self._stream or (
            self._settings.new_tracker(),
            self._settings.new_recognizer(taught=self._taught()),
        )
        (tracker, recognizer), began = self._stream, time.perf_counter()
        hands = tracker.update(frame.image, frame.time) if frame.has_image else frame.hands
        tracking = time.perf_counter() - began
        events = recognizer.update_hands(hands, frame.time, frame.size)
        if self._recording is not None and len(self._recording) < MAX_SECONDS * MESSAGE_RATE:
            self._recording.append(Frame(None, frame.size, frame.time, frame.index))
            self._recording[-1].hands = hands
        meshes = [hand.mesh().vertices.astype("<f4") if hand.fit else np.zeros(0, "<f4") for hand in hands]
        making = {pointer.hand: pointer.gesture for pointer in recognizer.pointers}
        shown = [
            {
                "id": hand.id,
                "side": hand.side,
                "gesture": making.get(hand.id),
                "pixels": (hand.pixels if hand.smoothed is None else hand.smoothed).astype(float).round(1).tolist(),
                "bytes": mesh.nbytes,
            }
            for hand, mesh in zip(hands, meshes, strict=True)
        ]
        fields = {"size": frame.size, "hands": shown, "events": list(map(record, events)), "tracking": 1000 * tracking}
        return fields | {"working": 1000 * (time.perf_counter() - began)}, b"".join(mesh.tobytes() for mesh in meshes)

    def _record(self, on: bool) -> None:
        recorded, self._recording = self._recording, [] if on else None
        if not on:
            if len(self._examples) == MAX_EXAMPLES:
                raise HandspanError(f"examples: the limit is {MAX_EXAMPLES}")
            self._examples.append(teaching.example_of(recorded or (), self._settings.mirrored, "the recording"))

    def _teach(self, name: str, static: bool | None) -> teaching.Outcome:
        if not self._examples:
            raise HandspanError("record some examples first")
        taught, outcome = teaching.with_examples(
            teaching.open_taught(self._settings.taught_file), name, self._examples, static
        )
        taught.save(self._settings.taught_file)
        self._examples, self._uses_taught, self._stream = [], True, None
        return outcome
