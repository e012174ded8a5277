"""Videos decoded once, at the networks' input size, into files that training memory-maps."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from handspan.baselines.video.clips import Preprocessor
from handspan.baselines.video.extra_channel import ExtraChannel
from handspan.core.arrays import Array
from handspan.core.errors import HandspanError, error_context
from handspan.core.files import made, replacing
from handspan.core.parallel import forked_map
from handspan.datasets.videos import LabelledVideo


def decoded(
    videos: Sequence[LabelledVideo], folder: Path, side: int, extra: ExtraChannel | None, workers: int
) -> list[Array]:
    """Each video's images (T, height, width, channels). Those already in `folder` are not decoded again."""
    settings = hashlib.sha256(repr((side, extra and extra.name)).encode())
    for tensor in extra.state.values() if extra else ():
        settings.update(tensor.numpy().tobytes())

    def path_of(video: LabelledVideo) -> Path:
        if video.path.suffix == ".npz":
            raise HandspanError(
                f"{video.path}: holds landmarks, and these networks learn from the videos or their frames"
            )
        with error_context(video.path, "cannot be read"):
            identity = repr((video.path.resolve(), video.path.stat().st_mtime_ns, settings.digest()))
        return folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:20]}.npy"

    def decode(index: int) -> None:
        if not paths[index].exists():
            images = list(map(Preprocessor(side, extra), videos[index].frames()))
            with replacing(paths[index]) as temporary:
                np.save(temporary, images)

    paths = list(map(path_of, videos))
    made(folder)
    # Under torchrun, each process starts on a part of its own.
    order = np.roll(
        np.arange(len(videos)), len(videos) * int(os.environ.get("RANK", 0)) // int(os.environ.get("WORLD_SIZE", 1))
    )
    missing = [index for index in order.tolist() if not paths[index].exists()]
    forked_map(decode, missing, 1 if extra and extra.state else workers)
    return [np.load(path, mmap_mode="r") for path in paths]
