"""What the commands that follow sources share: a bad source stops no other, and the files keep whatever was done."""

import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing

import typer

from handspan.cli.console import INTERRUPTED, complain, printable, say, stop_requests
from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.media.background import in_real_time
from handspan.media.source import Source


class Run(ABC):
    """One command's work."""

    def __init__(self, osc: str | None = None) -> None:
        self._exits, self._osc = ExitStack(), None
        if osc is not None:
            from handspan.export.osc import OscSender

            self._osc = self._exits.enter_context(closing(OscSender(osc)))
        # `None` until a frame has been read: before that there is nothing to keep, and Ctrl-C acts at once.
        self._stop: threading.Event | None = None
        self._status = 0
        self._named = False

    @abstractmethod
    def _open_outputs(self, sources: Sequence[Source]) -> None:
        """Enter them in `_exits`."""

    @abstractmethod
    def _follow(self, source: Source) -> None: ...

    def run(self, sources: Sequence[Source]) -> None:
        self._named = len(sources) > 1
        with self._exits:
            self._open_outputs(sources)
            try:
                for source in sources:
                    self._run_source(source)
            except KeyboardInterrupt:
                self._status = INTERRUPTED
            except typer.Exit as closed_pipe:
                self._status = closed_pipe.exit_code
            if self._stop is None:
                # Raised in here, it leaves earlier results in those files as they are.
                raise typer.Exit(self._status)
        raise typer.Exit(self._status)

    @property
    def _stopping(self) -> bool:
        return self._stop is not None and self._stop.is_set()

    def _run_source(self, source: Source) -> None:
        try:
            self._follow(source)
        except HandspanError as error:
            complain(str(error))
            self._status = 1
        if self._stopping:
            raise KeyboardInterrupt

    def _until_stopped(self, source: Source, stream: Generator[Frame]) -> Generator[Frame]:
        stream = in_real_time(stream) if self._osc else stream
        with closing(stream):
            for item in stream:
                if not self._stop:
                    self._stop = self._exits.enter_context(stop_requests())
                    if isinstance(source, int) and sys.stderr.isatty():
                        complain(f"watching camera {source}; Ctrl-C stops")
                yield item
                if self._stopping:
                    return

    def _say(self, name: str, text: str) -> None:
        say(f"{printable(name)}  " * self._named + text)
