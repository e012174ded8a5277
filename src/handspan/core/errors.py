"""The error that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class HandspanError(Exception):
    """Bad input or a missing resource. The message is one line that names the thing and the cause.

    Example:
        >>> try:
        ...     events = list(handspan.recognize("missing.mp4"))
        ... except handspan.HandspanError as error:
        ...     print(error)
        missing.mp4: cannot be read (No such file or directory)
    """


@contextmanager
def error_context(subject: object, problem: str, *kinds: type[BaseException]) -> Iterator[None]:
    """Turn `OSError` and `kinds` into a `HandspanError` that reads "subject: problem (cause)"."""
    faults: tuple[type[BaseException], ...] = (OSError, *kinds)
    try:
        yield
    except BrokenPipeError:
        raise
    except faults as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split()) or type(error).__name__
        raise HandspanError(f"{subject}: {problem} ({cause})") from error


@contextmanager
def error_prefix(subject: object) -> Iterator[None]:
    """Say which input a `HandspanError` from the block is about."""
    try:
        yield
    except HandspanError as error:
        raise HandspanError(f"{subject}: {error}") from error


def check_version(path: object, found: object, supported: int, oldest: int | None = None) -> None:
    """Refuse a stored file whose format this release does not read. It reads `oldest` to `supported`."""
    if str(found) not in map(str, range(oldest or supported, supported + 1)):
        raise HandspanError(f"{path}: has format version {found!s:.9}, and this handspan reads {supported}; upgrade")
