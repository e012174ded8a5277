"""Unlabelled photos as training examples, which are cached with what a teacher makes of them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.files import replacing
from handspan.core.frame import Image
from handspan.inference.mediapipe_backend import CROP_SIZE, default_backends
from handspan.inference.runtime import CpuNetwork
from handspan.media.images import is_image
from handspan.tracking.landmarks import Detection, read_region
from handspan.tracking.palms import find_palms
from handspan.tracking.pyramid import ImagePyramid
from handspan.training.students.layers import Layer, written

_PHOTOS_PER_SHARD = 100
Example = tuple[Image, dict[str, Array]]
"""What the teacher is shown, and the arrays to keep beside its answer."""


class Examples:
    """Records with the arrays that `make` gives, and the teacher's tensors of `shapes` under their numbers."""

    def __init__(
        self,
        photos: Sequence[Path],
        make: Callable[[Sequence[Path], np.random.Generator], Iterable[Example]],
        teacher: list[Layer],
        side: int,
        shapes: Mapping[int, tuple[int, ...]],
        cache: Path,
        seed: int,
    ) -> None:
        network, self._shards = CpuNetwork(written(teacher, list(shapes), side)), list[Array]()
        for number, start in enumerate(range(0, len(photos), _PHOTOS_PER_SHARD)):
            if not (path := cache.with_name(f"{cache.name}-{number}.npy")).exists():
                rows = []
                for image, arrays in make(photos[start:][:_PHOTOS_PER_SHARD], np.random.default_rng([seed, number])):
                    for (tensor, shape), values in zip(shapes.items(), network(image), strict=True):
                        arrays[str(tensor)] = values.reshape(shape).astype(np.float16)
                    rows.append(tuple(arrays.values()))
                record = [(name, array.dtype, array.shape) for name, array in arrays.items()]
                with replacing(path) as temporary, temporary.open("wb") as file:
                    np.save(file, np.array(rows, record))
            self._shards.append(np.load(path, mmap_mode="r"))

    def draw(self, count: int, random: np.random.Generator) -> Array:
        chosen = [self._shards[index] for index in random.integers(len(self._shards), size=count)]
        return np.concatenate([shard[random.integers(len(shard)) :][:1] for shard in chosen])


def chosen_photos(folder: Path, limit: int, random: np.random.Generator) -> list[Path]:
    """Up to `limit` from each subfolder, shuffled."""
    groups: dict[Path, list[Path]] = {}
    for path in filter(is_image, sorted(folder.rglob("*"))):
        groups.setdefault(path.parent, []).append(path)
    if not groups:
        raise HandspanError(f"{folder}: holds no photos")
    photos = [group[index] for group in groups.values() for index in random.permutation(len(group))[:limit]]
    return [photos[index] for index in random.permutation(len(photos))]


def hands_in(photo: ImagePyramid) -> list[Detection]:
    """Roughly. No student has a part in it."""
    full, lite = default_backends("cpu")
    view = photo.whole.varied(1.5 if max(photo.size) < CROP_SIZE else 1, 0)
    found = [read_region(lite, photo, region) for _, region in find_palms(full, photo, view, 0.4)[:2]]
    return [hand for hand in found if hand.score > 0.5]
