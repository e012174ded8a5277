"""Spreading work over several cores."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_inherited: list[Callable[[Any], Any]] = []


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Threads:
    """For calls that free the interpreter's lock: the caller's thread and some helpers, if there are cores for them."""

    def __init__(self, most: int) -> None:
        self._count = min(most, cores())
        self._helpers = ThreadPoolExecutor(max(1, self._count - 1), thread_name_prefix="handspan-helper")

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        theirs = {i: self._helpers.submit(function, item) for i, item in enumerate(items) if i % self._count}
        own = {i: function(item) for i, item in enumerate(items) if i not in theirs}
        return [theirs[i].result() if i in theirs else own[i] for i in range(len(items))]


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
