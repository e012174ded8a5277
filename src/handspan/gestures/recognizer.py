"""Gesture events from one frame after another."""

import math
import os
from collections.abc import Generator, Sequence
from contextlib import closing
from copy import copy
from itertools import chain, islice
from pathlib import Path

import numpy as np

from handspan.core.camera import Camera
from handspan.core.clock import UnitCheck, check_time
from handspan.core.errors import HandspanError
from handspan.core.event import Event, Pointer
from handspan.core.frame import Frame, Image
from handspan.core.hand import MEMORY_SECONDS, Hand, Side
from handspan.core.settings import DEFAULT_HANDS, DEFAULT_MIN_SCORE, Device
from handspan.core.stateful import Stateful
from handspan.core.vocabulary import DEFAULT_SENSITIVITY
from handspan.gestures.arbiter import Settings
from handspan.gestures.arming import Arming, WakeFilter
from handspan.gestures.decoder import Decision, prior_shift
from handspan.gestures.event_decoders import event_decoders
from handspan.gestures.hand_state import HandState
from handspan.gestures.model import GestureModel
from handspan.gestures.selection import Gestures, Vocabulary, check_zone
from handspan.gestures.steps import Steps
from handspan.gestures.taught import Taught
from handspan.inference.backend import BackendChoice
from handspan.tracking.tracker import Tracker

# Larger frames keep the other cores busy with decoding, and would take much memory to queue.
_MAX_PIXELS_AHEAD = 1920 * 1080
_FLUSH_STEPS = 12
# A hand first seen later than this into a stream was absent before, and not merely unobserved.
_ARRIVAL_SECONDS = 0.25
# No gesture can be followed in frames this far apart, so their times are not seconds.
_LONGEST_STEP = 1.0
# With no hand for this long, the next visitor has to wake it again.
_SLEEP_SECONDS = 10.0


