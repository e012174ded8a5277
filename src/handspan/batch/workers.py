"""Running a function on many items, on this machine's cores or a Ray cluster's."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import Any, TypeVar

from handspan.core.errors import HandspanError, error_context

Item = TypeVar("Item")
Work = Callable[[Item], str | None]
"""Gives what went wrong, or `None`."""
CRASHED = "its process died, perhaps for lack of memory"
_RETRIES, _QUEUED_A_CORE = 5, 2
# On Windows, Ctrl-C does not end a wait: it is noticed only afterwards.
_WAIT_SECONDS = 0.2
_START = "forkserver" if sys.platform == "linux" else "spawn"


def warm_up(modules: list[str]) -> None:
    """Begin importing what `on_cores` will need, once for all its workers, while the caller makes its plans."""
    # They start as `python -c`, which would import any `numpy.py` that lies in the working folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    if _START == "forkserver":
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload(modules)
        # It inherits this, so Ctrl-C does not break into its imports.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            with error_context("workers", "cannot be started"):
                forkserver.ensure_running()
        finally:
            signal.signal(signal.SIGINT, handler)


def on_cores(work: Work[Item], items: Sequence[Item], workers: int) -> Generator[tuple[Item, str | None]]:
    """Each item with its outcome, as they finish. A worker has a pool of its own, so a crash loses only its item."""
    waiting, running = iter(items), dict[Future[str | None], tuple[Item, ProcessPoolExecutor]]()
    pools: list[ProcessPoolExecutor] = []

    def start(pool: ProcessPoolExecutor | None) -> None:
        for item in islice(waiting, 1):
            if not pool:
                pools.append(pool := ProcessPoolExecutor(1, multiprocessing.get_context(_START), _serve_parent))
            running[pool.submit(work, item)] = item, pool

    try:
        for _ in range(workers):
            start(None)
        while running:
            for future in wait(running, _WAIT_SECONDS, FIRST_COMPLETED).done:
                (item, pool), error = running.pop(future), future.exception()
                start(None if isinstance(error, BrokenProcessPool) else pool)
                yield (
                    item,
                    future.result() if not error else CRASHED if isinstance(error, BrokenProcessPool) else repr(error),
                )
    finally:
        for child in multiprocessing.active_children():
            child.kill()
        # Python's own exit would race with a pool that is still noticing its dead worker, and print a traceback.
        for each in pools:
            each.shutdown(cancel_futures=True)


def _serve_parent() -> None:
    """Ctrl-C is the parent's to handle, and a worker does not outlive it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def on_ray(work: Work[Item], items: Sequence[Item], address: str) -> Generator[tuple[Item, str | None]]:
    """The same on a running cluster, whose nodes must all have handspan and see the same paths."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    with error_context(f"ray {address}", "cannot be reached", ValueError, RuntimeError):
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)

    def task(item: Item) -> str | None:
        return work(item)

    remote, waiting, running = ray.remote(num_cpus=1, max_retries=_RETRIES)(task), iter(items), dict[Any, Item]()
    try:
        while True:
            room = _QUEUED_A_CORE * max(1, int(ray.cluster_resources().get("CPU", 1))) - len(running)
            running |= {remote.remote(item): item for item in islice(waiting, max(0, room))}
            if not running:
                return
            for finished in ray.wait(list(running), timeout=5)[0]:
                try:
                    outcome = ray.get(finished)
                except ray.exceptions.RayError as error:
                    outcome = str(error).strip().splitlines()[-1]
                yield running.pop(finished), outcome
    finally:
        ray.shutdown()


def each_on_ray(address: str, work: Callable[[Item], None], items: Sequence[Item]) -> Generator[Item]:
    """The items as they finish, for work that has no use for a failure."""
    for item, problem in on_ray(work, items, address):
        if problem:
            raise HandspanError(f"ray {address}: {problem}")
        yield item
