"""Joints as text, a line a frame: an optional name, then three numbers for each joint of each hand."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from handspan.core.errors import HandspanError
from handspan.core.geometry import Points
from handspan.core.text import read_text
from handspan.datasets.tables import number, rows

NO_HAND = "none"
MAX_HANDS = 2
_AXIS = re.compile(r"(?<![a-z])(?:([ux])|([vy])|([dz]|depth))(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class JointText:
    names: list[str]
    """Empty strings where lines have none."""
    values: Points
    """(frames, hands, joints, 3), NaN for a hand that is absent."""


def read_joint_text(path: Path, joints: int, partial: bool = False) -> JointText:
    """A hand that is `none`, all NaN or all zero is absent. Only with `partial` may single joints be NaN.

    Text after a line's numbers is a remark.
    """
    names: list[str] = []
    lines: list[int] = []
    found: list[Points] = []
    promised, numbered_rows = None, False
    for line, row in rows(path, read_text(path)):
        # pandas writes its row numbers under an empty heading.
        numbered_rows |= not (found or row[0])
        cells = [cell for cell in row[numbered_rows and row[0].isdecimal() :] if cell] or row
        values, place = list(map(number, cells)), f"{path}, line {line}"
        count, words = len(values) - values.count(None), [cell.lower() for cell in cells[-2:]]
        if count < 3 and NO_HAND in words:
            first, numbers = words.index(NO_HAND) - len(words), np.empty(0)
        elif not found and (count <= max(2, len(cells) / 2) or _counts_columns(cells)):
            # A title, a header, or the count that CVAR and MSRA put first.
            promised = int(cells[0]) if len(cells) == 1 and cells[0].isdecimal() and len(cells[0]) < 10 else promised
            _check_header(cells, joints, place)
            continue
        else:
            first = next((index for index, value in enumerate(values) if value is not None), len(cells))
            numbers = _numbers(cells[first:], values[first:], joints, place)
        names.append(" ".join(cells[:first]))
        lines.append(line)
        found.append(numbers)
    if not found:
        raise HandspanError(f"{path}: holds no line of {3 * joints} numbers")
    if promised not in (None, len(found)):
        raise HandspanError(f"{path}: starts with a count of {promised} frames but holds {len(found)}")

    flat = np.full((len(found), max(3 * joints, *map(len, found))), np.nan)
    for frame, numbers in enumerate(found):
        flat[frame, : len(numbers)] = numbers
    hands = flat.reshape(len(found), -1, joints, 3)
    hands[~hands.any(axis=(2, 3))] = np.nan
    gaps = np.isnan(hands)
    broken = np.isinf(hands) | (gaps & ~gaps.all(axis=3 if partial else (2, 3), keepdims=True))
    if broken.any():
        frame, _, joint, _ = np.argwhere(broken)[0]
        raise HandspanError(f"{path}, line {lines[frame]}: joint {joint + 1} is NaN or infinite")
    return JointText(names, hands)


def _counts_columns(cells: list[str]) -> bool:
    """The header that pandas gives a table with no column names."""
    return cells == [str(column) for column in range(len(cells))]


def _check_header(cells: list[str], joints: int, place: str) -> None:
    """Columns are read by their place, so a header that names the axes must have them in that order."""
    axes = [axis for cell in cells if len(_AXIS.findall(cell)) == 1 for axis in _AXIS.finditer(cell)]
    if len(axes) % (3 * joints) == 0 and any(axis.lastindex != 1 + column % 3 for column, axis in enumerate(axes)):
        given = ", ".join(axis.string for axis in axes[:3])
        raise HandspanError(f"{place}: the columns must be u, v and depth for each joint in turn, not {given}, ...")


def _numbers(cells: list[str], values: list[float | None], joints: int, place: str) -> Points:
    count = values.index(None) if None in values else len(values)
    whole = count in range(3 * joints, 3 * joints * MAX_HANDS + 1, 3 * joints)
    if count < len(values) and not (whole and set(values[count:]) == {None}):
        raise HandspanError(f"{place}: {cells[count]!r} is not a number")
    if not whole:
        meaning = f" ({count // 3} joints)" if count and count % 3 == 0 else ""
        raise HandspanError(f"{place}: has {count} numbers{meaning}, and needs {3 * joints} ({joints} joints)")
    return np.array(values[:count])


def joint_line(hands: Points) -> str:
    """The line for one frame's hands (H, J, 3), most confident first."""
    return " ".join(f"{value:.3f}" for value in hands[:MAX_HANDS].ravel()) or NO_HAND
