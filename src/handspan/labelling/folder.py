"""Finding a folder's frames, and pairing each colour picture with its depth."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from handspan.core.errors import HandspanError
from handspan.media.depth_files import SUFFIXES, is_depth_image
from handspan.media.images import IMAGE_SUFFIXES, in_natural_order

MAX_FILES = 1_000_000
_KIND = re.compile(r"[_. -]*(?<![a-z])(?:aligned_depth_to_color|depths?|rgb|colou?r)(?![a-z])[_. -]*", re.IGNORECASE)
_NEITHER = re.compile(r"(?<![a-z])(masks?|labels?|seg)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Pair:
    name: str
    color: Path | None
    depth: Path | None


def find_pairs(folder: Path) -> list[Pair]:
    """Two files are one frame if their paths are the same but for the suffix and words such as `rgb` and `depth`.

    Hidden files are left out, and so are links that lead out of the folder.
    """
    if not os.path.isdir(folder):  # noqa: PTH112
        raise HandspanError(f"{folder}: is not a folder")
    root, found = folder.resolve(), dict[str, dict[bool, Path]]()
    for path in _pictures(root):
        inside = path.relative_to(root).with_suffix("")
        parts = (_KIND.sub("_", part).strip("_") for part in inside.parts)
        name, words = "/".join(filter(None, parts)) or "frame", "".join(_KIND.findall(str(inside))).lower()
        is_depth = "depth" in _KIND.findall(inside.name)[0].lower() if _KIND.search(inside.name) else "depth" in words
        is_depth = is_depth or (not words and is_depth_image(path))
        if (other := found.setdefault(name, {}).setdefault(is_depth, path)) != path:
            raise HandspanError(f"{other} and {path}: are both the {'depth' if is_depth else 'colour'} of one frame")
    if not found:
        raise HandspanError(f"{folder}: holds no colour or depth images")
    names = [path.as_posix() for path in in_natural_order(list(map(Path, found)))]
    return [Pair(name, found[name].get(False), found[name].get(True)) for name in names]


def _pictures(root: Path) -> list[Path]:
    pictures = []
    for parent, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not (name.startswith(".") or _NEITHER.fullmatch(name))]
        for path in (Path(parent, name) for name in files if not (name.startswith(".") or _NEITHER.search(name))):
            if path.suffix.lower() in {*SUFFIXES, *IMAGE_SUFFIXES} and path.resolve().is_relative_to(root):
                pictures.append(path)
        if len(pictures) > MAX_FILES:
            raise HandspanError(f"{root}: holds more than the limit of {MAX_FILES:,} images")
    return pictures
