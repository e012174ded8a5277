"""The terminal: results on standard output, messages on standard error, and stopping cleanly."""

import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import zip_longest
from pathlib import Path

import typer

from handspan.core.errors import HandspanError, error_context
from handspan.core.files import Numbered

INTERRUPTED, CLOSED_PIPE = 130, 141


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it stays one line and cannot drive a terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def say(line: str) -> None:
    """Write a result at once. Raises `typer.Exit` if nobody is reading any more."""
    with error_context("standard output", "cannot be written", UnicodeError):
        try:
            print(line, flush=True)
        except OSError as error:
            # Python would try the failed write again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                raise typer.Exit(CLOSED_PIPE) from None
            raise


def say_table(rows: Sequence[Sequence[str]]) -> None:
    """Names on the left and figures on the right, never cut short. A cell may have several lines."""
    lines = [line for row in rows for line in zip_longest(*(cell.split("\n") for cell in row), fillvalue="")]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        say("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip())


def complain(message: str) -> None:
    print(f"handspan: {printable(message)}", file=sys.stderr, flush=True)


def report_step(network: str, steps: int, done: int, loss: float) -> None:
    complain(f"{network}: step {done} of {steps}, loss {loss:.3f}")


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into a flag to check at a safe point; a second one interrupts at once."""
    requested = threading.Event()

    def handle(*_: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    previous = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def protect_inputs(inputs: Iterable[Path], outputs: Iterable[Path | None]) -> None:
    """Refuse to write a result over a file that is being read."""
    existing = {_identity(path): path for output in outputs if output for path in (output, *Numbered.existing(output))}
    existing.pop(None, None)
    for path in inputs if existing else ():
        if output := existing.get(_identity(path)):
            raise HandspanError(f"{output}: is also an input, and would be overwritten")


def check_output(output: Path, *inputs: Path | None) -> None:
    """Refuse now what would otherwise fail, or destroy an input, only after the training."""
    with error_context(output, "cannot be written"):
        if not output.parent.is_dir():
            raise HandspanError(f"{output}: cannot be written (its folder does not exist)")
        if output.is_dir():
            raise HandspanError(f"{output}: cannot be written (it is a folder)")
    protect_inputs(filter(None, inputs), [output])


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Name the extra that an import in the block needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise HandspanError(
            f"{error.name}: is not installed; in handspan's folder, run pip install '.[{extra}]'"
        ) from error
