"""Joints as text, a line a frame: an optional name, then three numbers for each joint of each hand."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from handspan.core.errors import HandspanError
from handspan.core.geometry import Points
from handspan.core.text import read_text
from handspan.datasets.tables import number, rows

NO_HAND = "none"
MAX_HANDS = 2


@dataclass(frozen=True, eq=False)
class JointText:
    names: list[str]
    """Empty strings where lines have none."""
    values: Points
    """(frames, hands, joints, 3), NaN for a hand that is absent."""


def read_joint_text(path: Path, joints: int, partial: bool = False) -> JointText:
    """A hand that is `none`, all NaN or all zero is absent. Only with `partial` may single joints be NaN."""
    names: list[str] = []
    lines: list[int] = []
    found: list[Points] = []
    promised, unnamed_columns = None, 0
    for line, row in rows(path, read_text(path)):
        # pandas writes its row numbers under an empty heading.
        unnamed_columns |= not (found or row[0])
        cells = [cell for cell in row[unnamed_columns:] if cell] or row
        first = next((index for index, cell in enumerate(cells) if number(cell) is not None), len(cells))
        absent = cells[-1].lower() == NO_HAND
        if not (found or absent) and sum(number(cell) is not None for cell in cells) <= max(2, len(cells) / 2):
            # A title, a header, or the count that CVAR and MSRA put first.
            promised = int(cells[0]) if len(cells) == 1 and cells[0].isdecimal() and len(cells[0]) < 10 else promised
        elif found or not _counts_columns(cells):
            names.append(" ".join(cells[: -1 if absent else first]))
            lines.append(line)
            found.append(np.empty(0) if absent else _numbers(cells[first:], joints, f"{path}, line {line}"))
    if not found:
        raise HandspanError(f"{path}: holds no line of {3 * joints} numbers")
    if promised not in (None, len(found)):
        raise HandspanError(f"{path}: starts with a count of {promised} frames but holds {len(found)}")

    flat = np.full((len(found), max(3 * joints, *map(len, found))), np.nan)
    for frame, numbers in enumerate(found):
        flat[frame, : len(numbers)] = numbers
    values = flat.reshape(len(found), -1, joints, 3)
    values[~values.any(axis=(2, 3))] = np.nan
    gaps = np.isnan(values)
    broken = np.isinf(values) | (gaps & ~gaps.all(axis=3 if partial else (2, 3), keepdims=True))
    if broken.any():
        frame, _, joint, _ = np.argwhere(broken)[0]
        raise HandspanError(f"{path}, line {lines[frame]}: joint {joint + 1} is NaN or infinite")
    return JointText(names, values)


def _counts_columns(cells: list[str]) -> bool:
    """The header that pandas gives a table with no column names."""
    return cells == [str(column) for column in range(len(cells))]


def _numbers(cells: list[str], joints: int, place: str) -> Points:
    values = list(map(number, cells))
    if None in values:
        raise HandspanError(f"{place}: {cells[values.index(None)]!r} is not a number")
    if len(values) not in range(3 * joints, 3 * joints * MAX_HANDS + 1, 3 * joints):
        meaning = f" ({len(values) // 3} joints)" if len(values) % 3 == 0 else ""
        raise HandspanError(f"{place}: has {len(values)} numbers{meaning}, and needs {3 * joints} ({joints} joints)")
    return np.array(values)


def joint_line(hands: Points) -> str:
    """The line for one frame's hands (H, J, 3), most confident first."""
    return " ".join(f"{value:.3f}" for value in hands[:MAX_HANDS].ravel()) or NO_HAND
