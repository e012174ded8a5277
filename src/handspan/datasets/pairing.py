"""Lining up a method's frames with the truth's, or with the part of it that the user names."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from handspan.core.errors import HandspanError
from handspan.core.geometry import Points
from handspan.datasets.depth import Frames


def part_indices(truth: Frames, part: str | None) -> Sequence[int]:
    """The frames of `part`: sequences, MSRA's subjects and ranges of frames from 1, with commas between them."""
    if part is None:
        return range(len(truth.names))
    chosen: set[int] = set()
    for piece in (piece.strip().lower() for piece in part.split(",")):
        span = re.fullmatch(r"(\d{1,9})-(\d{1,9})", piece)
        found: Sequence[int] = range(int(span[1]) - 1, int(span[2])) if span else ()
        found = found or [
            i for i, name in enumerate(truth.sequences) if name and f"{name.lower()}/".startswith(f"{piece}/")
        ]
        if not found or found[0] < 0 or found[-1] >= len(truth.names):
            names = [*filter(None, dict.fromkeys(truth.sequences))][:8]
            choices = ", ".join([*names, f"frames such as 1-{len(truth.names)}"])
            raise HandspanError(f"part {piece!r}: the truth has {choices}")
        chosen.update(found)
    return sorted(chosen)


def covered_folds(truth: Frames, methods: Sequence[Frames]) -> list[str]:
    """The truth's subjects or sequences that all the methods have lines for. Lines without names count for all."""
    folds = truth.folds
    fold_by_name = {_name_parts(n, s): fold for n, s, fold in zip(truth.names, truth.sequences, folds, strict=True)}
    covered = set(folds)
    for found in methods:
        covered &= {fold_by_name.get(_name_parts(name, truth.sequences[0]), "") for name in found.names} - {
            ""
        } or covered
    return [fold for fold in dict.fromkeys(folds) if fold in covered]


def paired(truth: Frames, indices: Sequence[int], found: Frames) -> Points:
    """The most confident hand (len(indices), J, 3) of each chosen frame, from lines for those frames or more."""
    if len(found.names) == len(truth.names):
        found = found.select(indices)
    elif len(found.names) > len(indices) and all(found.names):
        wanted = {_name_parts(truth.names[index], truth.sequences[0]) for index in indices}
        rows = [row for row, name in enumerate(found.names) if _name_parts(name, truth.sequences[0]) in wanted]
        found = found.select(rows) if len(rows) == len(indices) else found
    if len(found.names) != len(indices):
        fitting = [name for name, length in Counter(truth.sequences).items() if name and length == len(found.names)]
        example = fitting[0] if fitting else f"1-{len(found.names)}"
        hint = f"; name the part that it covers, as in --part {example}" if len(found.names) < len(indices) else ""
        raise HandspanError(f"has {len(found.names)} frames for the truth's {len(indices)}{hint}")
    for number, (name, index) in enumerate(zip(found.names, indices, strict=True), 1):
        given, true = (_name_parts(each, truth.sequences[index]) for each in (name, truth.names[index]))
        if any(a != b for a, b in zip(given, true, strict=False)):
            raise HandspanError(f"frame {number} is named {name}, where the truth has {truth.names[index]}")
    first = np.isnan(found.joints[:, :, 0, 0]).argmin(axis=1)
    return found.joints[np.arange(len(first)), first]


def _name_parts(name: str, sequence: str) -> tuple[str, ...]:
    """The file's name without its suffix, then as many of its folders as a `sequence` has, as far as there are any."""
    *folders, file = name.lower().split("/")
    return tuple(filter(None, (PurePosixPath(file).stem, *folders[::-1][: 1 + sequence.count("/")])))
