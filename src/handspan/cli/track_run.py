"""`handspan track` and `handspan depth`: sending each source's hands to the terminal and to files."""

import json
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from handspan.cli.console import complain, say
from handspan.cli.options import refuse_unused
from handspan.cli.run import Run
from handspan.core.errors import HandspanError
from handspan.core.files import file_identity, is_signed, numbered_files
from handspan.core.frame import Frame
from handspan.core.hand import Hand
from handspan.core.settings import MAX_PIXELS
from handspan.export.overwriting import check_replaceable
from handspan.export.tracks import (
    ANIMATION_SUFFIXES,
    MESH_SUFFIXES,
    AddFrame,
    frame_record,
    other_side_file,
    writing_tracks,
)
from handspan.media.images import is_image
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
        raw: bool = False,
        force: bool = False,
    ) -> None:
        animated = output and output.suffix.lower() in ANIMATION_SUFFIXES
        refuse_unused("anything but -o with .glb, .gltf or .bvh", {"--raw": (raw, animated)})
        super().__init__(as_json, osc)
        self._track, self._output, self._overlay = track, output, overlay
        self._is_still, self._forearm, self._raw, self._force = is_still, forearm, raw, force
        self._outputs: list[AddFrame] = []
        self._warned = as_json

    def _open_outputs(self, sources: Sequence[Source]) -> None:
        one_frame = len(sources) == 1 and self._is_still(sources[0])
        if osc := self._osc:
            self._outputs.append(lambda _, frame: osc.send_frame(frame))
        if self._output:
            if not one_frame and self._output.suffix.lower() in MESH_SUFFIXES:
                self._check_numbered(self._output)
            elif self._output.suffix.lower() == ".bvh":
                self._tell_if_left([other_side_file(self._output, side) for side in ("left", "right")])
            writer = writing_tracks(
                self._output, sources=len(sources), one_frame=one_frame, forearm=self._forearm, raw=self._raw
            )
            self._outputs.append(self._open(writer))
        if self._overlay:
            self._outputs.append(self._open_overlay(self._overlay, len(sources), one_frame))

    def _open_overlay(self, path: Path, sources: int, one_frame: bool) -> AddFrame:
        from handspan.export.drawing import with_hands
        from handspan.export.images import writing_images

        drawn = partial(with_hands, mesh=True, forearm=self._forearm)
        if is_image(path):
            if not one_frame:
                self._check_numbered(path)
            add_image = self._open(writing_images(path, one_frame))
            return lambda _, frame: add_image(drawn(frame, frame.hands, MAX_PIXELS))
        from handspan.media.writer import writing_video

        if sources > 1:
            raise HandspanError(f"{path}: a video shows one source, and {sources} were given")
        add = self._open(writing_video(path))
        return lambda _, frame: add(drawn(frame, frame.hands), frame.time)

    def _check_numbered(self, path: Path) -> None:
        unsigned = [each for each in numbered_files(path).values() if not is_signed(each)]
        for each in () if self._force else unsigned:
            check_replaceable(each)
        self._tell_if_left(unsigned)

    def _tell_if_left(self, paths: list[Path]) -> None:
        """At the end, name the files that would pass for this run's but are not, and may not be deleted."""
        before = {path: identity for path in paths if (identity := file_identity(path))}

        def tell() -> None:
            if self._stop and (left := [path for path in before if file_identity(path) == before[path]]):
                others = f", as were {len(left) - 1} more" * (len(left) > 1)
                complain(f"{left[0]}: is not from this run, and was left as it is{others}")

        self._exits.callback(tell)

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
    return f"hand {hand.id}{side}  wrist at {x:.3f} {y:.3f} {z:.3f} m{score}  {hand.pose or ''}".rstrip()
