"""Saying which of a folder's files are not read."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from handspan.media.images import IMAGE_SUFFIXES, visible_entries

_SUFFIXES_NAMED = 4


def left_out_note(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> str | None:
    """One line on the files in `folder` that have none of `suffixes`, or None if there are none."""
    return describe_left_out(folder, [path for path in visible_entries(folder) if path.suffix.lower() not in suffixes])


def describe_left_out(folder: Path, paths: Sequence[Path]) -> str | None:
    """One line that counts the files among `paths` and names their commonest suffixes, or None if there are none."""
    kinds = Counter(path.suffix.lower() or "no suffix" for path in paths if not path.is_dir())
    if not (total := kinds.total()):
        return None
    named = ", ".join(sorted(kind for kind, _ in kinds.most_common(_SUFFIXES_NAMED)))
    files = "1 file of another kind" if total == 1 else f"{total:,} files of other kinds"
    return f"{folder}: left out {files} ({named}{', ...' * (len(kinds) > _SUFFIXES_NAMED)})"
