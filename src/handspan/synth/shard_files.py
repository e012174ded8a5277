"""A shard of synthetic frames: `shard-<number>-<frames>.npz`."""

from pathlib import Path

from handspan.core.arrays import read_arrays
from handspan.core.errors import HandspanError, blaming
from handspan.core.rotations import Array

VERSION = 1


def number_and_frames(shard: Path) -> tuple[int, int]:
    with blaming(shard, "has been renamed", ValueError):
        number, frames = map(int, shard.stem.split("-")[1:])
    return number, frames


def read_shard(shard: Path) -> dict[str, Array]:
    stored = read_arrays(shard)
    if str(stored.get("version")) != str(VERSION):
        raise HandspanError(f"{shard}: is not a shard of format version {VERSION}")
    return stored
