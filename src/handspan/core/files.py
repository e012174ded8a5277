"""Writing a file so that nobody ever sees half of it."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from handspan.core.errors import HandspanError, error_context


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path to write to, which becomes `path` if the block succeeds."""
    with error_context(path, "cannot be written"):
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


def made(folder: Path) -> Path:
    """`folder`, which now exists."""
    with error_context(folder, "cannot be made"):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


class Numbered(Iterator[Path]):
    """Where each frame's file goes: `path` itself if there is `only_one`, or else `<name>-000000<suffix>` and on."""

    def __init__(self, path: Path, only_one: bool) -> None:
        if not path.parent.is_dir():
            raise HandspanError(f"{path}: cannot be written (its folder does not exist)")
        self._path, self._only_one, self._count = path, only_one, 0

    @staticmethod
    def existing(path: Path) -> list[Path]:
        """The files that are there already under such names."""
        pattern = f"{glob.escape(str(path.parent / path.stem))}-{'[0-9]' * 6}{glob.escape(path.suffix)}"
        return list(map(Path, glob.glob(pattern)))  # noqa: PTH207

    def __next__(self) -> Path:
        self._count += 1
        return self._path if self._only_one else self._path.with_stem(f"{self._path.stem}-{self._count - 1:06}")
