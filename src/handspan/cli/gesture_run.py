"""`handspan gestures`: sending each source's results to the terminal and to files."""

import json
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import typer

from handspan.cli.console import INTERRUPTED, complain, printable, say, stop_requests
from handspan.core.errors import HandspanError
from handspan.core.event import Event, Pointer
from handspan.core.frame import Frame, Image
from handspan.export.records import Record, record, writing_records
from handspan.gestures.recognizer import Recognizer
from handspan.media.source import Source, source_name
from handspan.streams import events_by_frame


class GestureRun:
    """One command's work. A bad source stops no other, and whatever ends the run, the files keep what was done."""

    def __init__(
        self,
        open_frames: Callable[[Source], Generator[Frame]],
        new_recognizer: Callable[..., Recognizer],
        *,
        as_json: bool,
        pointer: bool,
    ) -> None:
        self._open_frames, self._new_recognizer = open_frames, new_recognizer
        self._as_json, self._pointer = as_json, pointer
        self._add_record: Callable[[Record], object] | None = None
        self._add_picture: Callable[[Image, float], None] | None = None
        self._exits = ExitStack()
        # `None` until a frame has been read: before that there is nothing to keep, and Ctrl-C acts at once.
        self._stop: threading.Event | None = None
        self._status = 0
        self._named = False

    def run(self, sources: Sequence[Source], output: Path | None, overlay: Path | None) -> None:
        self._named = len(sources) > 1
        with self._exits:
            if output:
                self._add_record = self._exits.enter_context(writing_records(output, self._pointer))
            if overlay:
                from handspan.media.writer import writing_video

                self._add_picture = self._exits.enter_context(writing_video(overlay))
            try:
                for source in sources:
                    self._run_source(source)
            except KeyboardInterrupt:
                self._status = INTERRUPTED
            except typer.Exit as closed_pipe:
                self._status = closed_pipe.exit_code
            if self._stop is None:
                # Raised in here, it leaves earlier results in those files as they are.
                raise typer.Exit(self._status)
        raise typer.Exit(self._status)

    @property
    def _stopping(self) -> bool:
        return self._stop is not None and self._stop.is_set()

    def _run_source(self, source: Source) -> None:
        try:
            self._recognise(source)
        except HandspanError as error:
            complain(str(error))
            self._status = 1
        if self._stopping:
            raise KeyboardInterrupt

    def _recognise(self, source: Source) -> None:
        name = source_name(source)
        recognizer = self._new_recognizer(source=name)
        if self._add_picture:
            from handspan.export.overlay import Overlay

            overlay = Overlay()
        last, found = None, False
        with closing(events_by_frame(recognizer, self._until_stopped(self._open_frames(source)))) as results:
            for frame, events in results:
                self._report([*events, *(recognizer.pointers if self._pointer else ())])
                if frame and not self._stop:
                    self._stop = self._exits.enter_context(stop_requests())
                    if isinstance(source, int) and sys.stderr.isatty():
                        complain(f"watching camera {source}; Ctrl-C stops")
                last, found = frame or last, found or bool(events)
                # The last frame is shown again if the end of the stream decided something.
                if self._add_picture and last and (frame or events):
                    picture = overlay.draw(last, recognizer.hands, recognizer.pointers, events)
                    self._add_picture(picture, last.time)
        if self._stopping:
            return
        if last and not last.index:
            complain(f"{name}: one frame holds no movement; images are a sequence only with --fps")
        elif not (found or self._as_json):
            complain(f"{name}: no gestures")

    def _until_stopped(self, stream: Generator[Frame]) -> Generator[Frame]:
        with closing(stream):
            for frame in stream:
                yield frame
                if self._stopping:
                    return

    def _report(self, results: Sequence[Event | Pointer]) -> None:
        rows = [record(result) for result in results]
        if self._add_record:
            for row in rows:
                self._add_record(row)
        for result, row in zip(results, rows, strict=True):
            if self._as_json:
                say(json.dumps(row))
            elif row["phase"] != "end":
                say(f"{printable(str(result.source))}  " * self._named + _in_words(result))


def _in_words(result: Event | Pointer) -> str:
    what = result.gesture if isinstance(result, Event) else f"pointer {result.x:.3f} {result.y:.3f}"
    side = f" ({result.side})" if result.side else ""
    score = f"  {result.score:.0%}" if isinstance(result, Event) else ""
    return f"{result.time:8.2f} s  {what:<24}  hand {result.hand}{side}{score}"
