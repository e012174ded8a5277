"""`handspan track` and `handspan depth`: sending each source's hands to the terminal and to files."""

import json
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from handspan.cli.console import complain, say
from handspan.cli.run import Run
from handspan.core.errors import HandspanError
from handspan.core.files import Numbered
from handspan.core.frame import Frame
from handspan.core.hand import Hand
from handspan.core.settings import MAX_PIXELS
from handspan.export.drawing import with_hands
from handspan.export.tracks import AddFrame, frame_record, writing_tracks
from handspan.media.images import is_image, write_image
from handspan.media.source import Source, source_name

_OPTIONS = {"intrinsics": "--intrinsics", "hand_size": "--hand-size"}


class TrackRun(Run):
    def __init__(
        self,
        track: Callable[[Any], Generator[Frame]],
        is_still: Callable[[Source], bool],
        output: Path | None,
        overlay: Path | None,
        *,
        as_json: bool,
        forearm: bool,
        osc: str | None,
    ) -> None:
        super().__init__(osc)
        self._track, self._output, self._overlay = track, output, overlay
        self._is_still, self._as_json, self._forearm = is_still, as_json, forearm
        self._outputs: list[AddFrame] = []
        self._warned = as_json

    def _open_outputs(self, sources: Sequence[Source]) -> None:
        one_frame = len(sources) == 1 and self._is_still(sources[0])
        if osc := self._osc:
            self._outputs.append(lambda _, frame: osc.send_frame(frame))
        if self._output:
            writing = writing_tracks(self._output, sources=len(sources), one_frame=one_frame, forearm=self._forearm)
            self._outputs.append(self._exits.enter_context(writing))
        if self._overlay and is_image(self._overlay):
            paths = Numbered(self._overlay, one_frame)
            self._outputs.append(
                lambda _, f: write_image(
                    next(paths), with_hands(f, f.hands, MAX_PIXELS, mesh=True, forearm=self._forearm)
                )
            )
        elif self._overlay:
            from handspan.media.writer import writing_video

            if len(sources) > 1:
                raise HandspanError(f"{self._overlay}: a video shows one source, and {len(sources)} were given")
            add = self._exits.enter_context(writing_video(self._overlay))
            self._outputs.append(lambda _, f: add(with_hands(f, f.hands, mesh=True, forearm=self._forearm), f.time))

    def _follow(self, source: Source) -> None:
        name, frames, found = source_name(source), 0, 0
        still = self._is_still(source)
        each_frame = still or not self._outputs
        with closing(self._until_stopped(source, self._track(source))) as stream:
            for frame in stream:
                for add in self._outputs:
                    add(name, frame)
                if self._as_json:
                    say(json.dumps(frame_record(name, frame), separators=(",", ":")))
                elif each_frame:
                    for hand in frame.hands:
                        self._say(name, f"{frame.time:8.2f} s  " * (not still) + _in_words(hand))
                frames, found = frames + 1, found + bool(frame.hands)
                if frame.hands and not self._warned:
                    self._warned = True
                    if missing := [_OPTIONS[assumed] for assumed in frame.hands[0].assumed]:
                        complain(f"metres rest on assumed values; {' and '.join(missing)} would replace them")
        if not (self._as_json or found or self._stopping):
            complain(f"{name}: no hands")
        elif not (self._as_json or each_frame):
            self._say(name, f"hands in {found} of {frames} frames")


def _in_words(hand: Hand) -> str:
    side, score = f" ({hand.side})" if hand.side else "", "" if hand.score is None else f"  {hand.score:.0%}"
    x, y, z = hand.joints[0]
    return f"hand {hand.id}{side}  wrist at {x:.3f} {y:.3f} {z:.3f} m{score}"
