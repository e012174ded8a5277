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
_unfinished: set[Callable[[], None]] = set()


def read_ahead(frames: Generator[Frame]) -> Generator[Frame]:
    """Every frame in order, decoded a few frames early."""
    return _relay(frames, drop_stale=False)


def newest(frames: Generator[Frame]) -> Generator[Frame]:
    """For live sources: always the latest frame, so a slow caller skips frames and never lags."""
    return _relay(frames, drop_stale=True)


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


def _relay(frames: Generator[Frame], drop_stale: bool) -> Generator[Frame]:
    waiting: deque[Frame] = deque(maxlen=1 if drop_stale else None)
    changed = threading.Condition()
    failure: list[Exception] = []
    over = threading.Event()

    def finish() -> None:
        with changed:
            over.set()
            changed.notify_all()

    def produce() -> None:
        try:
            with closing(frames):
                for frame in frames:
                    room = _room(frame)
                    with changed:
                        # Refilling in bursts wakes the threads far less often.
                        full = not drop_stale and len(waiting) >= room
                        while full and len(waiting) > room // 4 and not over.is_set():
                            changed.wait()
                        if over.is_set():
                            return
                        waiting.append(frame)
                        changed.notify_all()
        except Exception as error:
            failure.append(error)
        finally:
            finish()

    producer = threading.Thread(target=produce, name="handspan-frames", daemon=True)
    _unfinished.add(finish)
    producer.start()
    try:
        while True:
            with changed:
                changed.wait_for(lambda: waiting or over.is_set())
                if not waiting:
                    break
                frame = waiting.popleft()
                if len(waiting) <= _READ_AHEAD_FRAMES // 4:
                    changed.notify_all()
            yield frame
        if failure:
            raise failure[0]
    finally:
        finish()
        producer.join(_STOP_SECONDS)
        _unfinished.discard(finish)


@atexit.register
def _stop_reading() -> None:
    """Streams that were left open must not be in a network when Python ends, nor start a helper on one."""
    for finish in list(_unfinished):
        finish()
    for thread in threading.enumerate():
        if thread.name == "handspan-frames":
            thread.join(_STOP_SECONDS)
    wait_for_helpers()
