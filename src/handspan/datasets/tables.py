"""Rows of a text table, whichever separator it was saved with."""

import csv
from collections.abc import Iterator
from pathlib import Path

from handspan.core.errors import blaming

_SEPARATORS = ",;\t|"


def rows(path: Path, text: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row that is not empty. A row with no separators is split at its last spaces."""
    for number, line in enumerate(text.split("\n"), 1):
        separator = max(_SEPARATORS, key=line.count)
        if line.count(separator) < 2:
            cells = line.strip(_SEPARATORS + " ").rsplit(None, 3)
        else:
            with blaming(f"{path}, line {number}", "cannot be read", csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith("#"):
            yield number, cells
