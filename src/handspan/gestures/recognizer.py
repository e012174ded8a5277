"""Gesture events from one frame after another."""

import math
import os
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from copy import copy
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from handspan.core.clock import check_time
from handspan.core.errors import HandspanError
from handspan.core.event import Event, Pointer
from handspan.core.frame import Frame, Image
from handspan.core.hand import MEMORY_SECONDS, Hand
from handspan.core.settings import DEFAULT_HANDS, Device, check_hand_count
from handspan.core.vocabulary import GESTURES
from handspan.gestures.decoder import Decision
from handspan.gestures.event_decoders import event_decoders
from handspan.gestures.hand_state import HandState
from handspan.gestures.model import GestureModel
from handspan.gestures.steps import Steps
from handspan.gestures.taught import Taught
from handspan.media.background import read_ahead

if TYPE_CHECKING:
    from handspan.tracking.landmark_tracker import LandmarkTracker

_FLUSH_STEPS = 12
# Larger frames keep the other cores busy with decoding, and would take much memory to queue.
_MAX_PIXELS_AHEAD = 1920 * 1080
# A hand first seen later than this into a stream was absent before, and not merely unobserved.
_ARRIVAL_SECONDS = 0.25


class Recognizer:
    """Recognises the gestures of up to `hands` hands in one stream.

    `mirrored` says that the picture is a mirror image. `model` is a file from `handspan train gestures`.
    `taught` is a file from `handspan teach`; its gestures join the built-in ones, or with `only_taught` replace them.
    `source` is copied into the events.
    """

    def __init__(
        self,
        *,
        hands: int = DEFAULT_HANDS,
        mirrored: bool = False,
        device: Device = "auto",
        model: GestureModel | str | os.PathLike[str] | None = None,
        source: str | None = None,
        taught: Taught | str | os.PathLike[str] | None = None,
        only_taught: bool = False,
    ) -> None:
        check_hand_count(hands)
        model = model if isinstance(model, GestureModel) else GestureModel.load(Path(model) if model else None)
        taught = Taught.load(Path(taught)) if isinstance(taught, str | os.PathLike) else taught
        if only_taught and taught is None:
            raise HandspanError("only taught: needs a file of taught gestures")
        self._new_decoder = event_decoders(None if only_taught else model, taught)
        self.gestures = tuple(dict.fromkeys([*GESTURES * (not only_taught), *(taught.names if taught else ())]))
        """The names that its events can have."""
        self._limit, self._mirrored, self._device, self._source = hands, mirrored, device, source
        self._restart()

    def _restart(self) -> None:
        self.hands: list[Hand] = []
        """The hands of the last frame that was tracked."""
        self._tracker: LandmarkTracker | None = None
        self._states: dict[int, HandState] = {}
        self._time, self._size = -math.inf, (1, 1)
        self._steps, self._found_ahead = Steps(), dict[Frame, list[Hand]]()

    def update(self, image: Image, time: float) -> list[Event]:
        """The events that an RGB image (height, width, 3), taken at `time` seconds, causes."""
        return self.update_frame(Frame.of(image, time))

    def update_frame(self, frame: Frame) -> list[Event]:
        """The same for a frame of `handspan.frames`. Only about 15 frames a second are tracked."""
        if not frame.has_image:
            return self.update_hands(frame.hands, frame.time, frame.size)
        check_time(frame.time, self._time)
        if frame in self._found_ahead:
            return self._advance(self._found_ahead.pop(frame), frame.time, frame.size)
        if self._steps.is_due(frame.time):
            self._tracker = self._tracker or self._new_tracker()
            return self._advance(self._tracker.update(frame.image, frame.time), frame.time, frame.size)
        self._time = frame.time
        return []

    def looking_ahead(self, stream: Generator[Frame]) -> Generator[Frame]:
        """A file's frames, each of which must go to `update_frame`. Meanwhile another thread tracks the next ones."""

        def tracked(tracker: "LandmarkTracker", steps: Steps, found: dict[Frame, list[Hand]]) -> Generator[Frame]:
            with closing(stream):
                for frame in stream:
                    if steps.take(frame.time):
                        found[frame] = tracker.update(frame.image, frame.time)
                    yield frame

        with ExitStack() as unless_handed_on:
            unless_handed_on.callback(stream.close)
            yield from islice(stream, 1)
            unless_handed_on.pop_all()
        if self._tracker and math.prod(self._size) <= _MAX_PIXELS_AHEAD:
            yield from read_ahead(tracked(self._tracker, copy(self._steps), self._found_ahead))
        else:
            yield from stream

    def update_hands(self, hands: Sequence[Hand], time: float, size: tuple[int, int]) -> list[Event]:
        """The same for hands from any tracker, in pixels of a frame of `size` (width, height)."""
        check_time(time, self._time)
        _check_hands(hands, size)
        return self._advance(list(hands), time, size)

    def flush(self) -> list[Event]:
        """End the stream: decide what is pending and end what is open. The next frame starts a new stream."""
        events = []
        for hand, state in self._states.items():
            steps = map(self._steps.upcoming, range(_FLUSH_STEPS))
            decisions = [decision for step in steps for decision in state.step_unseen(step)]
            events += self._events(hand, decisions + state.decoder.close())
        self._restart()
        return events

    @property
    def pointers(self) -> list[Pointer]:
        """Each visible hand's fingertip at the latest frame, tracked or not."""
        pointers = []
        for hand, state in self._states.items():
            if (tip := state.fingertip(self._time)) is not None:
                x, y = np.clip(tip / self._size, 0, 1).tolist()
                gesture = state.decoder.open.gesture if state.decoder.open else None
                pointers.append(Pointer(self._source, self._time, hand, state.side, x, y, gesture))
        return pointers

    def _new_tracker(self) -> "LandmarkTracker":
        # Landmark input needs neither the image networks nor their runtime.
        from handspan.tracking.landmark_tracker import LandmarkTracker

        return LandmarkTracker(hands=self._limit, mirrored=self._mirrored, device=self._device)

    def _advance(self, hands: list[Hand], time: float, size: tuple[int, int]) -> list[Event]:
        self.hands, self._time, self._size = hands, time, size
        events = []
        for hand in [hand for hand, state in self._states.items() if time - state.seen > MEMORY_SECONDS]:
            events += self._events(hand, self._states[hand].decoder.close())
            del self._states[hand]

        steps, arriving = self._steps.take(time), time - self._steps.origin > _ARRIVAL_SECONDS
        by_id = {hand.id: hand for hand in hands}
        for hand in sorted(by_id.keys() - self._states.keys()):
            self._states[hand] = HandState(self._new_decoder, self._mirrored, arriving)
        for hand, state in self._states.items():
            state.observe(by_id.get(hand), time, size)
        for step in steps:
            for hand, state in self._states.items():
                events += self._events(hand, state.step(step))
        return events

    def _events(self, hand: int, decisions: list[Decision]) -> list[Event]:
        side = self._states[hand].side
        return [
            Event(
                self._source,
                d.phase,
                d.gesture,
                self._time,
                min(max(d.start, self._steps.origin), self._time),
                hand,
                side,
                d.score,
            )
            for d in decisions
        ]


def _check_hands(hands: Sequence[Hand], size: tuple[int, int]) -> None:
    if len(size) != 2 or min(size) < 1:
        raise HandspanError(f"size: expected a positive width and height, got {size}")
    if len({hand.id for hand in hands}) < len(hands):
        raise HandspanError("hands: two of them have the same id")
    for hand in hands:
        if (shapes := (np.shape(hand.pixels), np.shape(hand.relative_depth))) != ((21, 2), (21,)):
            raise HandspanError(f"hand {hand.id}: expected pixels (21, 2) and relative_depth (21,), got {shapes}")
        if not math.isfinite(hand.pixels.sum() + hand.relative_depth.sum()):
            raise HandspanError(f"hand {hand.id}: holds NaN or infinity; leave a missing hand out of the list")
