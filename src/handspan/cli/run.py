"""What the commands that follow sources share: a bad source or output stops no other, and files keep what was done."""

import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import ParamSpec

import typer

from handspan.cli.console import INTERRUPTED, complain, printable, say, stop_requests
from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.media.background import in_real_time
from handspan.media.source import Source, is_live, source_name

Written = ParamSpec("Written")


class Run(ABC):
    """One command's work."""

    def __init__(self, as_json: bool, osc: str | None) -> None:
        self._as_json, self._exits, self._osc = as_json, ExitStack(), None
        if osc is not None:
            from handspan.export.osc import OscSender

            self._osc = self._exits.enter_context(closing(OscSender(osc)))
        self._files: list[ExitStack] = []
        # `None` until a frame has been read: before that there is nothing to keep, and Ctrl-C acts at once.
        self._stop: threading.Event | None = None
        self._status = 0
        self._named = self._all_outputs_failed = False

    @abstractmethod
    def _open_outputs(self, sources: Sequence[Source]) -> None:
        """Pass each file's writer to `_open`, the most valuable first."""

    @abstractmethod
    def _follow(self, source: Source) -> None: ...

    def run(self, sources: Sequence[Source]) -> None:
        self._named = len(sources) > 1
        with self._exits:
            self._open_outputs(sources)
            try:
                self._follow_all(sources)
            except KeyboardInterrupt:
                self._status = INTERRUPTED
            except typer.Exit as closed_pipe:
                self._status = closed_pipe.exit_code
            for file in self._files if self._stop else ():
                with self._reporting_errors():
                    file.close()
            # Raised in here, it abandons the files that got no frame, and so leaves earlier results as they are.
            raise typer.Exit(self._status)

    def _open(self, writer: AbstractContextManager[Callable[Written, object]]) -> Callable[Written, None]:
        """The writer's function. If that fails, the file is reported and abandoned, and the others go on."""
        file = self._exits.enter_context(ExitStack())
        write = file.enter_context(writer)
        self._files.append(file)

        def write_or_abandon(*values: Written.args, **named: Written.kwargs) -> None:
            try:
                if file in self._files:
                    write(*values, **named)
            except Exception:
                self._files.remove(file)
                self._all_outputs_failed = not (self._files or self._as_json or self._osc)
                with self._reporting_errors(), file:
                    raise

        return write_or_abandon

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except HandspanError as error:
            complain(str(error))
            self._status = 1

    @property
    def _stopping(self) -> bool:
        return self._all_outputs_failed or (self._stop is not None and self._stop.is_set())

    def _follow_all(self, sources: Sequence[Source]) -> None:
        for source in sources:
            with self._reporting_errors():
                self._follow(source)
            if self._all_outputs_failed:
                return
            if self._stopping:
                raise KeyboardInterrupt

    def _until_stopped(self, source: Source, stream: Generator[Frame]) -> Generator[Frame]:
        stream = in_real_time(stream) if self._osc else stream
        with closing(stream):
            for item in stream:
                if not self._stop:
                    self._stop = self._exits.enter_context(stop_requests())
                    if is_live(source) and sys.stderr.isatty():
                        complain(f"watching {'camera ' * isinstance(source, int)}{source_name(source)}; Ctrl-C stops")
                yield item
                if self._stopping:
                    return

    def _say(self, name: str, text: str) -> None:
        say(f"{printable(name)}  " * self._named + text)
