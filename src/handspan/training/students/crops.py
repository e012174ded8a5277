"""Training crops from unlabelled photos, each cached with the teacher's features."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.files import replacing
from handspan.core.frame import Image
from handspan.core.imaging import apply_curves
from handspan.inference.mediapipe_backend import CROP_SIZE, default_backends
from handspan.media.images import read_image
from handspan.tracking.landmarks import read_region
from handspan.tracking.palms import find_palms
from handspan.tracking.preprocessing import network_input
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region
from handspan.training.students.teacher import SHAPES, feature_network

STUDENT_SIZE = CROP_SIZE // 2
_RECORD = np.dtype(
    [("crop", np.uint8, (STUDENT_SIZE, STUDENT_SIZE, 3)), *((str(t), np.float16, s) for t, s in SHAPES.items())]
)
# How far each of a photo's crops is from framing its hand, in crop sides. The last often holds no hand.
_JITTERS = (0.02, 0.02, 0.03, 0.03, 0.05, 0.1, 0.6)


def cached_crops(photos: Sequence[Path], path: Path, random: np.random.Generator) -> Array:
    """Records of a `crop` and the teacher's tensors, by number. They are mapped from `path`, which is made once."""
    if not path.exists():
        teacher = feature_network()
        records = [
            (small, *map(np.reshape, teacher(large), SHAPES.values()))
            for photo in photos
            for small, large in _crops(read_image(photo), random)
        ]
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.save(file, np.array(records, _RECORD))
    return np.asarray(np.load(path, mmap_mode="r"))


def _crops(image: Image, random: np.random.Generator) -> Iterator[tuple[Image, Image]]:
    """Each at the student's size and at the teacher's."""
    hands = _hand_regions(ImagePyramid(image))
    for jitter in _JITTERS if hands else _JITTERS[-2:]:
        photo = ImagePyramid(image[:, ::-1] if (flip := random.random() < 0.5) else image, antialias=False)
        hand = hands[random.integers(len(hands))] if hands else photo.whole.varied(0.7, random.uniform(0, 2 * np.pi))
        if flip:
            hand = Region(photo.size[0] - hand.centre.conjugate(), hand.side, -hand.up.conjugate())
        x, y, zoom, rotation = random.normal(0, jitter, 4)
        region = hand.varied(np.exp(np.clip(2 * zoom, -0.7, 0.4)), 3 * rotation).moved(complex(x, y) * hand.side)
        # Other lighting and skin tones, which the teacher sees too.
        gamma, gain = np.exp(random.normal(0.05, (0.25, 0.1))[:, None, None] + random.normal(0, 0.04, (2, 3, 1)))
        curves = 240 * gain * np.linspace(0, 1, 256) ** gamma
        small, large = (apply_curves(network_input(photo, region, size), curves) for size in (STUDENT_SIZE, CROP_SIZE))
        yield small, large


def _hand_regions(photo: ImagePyramid) -> list[Region]:
    backend = default_backends("cpu")[-1]
    view = photo.whole.varied(1.5 if max(photo.size) < CROP_SIZE else 1, 0)
    found = [read_region(backend, photo, region) for _, region in find_palms(backend, photo, view, 0.4)[:2]]
    return [hand.region for hand in found if hand.score > 0.5]
