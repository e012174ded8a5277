"""Reading frames on another thread while the caller works."""

import atexit
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing

from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.core.parallel import wait_for_helpers

_READ_AHEAD_PIXELS = 8_000_000
_READ_AHEAD_FRAMES = 16
_LONGEST_WAIT = 2.0
# Bounded, because a hung camera driver must not hang the caller too.
_STOP_SECONDS = 3
# Windows delivers no Ctrl-C to a wait without a timeout.
_WAKE_SECONDS = 0.25
_unfinished: set["_Relay"] = set()


def read_ahead(frames: Generator[Frame]) -> Generator[Frame]:
    """Every frame in order, decoded a few frames early."""
    return _Relay(frames, lambda: False).frames()


def newest(
    frames: Generator[Frame | None],
    is_live: Callable[[], bool] = lambda: True,
    check_silence: Callable[[float], None] = lambda seconds: None,
) -> Generator[Frame]:
    """For live sources: always the latest frame, so a slow caller skips frames and never lags.

    A source that has no frame yet yields None now and then, so that it can be closed. No frame is dropped while
    `is_live` is false. `check_silence` gets the seconds waited so far, and may raise to give up on a hung driver.
    """
    return _Relay(frames, is_live, check_silence).frames()


def end_live_sources() -> None:
    """End every camera and live stream as if it were over, even one that is stalled. Safe in a signal handler."""
    for relay in list(_unfinished):
        if relay.is_live():
            relay.over = True


def in_groups(frames: Generator[Frame], most: int) -> Generator[list[Frame]]:
    """Every frame in order, up to `most` at a time. The first come at once, and an error loses none."""
    group: list[Frame] = []
    with closing(frames):
        try:
            for count, frame in enumerate(frames):
                group.append(frame)
                if len(group) >= min(most, _room(frame), 1 + count // 2):
                    yield group
                    group = []
        except HandspanError:
            yield group
            raise
    yield group


def _room(frame: Frame) -> int:
    """How many such frames may wait in memory."""
    return min(_READ_AHEAD_FRAMES, 1 + _READ_AHEAD_PIXELS // (frame.size[0] * frame.size[1]))


def in_real_time(frames: Generator[Frame]) -> Generator[Frame]:
    """Every frame, none sooner than its time. A live source's are never kept waiting."""
    origin = None
    with closing(frames):
        for frame in frames:
            early = 0 if origin is None else origin + frame.time - time.monotonic()
            time.sleep(min(max(early, 0), _LONGEST_WAIT))
            if origin is None or early > _LONGEST_WAIT:
                origin = time.monotonic() - frame.time
            yield frame


class _Relay:
    """A queue of frames that a thread of its own fills."""

    def __init__(
        self,
        source: Generator[Frame | None],
        is_live: Callable[[], bool],
        check_silence: Callable[[float], None] = lambda seconds: None,
    ) -> None:
        self._source, self.is_live, self._check_silence = source, is_live, check_silence
        self._waiting: deque[Frame] = deque()
        self._changed = threading.Condition()
        self._failure: Exception | None = None
        self._producer = threading.Thread(target=self._produce, name="handspan-frames", daemon=True)
        self.over = False

    def frames(self) -> Generator[Frame]:
        _unfinished.add(self)
        self._producer.start()
        try:
            while frame := self._take():
                yield frame
            if self._failure:
                raise self._failure
        finally:
            self.stop()

    def stop(self) -> None:
        self._finish()
        if self._producer.is_alive():
            self._producer.join(_STOP_SECONDS)
        # A live source's thread runs no network, so there is no need to wait for it again at exit.
        if self.is_live() or not self._producer.is_alive():
            _unfinished.discard(self)

    def _take(self) -> Frame | None:
        start = time.monotonic()
        with self._changed:
            while not self._changed.wait_for(lambda: self._waiting or self.over, _WAKE_SECONDS):
                self._check_silence(time.monotonic() - start)
            frame = self._waiting.popleft() if self._waiting else None
            if len(self._waiting) <= _READ_AHEAD_FRAMES // 4:
                self._changed.notify_all()
            return frame

    def _produce(self) -> None:
        try:
            with closing(self._source):
                for frame in self._source:
                    if frame:
                        self._put(frame)
                    if self.over:
                        return
        except Exception as error:
            self._failure = error
        finally:
            self._finish()

    def _put(self, frame: Frame) -> None:
        room = _room(frame)
        with self._changed:
            if self.is_live():
                self._waiting.clear()
            elif len(self._waiting) >= room:
                # Refilling in bursts wakes the threads far less often.
                self._changed.wait_for(lambda: len(self._waiting) <= room // 4 or self.over)
            if not self.over:
                self._waiting.append(frame)
                self._changed.notify_all()

    def _finish(self) -> None:
        with self._changed:
            self.over = True
            self._changed.notify_all()


@atexit.register
def _stop_reading() -> None:
    """Streams that were left open must not be in a network when Python ends, nor start a helper on one."""
    relays = list(_unfinished)
    for relay in relays:
        relay.over = True
    for relay in relays:
        relay.stop()
    wait_for_helpers()
