"""Reading text files."""

from pathlib import Path

from handspan.core.errors import HandspanError, error_context

MAX_TEXT_BYTES = 2**28


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file's text."""
    try:
        with error_context(path, "cannot be read"), path.open(encoding="utf-8-sig", newline="") as file:
            text = file.read(limit + 1)
    except UnicodeError as error:
        raise HandspanError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    if len(text) > limit:
        raise HandspanError(f"{path}: is over the limit of {limit / 2**20:.3g} MiB")
    return text
