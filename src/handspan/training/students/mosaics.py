"""Training images for a palm network: pieces of several photos in each, with hands of every size."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.frame import Image
from handspan.core.imaging import apply_curves
from handspan.core.skeleton import CONNECTIONS
from handspan.inference.mediapipe_backend import PALM_SIZE
from handspan.media.images import read_image
from handspan.tracking.bones import bone_distances
from handspan.tracking.landmarks import Detection
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region
from handspan.training.students.augment import hand_mask, relit
from handspan.training.students.examples import Example, hands_in

_PER_PHOTO, _CELLS = 2, 48
# The sides of a pasted hand's region, in pixels, and of the piece around it, in those sides.
_HAND_SIDES, _PIECE_SIDES = (26, 130), (1.1, 2.4)
# A glove that spilled on a background of the skin's colour would be a blob. The added bones fill the palm.
_TIGHTNESS, _BONES = 2, (*CONNECTIONS, (0, 9), (0, 13), (2, 5))
Photo = tuple[Image, list[Detection]]


def mosaics(paths: Sequence[Path], random: np.random.Generator) -> Iterator[Example]:
    """Each as an `image`, with the `mask` of its hands."""
    images = [image[:, ::-1] if random.random() < 0.5 else image for image in map(read_image, paths)]
    photos = [(image, hands_in(ImagePyramid(image))) for image in images]
    with_hands, areas = [photo for photo in photos if photo[1]], np.array([image.size for image in images])
    for _ in range(_PER_PHOTO * len(photos)):
        # Large photos show more of a room.
        photo = photos[random.choice(len(photos), p=areas**0.7 / (areas**0.7).sum())]
        whole = ImagePyramid(photo[0]).whole
        view = whole if random.random() < 0.3 else whole.varied(np.exp(random.uniform(-1, 0.4)), _tilt(random))
        shift = complex(*random.uniform(-0.5, 0.5, 2)) * max(whole.side - view.side, 0)
        image, mask = _seen(photo, view.moved(shift), random)
        smallest, largest = np.log(_HAND_SIDES)
        sides = np.exp(random.uniform(smallest, largest, int(random.integers(1, 5)) if with_hands else 0))
        for side in sorted(sides, reverse=True):
            _paste(with_hands[random.integers(len(with_hands))], side, image, mask, random)
        yield image, {"image": image, "mask": (255 * mask).astype(np.uint8)}


def _tilt(random: np.random.Generator) -> float:
    """Most hands in the photos point up, which those at rest do not."""
    return random.normal(0, 0.15) if random.random() < 0.65 else random.uniform(0, 2 * np.pi)


def _paste(photo: Photo, side: float, image: Image, mask: Array, random: np.random.Generator) -> None:
    """One of the photo's hands, at that size, where it hides least of the others."""
    hand = photo[1][random.integers(len(photo[1]))].region
    places, reach = random.uniform(0.04, 0.96, (4, 2)) * PALM_SIZE, side * random.uniform(*_PIECE_SIDES, 2) / 2
    pieces = [tuple(map(slice, (place - reach).clip(0).astype(int), (place + reach).astype(int))) for place in places]
    best = min(range(len(pieces)), key=lambda index: mask[pieces[index]].sum())
    view = Region(hand.centre, hand.side * PALM_SIZE / side, -1j).varied(1, _tilt(random))
    view = view.moved((0.5 + 0.5j - complex(*places[best][::-1]) / PALM_SIZE) * view.side * 1j * view.up)
    piece, (other, its_mask) = pieces[best], _seen(photo, view, random)
    shown = other[piece].any(axis=2)
    image[piece][shown], mask[piece][shown] = other[piece][shown], its_mask[piece][shown]


def _seen(photo: Photo, view: Region, random: np.random.Generator) -> tuple[Image, Array]:
    """With the mask of its hands. Video is sampled without antialiasing, and photos with it."""
    pyramid = ImagePyramid(photo[0], antialias=random.random() < 0.6)
    image = np.array(apply_curves(pyramid.crop(view, PALM_SIZE, replicate=False), relit(random)))
    mask = np.zeros((PALM_SIZE, PALM_SIZE), np.float32)
    for hand in photo[1]:
        joints = (hand.pixels @ (1, 1j) - view.centre) / (view.side * 1j * view.up) + 0.5 + 0.5j
        distances = bone_distances(np.column_stack([joints.real, joints.imag]), _CELLS, _BONES)
        distances *= _TIGHTNESS * view.side / hand.region.side
        mask = np.maximum(mask, hand_mask(image * np.float32(1 / 255), distances))
    return image, mask
