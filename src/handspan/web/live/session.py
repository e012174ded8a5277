"""What one live page asks, and the answers."""

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.core.skeleton import BONES
from handspan.export.drawing import jpeg
from handspan.gestures.examples import EXAMPLE_FPS, example_of, hands_of
from handspan.gestures.recognizer import Recognizer
from handspan.media.images import decode_rgb
from handspan.model.hand_model import default_model
from handspan.web.live.guide import REPLAY_FPS, guide
from handspan.web.live.hints import Hints
from handspan.web.live.playback import Opener, UploadedVideo, looped
from handspan.web.live.recorder import Recorder
from handspan.web.live.stream import Stream
from handspan.web.live.teacher import Teacher, example_counts, example_key
from handspan.web.messages import Reply, Request

_SHOWN_PIXELS = 1280


class Hello(Request):
    """Asks for what the page draws with."""


class Status(Request):
    """Asks whether another page or program has changed the gestures."""


class Upload(Request):
    """Begins a video, whose bytes follow in `Chunk`s."""

    name: str
    size: int


class Chunk(Request):
    pass


class Play(Request):
    source: Literal["camera", "given", "uploaded"]


class Image(Request):
    """With a JPEG from the camera."""

    time: Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class Next(Request):
    """The next frame of the video that is playing."""


class Record(Request):
    on: bool


class Discard(Request):
    """One example, or all."""

    key: str | None = None


class Teach(Request):
    name: str
    static: bool | None = None


class Forget(Request):
    name: str


class Undo(Request):
    pass


@dataclass(frozen=True)
class LiveSettings:
    new_recognizer: Callable[..., Recognizer]
    """Takes `taught`."""
    built_in: tuple[str, ...]
    """The names of the gestures that need no teaching."""
    mirrored: bool
    teacher: Teacher
    source_name: str | None
    open_source: Opener | None


class LiveSession:
    requests: ClassVar[msgspec.json.Decoder[Any]] = msgspec.json.Decoder(
        Hello | Status | Upload | Chunk | Play | Image | Next | Record | Discard | Teach | Forget | Undo
    )

    def __init__(self, settings: LiveSettings) -> None:
        self._settings, self._teacher, self._recorder = settings, settings.teacher, Recorder()
        self._hints = Hints()
        self._stream: Stream | None = None
        self._video: Generator[Frame | None] | None = None
        self._upload: UploadedVideo | None = None
        self._revision_sent: int | None = None

    def handle(self, request: Request, payload: memoryview) -> Reply:
        """Any reply has `teaching` if that has changed, and `said` if the request did something to tell of."""
        began, teacher = time.perf_counter(), self._teacher
        teacher.refresh()
        fields, content = dict[str, Any](), b""
        match request:
            case Image(moment):
                fields, content = self._show(Frame.of(decode_rgb(bytes(payload), "image"), moment))
            case Next():
                fields, content = self._show_next()
            case Hello():
                fields = self._setup()
            case Upload(name, size):
                self.close()
                self._upload = UploadedVideo(name, size)
            case Chunk():
                self._uploaded.append(payload)
            case Play(source):
                self._play(source)
            case Record(on):
                if on:
                    teacher.check_can_add()
                self._recorder.switch(on)
            case Discard(key):
                fields["said"] = teacher.drop(key)
            case Teach(name, static):
                fields["said"] = teacher.teach(name, static)
            case Forget(name):
                fields["said"] = teacher.forget(name)
            case Undo():
                fields["said"] = teacher.undo()
        if self._revision_sent != teacher.revision:
            self._revision_sent, fields["teaching"] = teacher.revision, _teaching_state(teacher)
        return fields | {"working": 1000 * (time.perf_counter() - began)}, content

    def close(self) -> None:
        self._stop()
        if self._upload:
            self._upload.close()
        self._upload = None

    @property
    def _uploaded(self) -> UploadedVideo:
        if not self._upload:
            raise HandspanError("the page has sent no video")
        return self._upload

    def _setup(self) -> dict[str, Any]:
        settings = self._settings
        drawing = {"bones": BONES, "faces": default_model().faces.ravel().tolist(), "replayFps": REPLAY_FPS}
        shown = [each for each in guide() if each["name"] in settings.built_in]
        return drawing | {"guide": shown, "source": settings.source_name, "mirrored": settings.mirrored}

    def _stop(self) -> None:
        if self._video:
            self._video.close()
        self._stream, self._video, self._recorder, self._hints = None, None, Recorder(), Hints()

    def _play(self, source: str) -> None:
        self._stop()
        if source == "uploaded":
            self._video = looped(self._uploaded.frames)
        elif source == "given" and self._settings.open_source:
            self._video = looped(self._settings.open_source)

    def _show_next(self) -> Reply:
        ended = dict[str, Any]()
        for frame in self._video or ():
            if frame:
                fields, meshes = self._show(frame)
                return fields | ended, meshes + (jpeg(frame.image, _SHOWN_PIXELS) if frame.has_image else b"")
            self._stream, ended = None, self._keep(self._recorder.end_of_video(), "the video's end")
        raise HandspanError("no video is playing")

    def _show(self, frame: Frame) -> Reply:
        if not self._stream or self._stream.taught is not self._teacher.taught:
            self._recorder.restart(at_start=not self._stream)
            self._stream = Stream(self._settings.new_recognizer, self._teacher.taught)
        fields, meshes = self._stream.update(frame)
        hands = self._stream.recognizer.hands
        fields |= self._keep(self._recorder.add(frame, hands))
        return fields | {"recording": self._recorder.progress, "hint": self._hints.update(frame, hands)}, meshes

    def _keep(self, frames: list[Frame] | None, until: str | None = None) -> dict[str, Any]:
        """A recording that is of no use must not stop the stream, so that is no `error`."""
        if frames is None:
            return {}
        try:
            self._teacher.add(example_of(frames, self._settings.mirrored, "the recording"))
        except HandspanError as error:
            return {"recorded": False, "said": f"Not kept: {error}"}
        span = f"{frames[-1].time - frames[0].time:.1f} s" + (f", up to {until}" if until else "")
        return {"recorded": True, "said": f"Recorded example {len(self._teacher.examples)}: {span}."}


def _teaching_state(teacher: Teacher) -> dict[str, Any]:
    return {
        "file": str(teacher.file),
        "taught": [{"name": name, "examples": count} for name, count in example_counts(teacher.taught).items()],
        "examples": [{"key": example_key(poses), "frames": _replay(poses)} for poses in teacher.examples],
        "undoable": teacher.undoable,
        "problems": list(teacher.problems.values()),
    }


def _replay(poses: Array) -> list[list[Any]]:
    """Each frame's hands, each (21, 3) in thousandths of the image's height."""
    frames = zip(*hands_of(poses[:: EXAMPLE_FPS // REPLAY_FPS]), strict=True)
    return [[(1000 * hand).astype(int).tolist() for hand in hands if np.isfinite(hand).all()] for hands in frames]
