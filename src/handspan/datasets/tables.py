"""Rows of a text table, whichever separator it was saved with."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from handspan.core.errors import error_context

# Numbers with decimal commas, set apart by spaces.
_DECIMAL_COMMAS = re.compile(r"\d,\d+ +-?\d+,\d+ +-?\d")
# Lines that end in CR CR LF, as ICVL's do, keep their numbers.
_LINE_END = re.compile(r"\r*\n|\r")
_QUOTED_CELL = re.compile(r"""(?<![^,;|\t\r\n]) ?"(?:[^"]|"")*+"(?![^,;|\t\r\n])""")
_ROW = re.compile(rf"((?:{_QUOTED_CELL.pattern}|[^\r\n])*+)(?:{_LINE_END.pattern}|\Z)")


def rows(path: Path, text: str, words: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row that is neither empty nor a comment.

    A row with no other separator is split at its spaces: into at most `words` cells, from the right, if that is given.
    """
    separator, columns = "", 0
    for line_number, line in _lines(text):
        bare = _QUOTED_CELL.sub("x", line) if '"' in line else line
        # A row that fits the table above it keeps that separator, whatever its names hold.
        if not separator or columns < 3 or bare.count(separator) + 1 != columns:
            separator = _separator(bare)
        columns = bare.count(separator) + 1
        with error_context(f"{path}, line {line_number}", "cannot be read", csv.Error):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if separator else []
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) < 3:
            cells = (" ".join(cells) if separator else line).rsplit(None, words - 1)
        if cells and not line.startswith("# "):
            yield line_number, cells


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Each row's text, with the number of its first line. A cell in quotes may hold line breaks."""
    if '"' not in text:
        yield from enumerate(_LINE_END.split(text), 1)
        return
    line_number = 1
    for row in _ROW.finditer(text):
        yield line_number, row[1]
        line_number += len(_LINE_END.findall(row[0]))


def _separator(line: str) -> str:
    """Empty for a row that is set apart by spaces."""
    separator = max(";|", key=line.count)
    if line.count(separator) < 2 and not line.lower().endswith(separator + "none"):
        separator = "," if line.count(",") > line.count("\t") and "\t" not in line.strip() else "\t"
    return "" if separator not in line or (separator == "," and _DECIMAL_COMMAS.search(line)) else separator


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
