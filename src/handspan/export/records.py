"""Events and pointers as JSON lines, JSON or CSV."""

import csv
import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import fields
from itertools import chain, repeat
from pathlib import Path

from handspan.core.errors import HandspanError
from handspan.core.event import Event, Pointer
from handspan.core.files import replacing

Record = dict[str, str | float | None]
SUFFIXES = (".jsonl", ".json", ".csv")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def record(result: Event | Pointer) -> Record:
    """A result's fields, rounded to what they can mean. A pointer's `phase` is "pointer"."""
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    rounded = {name: round(value, 4) if isinstance(value, float) else value for name, value in values.items()}
    return {"source": result.source, "phase": "pointer", **rounded}


def writing_records(path: Path, pointers: bool) -> AbstractContextManager[Callable[[Record], object]]:
    """Give a function that adds an event's or a pointer's record to `path`."""
    return writing_table(path, [field.name for field in fields(Event)] + (["x", "y"] if pointers else []))


@contextmanager
def writing_table(path: Path, columns: list[str]) -> Iterator[Callable[[Record], object]]:
    """Give a function that adds a record to `path`, in the format of its suffix. `columns` are those of a CSV file."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise HandspanError(f"{path}: the suffix picks the format, and must be one of {', '.join(SUFFIXES)}")
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", errors="replace", newline="") as file:
        if suffix == ".csv":
            table = csv.DictWriter(file, columns)
            table.writeheader()
            yield lambda row: table.writerow({name: _inert(value) for name, value in row.items()})
        elif suffix == ".json":
            separators = chain(["\n"], repeat(",\n"))
            file.write("[")
            yield lambda row: file.write(next(separators) + json.dumps(row))
            file.write("\n]\n")
        else:
            yield lambda row: file.write(json.dumps(row) + "\n")


def _inert(value: str | float | None) -> str | float | None:
    """Text that a spreadsheet would run as a formula, made plain."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
