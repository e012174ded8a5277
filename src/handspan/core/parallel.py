"""Spreading work over several cores."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from threading import Thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_MAX_THREADS = 4
_inherited: list[Callable[[Any], Any]] = []


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """On a thread of its own. A pool's would be lost in a fork, and refuse work once the main thread has ended."""
    future = Future[Result]()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, name="handspan-helper", daemon=False).start()
    return future


def threaded_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map`, shared among a few threads, for calls that free the interpreter's lock."""
    count = max(1, min(len(items), _MAX_THREADS, cores()))

    def share(first: int) -> list[Result]:
        return list(map(function, items[first::count]))

    others = [in_background(partial(share, first)) for first in range(1, count)]
    shares = [share(0), *(other.result() for other in others)]
    return [shares[index % count][index // count] for index in range(len(items))]


def forked_map(function: Callable[[Item], Result], items: Sequence[Item], workers: int) -> list[Result]:
    """`map`, in forked processes that share the function's data instead of copying it. Only Linux forks safely."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    workers = min(workers, len(items))
    if workers < 2 or sys.platform != "linux":
        return list(map(function, items))
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _adopt, (function,)) as pool:
        return list(pool.map(_call, items))


def _adopt(function: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _inherited.append(function)


def _call(item: Any) -> Any:
    return _inherited[-1](item)