class Recognizer(Stateful):
    """Recognises gestures in one stream: frames, then hands, then events. Use it from one thread at a time.

    Args:
        gestures: Names and groups to report, as a sequence or between commas: "ipn", "swipes", "pinch", "poses" or
            "all". By default, the model's classes, which are the 13 of "ipn".
        zone: Left, top, right and bottom, as fractions of the image. A hand outside it begins no gesture.
        sensitivity: From 0 to 1. Higher values find more gestures, and more wrong ones.
        wake: A gesture. No other is reported until it is made; making it again, or 10 s with no hand, stops them.
        hands: As for `Tracker`, and so are `side`, `mirrored`, `bgr`, `min_score`, `camera`, `hand_size`, `backend`
            and `device`.
        model: A file from `handspan train gestures`, in place of the shipped model.
        taught: A file from `handspan teach`. Its gestures join the built-in ones.
        only_taught: They replace the built-in ones instead.
        every_frame: Track every frame, for display. Recognition needs only 15 a second, and skips the rest.
        source: A name to copy into the events.

    Attributes:
        hands: The hands of the last frame that was tracked. Their 3D attributes are worked out when first read.
        gestures: The names that its events can have.

    Example:
        >>> recognizer = handspan.Recognizer(mirrored=True)
        >>> for event in recognizer.update(image, seconds):
        ...     print(event.phase, event.gesture, recognizer.hands[0].angles)
    """

    def __init__(
        self,
        *,
        gestures: Gestures = None,
        zone: Sequence[float] | None = None,
        sensitivity: float = DEFAULT_SENSITIVITY,
        wake: str | None = None,
        hands: int = DEFAULT_HANDS,
        side: Side | None = None,
        mirrored: bool = False,
        bgr: bool = False,
        min_score: float = DEFAULT_MIN_SCORE,
        camera: Camera | Sequence[float] | None = None,
        hand_size: float | None = None,
        backend: BackendChoice = None,
        device: Device = "auto",
        model: GestureModel | str | os.PathLike[str] | None = None,
        taught: Taught | str | os.PathLike[str] | None = None,
        only_taught: bool = False,
        every_frame: bool = False,
        source: str | None = None,
    ) -> None:
        self._tracker = Tracker(
            hands=hands,
            side=side,
            mirrored=mirrored,
            min_score=min_score,
            camera=camera,
            hand_size=hand_size,
            backend=backend,
            device=device,
            bgr=bgr,
            lazy=True,
        )
        model = model if isinstance(model, GestureModel) else GestureModel.load(Path(model) if model else None)
        taught = Taught.load(Path(taught)) if isinstance(taught, str | os.PathLike) else taught
        prior_shift(sensitivity)
        vocabulary = Vocabulary.of(model, taught, only_taught)
        self._wake = None if wake is None else vocabulary.named(str(wake), "wake")
        self.gestures = tuple(dict.fromkeys([*vocabulary.choose(gestures), *filter(None, [self._wake])]))
        learned = frozenset(self.gestures).intersection(vocabulary.learned)
        # A taught gesture overrules the model's, so the model need not run for taught gestures alone.
        needs_model = not learned.issubset(vocabulary.taught)
        new_network = event_decoders(model if needs_model else None, taught, sensitivity) if learned else None
        zone = None if zone is None else check_zone(zone)
        self._settings = Settings(learned, frozenset(self.gestures) - learned, new_network, sensitivity, mirrored, zone)
        self._every_frame, self._source = every_frame, source
        self.reset()

    def reset(self) -> None:
        """Forget the stream so far, with no more events. The next frame starts a new one, at any time."""
        self.hands: list[Hand] = []
        self._tracker.reset()
        self._states: dict[int, HandState] = {}
        self._time, self._size = -math.inf, (1, 1)
        self._steps, self._units = Steps(), UnitCheck(_LONGEST_STEP)
        self._waking = WakeFilter(Arming(self._wake, _SLEEP_SECONDS)) if self._wake else None

    @property
    def awake(self) -> bool:
        """Whether gestures are being reported. Always true without `wake`."""
        return self._waking is None or self._waking.arming.armed

    def update(self, image: Image, time: float) -> list[Event]:
        """Take the next image.

        Args:
            image: RGB, `uint8`, (height, width, 3).
            time: When it was taken, in seconds that never decrease.

        Returns:
            The events that it causes.
        """
        frame = Frame.of(image, time)
        self._units.add(time)
        return self._advance(self._tracker.update(image, time), time, frame.size) if self._wants(time) else []

    def update_frame(self, frame: Frame) -> list[Event]:
        """The same for a frame of `handspan.frames`. One that is tracked already, as `track`'s are, keeps its hands."""
        if not (self._wants(frame.time) or frame.tracked):
            return []
        return self._advance(self._tracker.update_frame(frame.view()), frame.time, frame.size)

    def update_hands(self, hands: Sequence[Hand], time: float, size: tuple[int, int]) -> list[Event]:
        """The same for hands from any tracker, in pixels of an image of `size` (width, height)."""
        _check_hands(hands, size)
        self._units.add(time)
        frame = Frame(None, size, time, 0)
        frame.hands = list(hands)
        return self.update_frame(frame)

    def look_ahead(self, frames: Generator[Frame]) -> Generator[Frame]:
        """A file's frames for `update_frame`, tracked on another thread while earlier ones are being recognised."""
        wanted = None if self._every_frame else copy(self._steps).take
        with closing(frames):
            for first in islice(frames, 1):
                every = (frame for frame in chain([first], frames))
                large = math.prod(first.size) > _MAX_PIXELS_AHEAD
                yield from every if large else self._tracker.fresh().follow(every, ahead=True, wanted=wanted)

    def flush(self) -> list[Event]:
        """End the stream: decide what is pending, end what is open, and `reset`."""
        events = []
        for hand, state in self._states.items():
            steps = map(self._steps.upcoming, range(_FLUSH_STEPS))
            decisions = [decision for step in steps for decision in state.step_unseen(step)]
            events += self._events(hand, decisions + state.arbiter.finish())
        self.reset()
        return events

    @property
    def pointers(self) -> list[Pointer]:
        """Each visible hand's fingertip at the latest frame, tracked or not. None while asleep or outside the zone."""
        pointers = []
        for hand, state in self._states.items():
            gesture = state.gesture if self._waking is None or self._waking.is_open(hand) else None
            if state.visible and self.awake and (state.arbiter.in_zone or gesture):
                x, y = np.clip(state.fingertip.at(self._time) / self._size, 0, 1).tolist()
                pointers.append(Pointer(self._source, self._time, hand, state.side, x, y, gesture))
        return pointers

    def _wants(self, time: float) -> bool:
        """Move the clock on, and say whether the frame at `time` is to be tracked."""
        check_time(time, self._time)
        self._time = time
        return self._every_frame or self._steps.is_due(time)

    def _advance(self, hands: list[Hand], time: float, size: tuple[int, int]) -> list[Event]:
        self.hands, self._size = hands, size
        events = []
        for hand in [hand for hand, state in self._states.items() if time - state.seen > MEMORY_SECONDS]:
            events += self._events(hand, self._states[hand].arbiter.finish())
            del self._states[hand]

        steps, arriving = self._steps.take(time), time - self._steps.origin > _ARRIVAL_SECONDS
        by_id = {hand.id: hand for hand in hands if not hand.carried}
        for hand in sorted(by_id.keys() - self._states.keys()):
            self._states[hand] = HandState(self._settings, arriving)
        for hand, state in self._states.items():
            events += self._events(hand, state.observe(by_id.get(hand), time, size))
        if self._waking:
            self._waking.arming.tick(time, any(state.arbiter.in_zone for state in self._states.values()))
        for step in steps:
            for hand, state in self._states.items():
                events += self._events(hand, state.step(step))
        return events

    def _events(self, hand: int, decisions: list[Decision]) -> list[Event]:
        side = self._states[hand].side
        events = [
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
        return list(filter(self._waking.passes, events)) if self._waking else events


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
        if np.abs(hand.pixels).max() < 2 < min(size):
            raise HandspanError(f"hand {hand.id}: its pixels look like fractions; multiply them by the image's size")
