"""Atomic writes, locks, and the signature by which handspan knows its own files."""

import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, repeat
from pathlib import Path

from handspan.core.errors import HandspanError, error_context

SIGNATURE = "Written by handspan"
"""Goes into the metadata of videos, images, meshes and landmark files."""
TEMPORARY_NAME = re.compile(r"\.[0-9a-f]{12}\.part(\.\w+)?")
# Every format that is signed keeps its metadata at the start or the end.
_METADATA_BYTES = 4096
_LOCK_SECONDS = 120


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path to write to, which becomes `path` if the block succeeds.

    A file that is replaced keeps its permissions and, where the system allows it, its owner and group.
    """
    with _temporary_beside(path) as (temporary, target):
        yield temporary
        if target.exists():
            _copy_access(target.stat(), temporary)
        temporary.replace(target)


def check_writable(path: Path) -> None:
    """Raise now what `replacing(path)` would raise only after the work."""
    with _temporary_beside(path):
        pass


@contextmanager
def _temporary_beside(path: Path) -> Iterator[tuple[Path, Path]]:
    """A new empty file, removed afterwards, and the file that `path` names once links are followed."""
    with error_context(path, "cannot be written"):
        target = Path(os.path.realpath(path))
        if not target.parent.is_dir():
            raise HandspanError(f"{path}: cannot be written (its folder does not exist)")
        if os.path.lexists(target) and not target.is_file():
            kind = "a folder" if target.is_dir() else "not a regular file"
            raise HandspanError(f"{path}: cannot be written (it is {kind})")
        temporary = target.with_name(f".{os.urandom(6).hex()}.part{path.suffix}")
        try:
            # What replaces a private file is private while it is written, too.
            temporary.touch(stat.S_IMODE(target.stat().st_mode) | 0o600 if target.exists() else 0o666)
            yield temporary, target
        finally:
            temporary.unlink(missing_ok=True)


def _copy_access(old: os.stat_result, new: Path) -> None:
    # Only root may give a file away, and some file systems have no permissions at all.
    if sys.platform != "win32":
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, owner, group)
    with suppress(OSError):
        new.chmod(stat.S_IMODE(old.st_mode))


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other process or thread is in such a block for `path`. Read, change and write the file inside it.

    It is not re-entrant. The lock is a hidden file beside `path`, which must stay: removing it would let two in.
    """
    from filelock import FileLock, Timeout

    check_writable(path)
    target = path.resolve()
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    with error_context(path, "cannot be written"):
        try:
            lock.acquire(timeout=_LOCK_SECONDS)
        except Timeout:
            raise HandspanError(f"{path}: another handspan has been changing it for {_LOCK_SECONDS} s") from None
    try:
        yield
    finally:
        lock.release()


def is_signed(path: Path) -> bool:
    """Whether the file's metadata holds `SIGNATURE`. Nothing is decoded, so any file is safe to ask about."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(_METADATA_BYTES)
                file.seek(max(0, path.stat().st_size - _METADATA_BYTES))
                return SIGNATURE.encode() in start + file.read()
    return False


def file_identity(path: Path) -> tuple[int, int] | None:
    """The same under each of a file's names, and another once it has been replaced; `None` if there is no file."""
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def made(folder: Path) -> Path:
    """`folder`, which now exists."""
    with error_context(folder, "cannot be made"):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def numbering(path: Path, only_one: bool) -> Iterator[Iterator[Path]]:
    """Where each frame's file goes: `path` itself if there is `only_one`, or else `<name>-000000<suffix>` and on.

    Afterwards, the signed files that an earlier and longer run left beyond the last are removed.
    """
    check_writable(path)
    if only_one:
        yield repeat(path)
        return
    numbers = count()
    try:
        yield (path.with_stem(f"{path.stem}-{number:06}") for number in numbers)
    finally:
        if used := next(numbers):
            for number, stale in numbered_files(path).items():
                if number >= used and is_signed(stale):
                    with error_context(stale, "cannot be removed"):
                        stale.unlink()


def numbered_files(path: Path) -> dict[int, Path]:
    """The files that are there already under the names that `numbering` gives, by number."""
    pattern = re.compile(rf"{re.escape(path.stem)}-([0-9]{{6}}|[1-9][0-9]{{6,}}){re.escape(path.suffix)}")
    with suppress(OSError, ValueError):
        found = (pattern.fullmatch(each.name) for each in path.parent.iterdir())
        return dict(sorted((int(match[1]), path.with_name(match[0])) for match in found if match))
    return {}
