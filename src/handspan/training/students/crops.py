"""Training crops for a landmark network."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from handspan.core.imaging import apply_curves
from handspan.inference.mediapipe_backend import CROP_SIZE
from handspan.media.images import read_image
from handspan.tracking.preprocessing import network_input
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region
from handspan.training.students.augment import relit
from handspan.training.students.examples import Example, hands_in

STUDENT_SIZE = CROP_SIZE // 2
# How far each of a photo's crops is from framing its hand, in crop sides. The last often holds no hand.
_JITTERS = (0.02, 0.02, 0.03, 0.03, 0.05, 0.1, 0.6)


def crops(paths: Sequence[Path], random: np.random.Generator) -> Iterator[Example]:
    """Each at the teacher's size, with a `crop` at the student's."""
    for image in map(read_image, paths):
        hands = [hand.region for hand in hands_in(ImagePyramid(image))]
        for jitter in _JITTERS if hands else _JITTERS[-2:]:
            photo = ImagePyramid(image[:, ::-1] if (flip := random.random() < 0.5) else image, antialias=False)
            hand = (
                hands[random.integers(len(hands))] if hands else photo.whole.varied(0.7, random.uniform(0, 2 * np.pi))
            )
            if flip:
                hand = Region(photo.size[0] - hand.centre.conjugate(), hand.side, -hand.up.conjugate())
            x, y, zoom, rotation = random.normal(0, jitter, 4)
            region = hand.varied(np.exp(np.clip(2 * zoom, -0.7, 0.4)), 3 * rotation).moved(complex(x, y) * hand.side)
            curves = relit(random)
            small, large = (
                apply_curves(network_input(photo, region, size), curves) for size in (STUDENT_SIZE, CROP_SIZE)
            )
            yield large, {"crop": small}
