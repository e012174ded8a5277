"""`handspan gestures`: sending each source's results to the terminal and to files."""

import json
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path

from handspan.cli.console import complain, complain_of_left_out, say
from handspan.cli.run import Run
from handspan.core.event import Event, Pointer
from handspan.core.frame import Frame, Image
from handspan.export.records import Record, record, writing_records
from handspan.gestures.recognizer import Recognizer
from handspan.gestures.selection import other_groups
from handspan.gestures.streams import EventSource, events_by_frame, prepared
from handspan.media.folders import left_out_note
from handspan.media.source import Source, source_name


class GestureRun(Run):
    def __init__(
        self,
        open_frames: Callable[[Source], Generator[Frame]],
        new_recognizer: Callable[..., EventSource],
        output: Path | None,
        overlay: Path | None,
        *,
        as_json: bool,
        pointer: bool = False,
        osc: str | None = None,
        mesh: bool = False,
    ) -> None:
        super().__init__(as_json, osc)
        self._open_frames, self._new_recognizer = open_frames, new_recognizer
        self._output, self._overlay, self._pointer, self._mesh = output, overlay, pointer, mesh
        self._add_record: Callable[[Record], object] | None = None
        self._add_image: Callable[[Image, float], None] | None = None

    def _open_outputs(self, sources: Sequence[Source]) -> None:
        if self._output:
            self._add_record = self._open(writing_records(self._output, self._pointer))
        if self._overlay:
            from handspan.media.writer import writing_video

            self._add_image = self._open(writing_video(self._overlay))

    def _follow(self, source: Source) -> None:
        name = source_name(source)
        recognizer = self._new_recognizer(source=name)
        if self._add_image:
            from handspan.export.overlay import Overlay

            overlay = Overlay(self._mesh)
        last, found = None, False
        stream = self._until_stopped(source, prepared(recognizer, source, self._open_frames(source)))
        complain_of_left_out([source], left_out_note)
        with closing(events_by_frame(recognizer, stream)) as results:
            for frame, events in results:
                self._report([*events, *(recognizer.pointers if self._pointer else ())])
                last, found = frame or last, found or bool(events)
                # The last frame is shown again if the end of the stream decided something.
                if self._add_image and last and (frame or events):
                    image = overlay.draw(last, last.hands or recognizer.hands, recognizer.pointers, events)
                    self._add_image(image, last.time)
        if self._stopping:
            return
        if last and not last.index:
            complain(f"{name}: one frame holds no movement; images are a sequence only with --fps")
        elif not (found or self._as_json):
            advice = other_groups(recognizer.gestures) if isinstance(recognizer, Recognizer) else ""
            complain(f"{name}: no gestures{advice}")

    def _report(self, results: Sequence[Event | Pointer]) -> None:
        rows = [record(result) for result in results]
        if self._add_record:
            for row in rows:
                self._add_record(row)
        for result, row in zip(results, rows, strict=True):
            if self._osc:
                self._osc.send_result(result)
            if self._as_json:
                say(json.dumps(row))
            elif row["phase"] != "end":
                self._say(str(result.source), _in_words(result))


def _in_words(result: Event | Pointer) -> str:
    what = result.gesture if isinstance(result, Event) else f"pointer {result.x:.3f} {result.y:.3f}"
    side = f" ({result.side})" if result.side else ""
    score = f"  {result.score:.0%}" if isinstance(result, Event) else ""
    return f"{result.time:8.2f} s  {what:<24}  hand {result.hand}{side}{score}"
