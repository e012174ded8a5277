"""A shard of synthetic frames: `shard-<number>-<frames>.npz`."""

from pathlib import Path

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError, check_version, error_context
from handspan.core.npz import read_arrays

VERSION = 1


def number_and_frames(shard: Path) -> tuple[int, int]:
    with error_context(shard, "has been renamed", ValueError):
        number, frames = map(int, shard.stem.split("-")[1:])
    return number, frames


def read_shard(shard: Path) -> dict[str, Array]:
    stored = read_arrays(shard)
    if "version" not in stored:
        raise HandspanError(f"{shard}: is not a shard from `handspan synth`")
    check_version(shard, stored["version"], VERSION)
    return stored
