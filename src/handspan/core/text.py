"""Reading text files."""

from pathlib import Path

from handspan.core.errors import HandspanError, blaming

MAX_TEXT_BYTES = 2**28


def read_text(path: Path) -> str:
    """A UTF-8 file's text."""
    with (
        blaming(path, "cannot be read", UnicodeError),
        path.open(encoding="utf-8-sig", newline="") as file,
    ):
        text = file.read(MAX_TEXT_BYTES + 1)
    if len(text) > MAX_TEXT_BYTES:
        raise HandspanError(f"{path}: is over the limit of {MAX_TEXT_BYTES // 2**20} MiB")
    return text
