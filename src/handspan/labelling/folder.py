"""Finding a folder's frames, and pairing each colour image with its depth."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from handspan.core.errors import HandspanError
from handspan.media.depth_files import SUFFIXES, is_depth_image, read_depth
from handspan.media.images import IMAGE_SUFFIXES
from handspan.media.ordering import in_natural_order
from handspan.media.pairing import KIND

MAX_FILES = 1_000_000
_MASK, _IMAGE = (
    re.compile(rf"[_. -]*(?<![a-z])(?:{words})(?![a-z])[_. -]*", re.IGNORECASE)
    for words in ("masks?|labels?|seg", "images?|imgs?|photos?|frames?")
)


@dataclass(frozen=True)
class Pair:
    name: str
    """Also that of its label file, so it must not change between releases."""
    color: Path | None
    depth: Path | None


def find_pairs(
    folder: Path, is_labelled: Callable[[str], bool] = lambda name: False
) -> tuple[list[Pair], dict[str, list[Path]]]:
    """The frames, and the images that were left out, by reason.

    Two files are one frame if their paths are the same but for the suffix and words such as `rgb` and `depth`.
    """
    if not os.path.isdir(folder):  # noqa: PTH112
        raise HandspanError(f"{folder}: is not a folder")
    root = folder.resolve()
    images = in_natural_order(_images(root))
    links = {path for path in images if not (root / path).resolve().is_relative_to(root)}
    masks = _masks([path for path in images if path not in links])
    colors, depths, previews = _by_kind(root, [path for path in images if path not in links and path not in masks])
    _join_image_folders(colors, depths, is_labelled)
    if not (colors or depths):
        raise HandspanError(f"{folder}: holds no colour or depth images")
    names = [path.as_posix() for path in in_natural_order(list(map(Path, colors | depths)))]
    left_out = {"masks": masks, "previews of depth": previews, "links out of the folder": links}
    return (
        [Pair(name, colors.get(name), depths.get(name)) for name in names],
        {reason: in_natural_order(list(paths)) for reason, paths in left_out.items() if paths},
    )


def _images(root: Path) -> list[Path]:
    """Relative to `root`, without hidden files."""
    images, suffixes = list[Path](), {*SUFFIXES, *IMAGE_SUFFIXES}
    for parent, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (Path(parent, name).relative_to(root) for name in files if not name.startswith("."))
        images += [path for path in paths if path.suffix.lower() in suffixes]
        if len(images) > MAX_FILES:
            raise HandspanError(f"{root}: holds more than the limit of {MAX_FILES:,} images")
    return images


def _without(words: re.Pattern[str], name: str) -> str:
    return "/".join(filter(None, (words.sub("_", part).strip("_") for part in name.split("/"))))


def _masks(images: list[Path]) -> set[Path]:
    """Those that are named as masks, and that have a frame to be the mask of."""

    def frame(path: Path) -> str:
        return _without(_MASK, _without(_IMAGE, _without(KIND, path.stem)))

    named = {path for path in images if _MASK.search(path.stem) or any(map(_MASK.fullmatch, path.parent.parts))}
    frames = {frame(path) for path in images if path not in named} if named else set()
    return {path for path in named if frame(path) in frames}


def _by_kind(root: Path, images: list[Path]) -> tuple[dict[str, Path], dict[str, Path], set[Path]]:
    """Colour and depth files by their frame's name, and previews of depth."""
    colors, depths, previews = dict[str, Path](), dict[str, Path](), set[Path]()
    doubtful, packed = list[tuple[str, Path]](), dict[str, bool]()

    def add(found: dict[str, Path], name: str, path: Path) -> None:
        if (other := found.setdefault(name, root / path)) != root / path:
            kind = "depth" if found is depths else "colour"
            raise HandspanError(f"{other} and {root / path}: are both the {kind} of one frame")

    for path in images:
        whole = path.with_suffix("").as_posix()
        name = _without(KIND, whole) or "frame"
        words = "".join(KIND.findall(path.stem)[:1] or KIND.findall(whole)).lower()
        if (not words or "depth" in words) and is_depth_image(root / path):
            add(depths, name, path)
        elif "depth" in words:
            doubtful.append((name, path))
        else:
            add(colors, name, path)
    # These are named as depth, and stored as colour is. So is NYU's, of which one file in a series is tried.
    for name, path in doubtful:
        series = re.sub(r"\d+", "", str(path))
        if series not in packed:
            packed[series] = path.suffix.lower() in SUFFIXES and _reads_as_depth(root / path)
        if name not in depths and (packed[series] or (name in colors and path.suffix.lower() in SUFFIXES)):
            add(depths, name, path)
        elif name in colors or name in depths:
            previews.add(path)
        else:
            add(colors, path.with_suffix("").as_posix(), path)
    return colors, depths, previews


def _reads_as_depth(path: Path) -> bool:
    try:
        read_depth(path, None)
    except HandspanError:
        return False
    return True


def _join_image_folders(colors: dict[str, Path], depths: dict[str, Path], is_labelled: Callable[[str], bool]) -> None:
    """`images/1` takes the name of the depth `1`, unless it was labelled without it."""
    alone = defaultdict[str, list[str]](list)
    for name in colors.keys() ^ depths.keys():
        alone[_without(_IMAGE, name)].append(name)
    for names in alone.values():
        color, *others = sorted(names, key=depths.__contains__)
        if color in colors and len(others) == 1 and others[0] in depths and not is_labelled(color):
            colors[others[0]] = colors.pop(color)
