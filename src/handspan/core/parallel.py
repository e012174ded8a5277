"""Spreading work over several cores."""

import atexit
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from functools import partial
from queue import SimpleQueue
from threading import Event, Semaphore, Thread, get_ident
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_MAX_THREADS = 4
_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]
_idle: list[_Inbox] = []
_running: set[Future[Any]] = set()
_working_ahead: set[int] = set()
"""The threads that `map_ahead` keeps busy, which leave `threaded_map` fewer cores."""
_inherited: list[Callable[[Any], Any]] = []


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """On a helper thread. Helpers are kept, since starting one costs more than a small job saves.

    `ThreadPoolExecutor` would hang in a fork, and refuse work once the main thread has ended.
    """
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        Thread(target=_help, args=(inbox,), name="handspan-helper", daemon=True).start()
    _running.add(future := Future[Result]())
    inbox.put((work, future))
    return future


def _help(inbox: _Inbox) -> None:
    while True:
        work, future = inbox.get()
        try:
            finish = partial(future.set_result, work())
        except Exception as error:
            finish = partial(future.set_exception, error)
        # Idle first, so that a caller who asks again at once starts no new thread.
        _idle.append(inbox)
        finish()
        _running.discard(future)
        del work, future, finish


@atexit.register
def wait_for_helpers() -> None:
    """A thread that is inside a network when Python ends aborts the process."""
    wait(list(_running))


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)
    os.register_at_fork(after_in_child=_running.clear)
    os.register_at_fork(after_in_child=_working_ahead.clear)


def threaded_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map`, shared among a few threads, for calls that free the interpreter's lock."""
    count = max(1, min(len(items), _threads() - max(0, len(_working_ahead) - 1)))

    def share(first: int) -> list[Result]:
        return list(map(function, items[first::count]))

    others = [in_background(partial(share, first)) for first in range(1, count)]
    shares = [share(0), *(other.result() for other in others)]
    return [shares[index % count][index // count] for index in range(len(items))]


def map_ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Future[Result]]:
    """A future for each item in turn, while a few threads work on the next ones. Closing it abandons those."""
    free, closed, pending = Semaphore(_threads()), Event(), deque[Future[Result]]()

    def work(item: Item) -> Result:
        with free:
            if closed.is_set():
                raise CancelledError
            _working_ahead.add(get_ident())
            try:
                return function(item)
            finally:
                _working_ahead.discard(get_ident())

    try:
        for item in items:
            pending.append(in_background(partial(work, item)))
            if len(pending) >= 2 * _threads():
                yield pending.popleft()
        while pending:
            yield pending.popleft()
    finally:
        closed.set()


def _threads() -> int:
    return min(_MAX_THREADS, cores())


def forked_imap(function: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Iterator[Result]:
    """`map`, in forked processes that share the function's data instead of copying it. Only Linux forks safely."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    workers = min(workers, len(items))
    if workers < 2 or sys.platform != "linux":
        yield from map(function, items)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _adopt, (function,)) as pool:
        yield from pool.map(_call, items)


def forked_map(function: Callable[[Item], Result], items: Sequence[Item], workers: int) -> list[Result]:
    return list(forked_imap(function, items, workers))


def _adopt(function: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _inherited.append(function)


def _call(item: Any) -> Any:
    return _inherited[-1](item)
