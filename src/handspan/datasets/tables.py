"""Rows of a text table, whichever separator it was saved with."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from handspan.core.errors import error_context

# Numbers with decimal commas, set apart by spaces.
_DECIMAL_COMMAS = re.compile(r"\d,\d+ +-?\d+,\d+ +-?\d")


def rows(path: Path, text: str, words: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row that is neither empty nor a comment.

    A row with no other separator is split at its spaces: into at most `words` cells, from the right, if that is given.
    """
    # Lines that end in CR CR LF, as ICVL's do, keep their numbers.
    for line_number, line in enumerate(re.split(r"\r*\n|\r", text), 1):
        separator = max(";|", key=line.count)
        if line.count(separator) < 2 and not line.lower().endswith(separator + "none"):
            separator = "," if line.count(",") > line.count("\t") and "\t" not in line.strip() else "\t"
        spaced = separator not in line or (separator == "," and _DECIMAL_COMMAS.search(line))
        with error_context(f"{path}, line {line_number}", "cannot be read", csv.Error):
            cells = [] if spaced else next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if spaced or len(cells) < 3:
            cells = (line if spaced else " ".join(cells)).rsplit(None, words - 1)
        if cells and not line.startswith("# "):
            yield line_number, cells


def records(table: Iterator[tuple[int, list[str]]], columns: set[str]) -> Iterator[tuple[int, dict[str, str]]] | None:
    """The rows below the first that names all of `columns`, by its names in lower case; `None` if none does."""
    header = next((names for _, cells in table if columns <= set(names := [cell.lower() for cell in cells])), None)
    return None if header is None else ((line, dict(zip(header, cells, strict=False))) for line, cells in table)


def number(cell: str) -> float | None:
    """A cell's value, with a decimal point or comma; `None` if it is not a number."""
    try:
        return None if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        return None
