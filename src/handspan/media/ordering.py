"""Natural sort order for file names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

_WIDTH = 24
# Two runs of digits around a point, but no part of a longer chain such as 12.30.05.
_DECIMAL = re.compile(r"(?<!\d)(?<!\d\.)(\d+)\.(\d+)(?!\.?\d)")


def in_natural_order(paths: Sequence[Path]) -> list[Path]:
    """Sorted as people number files: 2 before 10, and the timestamp 7.033 before 7.1."""
    fractions: dict[Path, list[str]] = defaultdict(list)
    for path in paths:
        if found := _DECIMAL.findall(path.stem):
            fractions[path.parent] += [fraction for _, fraction in found]
    timestamped = {folder for folder, found in fractions.items() if not _are_counters(found)}

    def key(path: Path) -> str:
        text = str(path)
        if timestamped and path.parent in timestamped:
            stem = _DECIMAL.sub(lambda number: f"{number[1]}.{number[2].ljust(_WIDTH, '0')}", path.stem)
            # The space puts a whole second, 10.jpg, before 10.25.jpg.
            text = f"{text.removesuffix(path.name)}{stem} {path.suffix}"
        return re.sub(r"\d+", lambda digits: digits[0].zfill(_WIDTH), text.lower())

    return sorted(paths, key=key)


def _are_counters(fractions: list[str]) -> bool:
    """As in take1.9 and take1.10: a decimal has no needless zero at its end, and a counter has none at its start."""
    longer = [digits for digits in fractions if len(digits) > 1]
    return any(digits.endswith("0") for digits in longer) and not any(digits.startswith("0") for digits in longer)
