"""Which results are whole and current. Anything that it does not vouch for is done again."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

import handspan
from handspan.batch.jobs import Job
from handspan.batch.plan import LEDGER
from handspan.core.errors import HandspanError, error_context
from handspan.core.files import TEMPORARY_NAME


class Ledger:
    """A line for each finished job: a digest of its settings, its input as it was at the start, and its result."""

    def __init__(self, file: BinaryIO) -> None:
        file.seek(0)
        self._file, self._lines, self._inputs = file, set(file.read().split()), dict[Job, str]()
        self._version = handspan.__version__

    def is_done(self, job: Job) -> bool:
        files = [job.source, job.settings.model, job.settings.taught]
        self._inputs[job] = repr((self._version, job.settings, job.name, [_state(path) for path in files if path]))
        return self._line(job) in self._lines

    def add(self, job: Job) -> None:
        # The first newline ends whatever a killed run left of its last line.
        with error_context(self._file.name, "cannot be written"):
            self._file.write(b"\n" + self._line(job))

    def _line(self, job: Job) -> bytes:
        return hashlib.sha256(ascii((self._inputs[job], _state(job.output))).encode()).hexdigest()[:32].encode()


def _state(path: Path) -> object:
    with suppress(OSError):
        if path.is_dir():
            return sorted((entry.name, _state(entry)) for entry in path.iterdir() if entry.is_file())
        return (status := path.stat()).st_size, status.st_mtime_ns
    return None


@contextmanager
def opened_ledger(folder: Path) -> Iterator[Ledger]:
    """Only one run may use a folder. What a killed one left half-written is cleared away."""
    lock = FileLock(folder / f"{LEDGER}.lock")
    with error_context(folder, "cannot be written"):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise HandspanError(f"{folder}: another batch is writing to it") from None
        file = (folder / LEDGER).open("a+b", buffering=0)
    try:
        _clear_unfinished(folder)
        yield Ledger(file)
    finally:
        file.close()
        lock.release()


def _clear_unfinished(folder: Path) -> None:
    for parent, _, names in os.walk(folder):
        for name in filter(TEMPORARY_NAME.fullmatch, names):
            with suppress(OSError):
                Path(parent, name).unlink()
