"""Synthetic frames on disk, in shards that any number of processes can make in any order."""

import hashlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path

from handspan.core.errors import HandspanError
from handspan.core.files import made, replacing
from handspan.core.npz import write_arrays
from handspan.core.parallel import forked_imap
from handspan.core.text import read_text
from handspan.synth.frames import Recipe, render_shard
from handspan.synth.shard_files import VERSION, number_and_frames

MAX_SIDE = 1500
_SHARD_PIXELS, _MAX_SHARD = 2**25, 2000
Mapper = Callable[[Callable[[int], None], list[int]], Iterable[int]]
"""Calls a function on each of some numbers, anywhere and in any order, and gives each number when it is done."""


def on_processes(workers: int) -> Mapper:
    """On this machine."""

    def mapper(work: Callable[[int], None], numbers: list[int]) -> Iterable[int]:
        return (number for number, _ in zip(numbers, forked_imap(work, numbers, workers), strict=True))

    return mapper


def write_shards(
    folder: Path,
    recipe: Recipe,
    count: int,
    *,
    seed: int,
    mapper: Mapper,
    compress: bool = True,
    report: Callable[[Path], None] = lambda path: None,
) -> list[Path]:
    """Make `folder` hold `count` frames, rendering only the shards that it lacks. Returns all of them, in order."""
    if not 16 <= min(recipe.size) <= max(recipe.size) <= MAX_SIDE:
        raise HandspanError(f"size: each side must be from 16 to {MAX_SIDE}, not {recipe.size[0]}x{recipe.size[1]}")
    _record_settings(folder, recipe, seed)
    length = min(_MAX_SHARD, _SHARD_PIXELS // (recipe.size[0] * recipe.size[1]))
    lengths = [min(length, count - start) for start in range(0, count, length)]
    paths = [folder / f"shard-{number:06}-{frames}.npz" for number, frames in enumerate(lengths)]
    others = {path: number_and_frames(path) for path in set(folder.glob("shard-*.npz")) - set(paths)}
    for number, frames in others.values():
        if number >= len(paths) or frames > lengths[number]:
            raise HandspanError(f"{folder}: already holds more than {count} frames; use another folder")
    for shorter, (number, _) in others.items():
        # A run that was stopped just after writing the longer one leaves both.
        if paths[number].exists():
            shorter.unlink()

    root = folder.resolve()

    def make(number: int) -> None:
        write_arrays(root / paths[number].name, render_shard(recipe, seed, number, lengths[number]), compress)
        # A shorter one, from a smaller count, is the start of this one.
        for shorter in set(root.glob(f"shard-{number:06}-*.npz")) - {root / paths[number].name}:
            shorter.unlink(missing_ok=True)

    for number in mapper(make, [number for number, path in enumerate(paths) if not path.exists()]):
        report(paths[number])
    return paths


def _record_settings(folder: Path, recipe: Recipe, seed: int) -> None:
    """Record the settings in the folder, and refuse to mix frames of different ones."""
    backgrounds = [hashlib.sha256(image.tobytes()).hexdigest()[:16] for image in recipe.backgrounds]
    settings = json.dumps({"version": VERSION, "seed": seed, **vars(recipe), "backgrounds": backgrounds})
    made(folder)
    if (path := folder / "synth.json").exists() and read_text(path) != settings:
        raise HandspanError(
            f"{folder}: holds frames made with other settings; see its synth.json, or use another folder"
        )
    with replacing(path) as temporary:
        temporary.write_text(settings, encoding="utf-8")
