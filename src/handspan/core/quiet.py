"""Silence for native libraries that print to the process's standard error and have no switch for it."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

redirection = threading.RLock()
"""Whoever writes a message while other threads work holds this, so that it is not discarded."""


@contextmanager
def native_output_hidden() -> Iterator[None]:
    """Discard everything written to file descriptor 2 in the block, by any thread; keep the block short."""
    with redirection, Path(os.devnull).open("wb") as nowhere:
        original = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
