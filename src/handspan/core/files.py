"""Writing a file so that nobody ever sees half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from handspan.core.errors import HandspanError, blaming


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path to write to, which becomes `path` if the block succeeds."""
    with blaming(path, "cannot be written"):
        target = path.resolve()
        if target.exists() and not target.is_file():
            raise HandspanError(f"{path}: cannot be written (it is not a regular file)")
        temporary = target.with_name(f".{os.urandom(6).hex()}.part{path.suffix}")
        temporary.touch()
        try:
            yield temporary
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
