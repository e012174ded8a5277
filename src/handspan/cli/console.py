"""The terminal: results on standard output, messages on standard error, and stopping cleanly."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TextIO

import typer

from handspan.core.errors import HandspanError, error_context
from handspan.core.files import check_writable, file_identity, numbered_files
from handspan.core.quiet import redirection
from handspan.media.urls import hide_credentials

INTERRUPTED, CLOSED_PIPE = 130, 141
_HANG_UPS = {each for each in signal.Signals if each.name in ("SIGHUP", "SIGBREAK")}


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it stays one line and cannot drive a terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def say(line: str) -> None:
    """Write a result at once. Raises `typer.Exit` if nobody is reading any more."""
    with error_context("standard output", "cannot be written", UnicodeError):
        try:
            print(line, flush=True)
        except OSError as error:
            _discard(sys.stdout)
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
    """Write a message. A terminal that has gone must not stop the files from being finished."""
    try:
        with redirection:
            print(f"handspan: {printable(hide_credentials(message))}", file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    # Python would try the failed write again as it exits.
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def complain_of_left_out(arguments: Iterable[object], note_on: Callable[[Path], str | None]) -> None:
    """For each folder among a command's sources, say which of its files are not read."""
    for folder in arguments:
        if isinstance(folder, str) and os.path.isdir(folder) and (note := note_on(Path(folder))):  # noqa: PTH112
            complain(note)


def report_step(network: str, steps: int, done: int, loss: float) -> None:
    complain(f"{network}: step {done} of {steps}, loss {loss:.3f}")


def interrupt_on_termination() -> None:
    """Make SIGTERM and a closed terminal act as Ctrl-C does, so that every command cleans up and keeps its work."""
    numbers = _stop_signals()

    def interrupt(*_: object) -> None:
        # A closing terminal sends its signal more than once, and the second must not break into the cleaning up.
        for number in numbers & _HANG_UPS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in numbers - {signal.SIGINT}:
        signal.signal(number, interrupt)
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=partial(signal.signal, number, signal.SIG_DFL))


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Turn Ctrl-C, SIGTERM and SIGHUP into a flag to check at a safe point. A second Ctrl-C interrupts at once."""
    from handspan.media.background import end_live_sources

    requested = threading.Event()

    def handle(number: int, _: object) -> None:
        if requested.is_set() and number not in _HANG_UPS:
            raise KeyboardInterrupt
        requested.set()
        end_live_sources()

    previous = {number: signal.signal(number, handle) for number in _stop_signals()}
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _stop_signals() -> set[signal.Signals]:
    # `nohup` asks a command to outlive its terminal by ignoring the signal.
    return {signal.SIGINT, signal.SIGTERM, *(each for each in _HANG_UPS if signal.getsignal(each) != signal.SIG_IGN)}


def protect_files(inputs: Iterable[Path], outputs: Iterable[Path | None], force: bool | None = None) -> None:
    """Refuse an output that would replace one of the `inputs`, or a recording that handspan did not write.

    `force` is the value of the command's `--force`, if it has one, and lifts only the second rule.
    """
    paths = [output for output in outputs if output]
    existing = {file_identity(path): path for output in paths for path in (output, *numbered_files(output).values())}
    existing.pop(None, None)
    for path in inputs if existing else ():
        if output := existing.get(file_identity(path)):
            raise HandspanError(f"{output}: is also an input, and would be overwritten")
    if existing and not force:
        from handspan.export.overwriting import check_replaceable

        for output in paths:
            check_replaceable(output, can_force=force is not None)


def check_output(output: Path, *inputs: Path | None) -> None:
    """Refuse now an output that would fail, or destroy a file, only after the work."""
    check_writable(output)
    protect_files(filter(None, inputs), [output])


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Name the extra that an import in the block needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise HandspanError(
            f"{error.name}: is not installed; in handspan's folder, run pip install '.[{extra}]'"
        ) from error
