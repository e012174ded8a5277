"""Hard hands: blurred, blue and dark photos against the clean ones, gloves, and photos with no hand.

python benchmarks/hard_hands.py photos [STUDENT.tflite]    the whole photo path, with a student in place of lite
python benchmarks/hard_hands.py crops [STUDENT.tflite]     each landmark network alone, on a crop that frames the hand

The reference is what the default networks find in the clean photo, so it is model-labelled. A hand holds if its
joints are, on average, within a tenth of its length (wrist to middle fingertip, along the bones) of the reference.
"""

import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from measuring import DATA, row, table

import handspan
from handspan.inference.mediapipe_backend import CROP_SIZE
from handspan.media.images import images_in, read_image
from handspan.tracking.landmarks import read_region
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region
from handspan.training.students.backend import StudentBackend

CONDITIONS = ("clean", "motion blur", "blue", "dark")
# Left, top, right and bottom of the box that is drawn into each photo.
GLOVES = {
    "1597241513750.jpg": (12, 8, 398, 416),
    "1596679466097.jpg": (54, 94, 354, 264),
    "1596387616003.jpg": (24, 62, 368, 412),
    "1596676243187.jpg": (38, 86, 358, 342),
}


def hand_length(pixels: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(pixels[[0, 9, 10, 11, 12]], axis=0), axis=1).sum())


def holds(pixels: np.ndarray, reference: np.ndarray) -> bool:
    return np.linalg.norm(pixels - reference, axis=1).mean() < 0.1 * hand_length(reference)


def versions(image: np.ndarray, length: float, random: np.random.Generator) -> list[np.ndarray]:
    """Clean; smeared over 15% of the hand's length; red and blue swapped; an eighth as bright, plus noise."""
    reach = int(0.075 * length) + 1
    kernel, angle = np.zeros((2 * reach + 1,) * 2, np.float32), random.uniform(0, np.pi)
    line = np.linspace(-0.075, 0.075, 100) * length * np.array([[np.sin(angle)], [np.cos(angle)]])
    np.add.at(kernel, tuple(np.rint(reach + line).astype(int)), 0.01)
    dark = np.rint(image / 8 + random.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8)
    return [image, cv2.filter2D(image, -1, kernel), image[..., ::-1].copy(), dark]


def cases(paths: Sequence[Path]) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    """The reference joints and the versions of each photo in which a hand is found."""
    for seed, image in enumerate(map(read_image, paths)):
        for hand in handspan.Detector(hands=1).detect(image):
            yield hand.pixels, versions(image, hand_length(hand.pixels), np.random.default_rng(seed))


def percent(held: Sequence[Sequence[bool]]) -> list[str]:
    return [f"{share:.0%}" for share in np.mean(held, axis=0)]


def is_inside(pixels: np.ndarray, box: Sequence[int]) -> bool:
    """Nearly all the joints are in the box, and they span half of it."""
    low, high = np.array(box[:2]), np.array(box[2:])
    inside = ((pixels > low - 15) & (pixels < high + 15)).all(axis=1)
    return inside.mean() > 0.9 and np.ptp(pixels, axis=0).max() > (high - low).max() / 2


def photos(backends: Sequence[handspan.Backend]) -> None:
    one, two = (handspan.Detector(hands=hands, backend=backends) for hands in (1, 2))
    held = []
    for reference, images in cases(images_in(DATA / "rgb/poses")):
        # Another hand may come first in a changed photo.
        held.append(
            [any(holds(hand.pixels, reference) for hand in found(one, two, image, reference)) for image in images]
        )
    gloves = [
        any(is_inside(hand.pixels, box) for hand in two.detect(read_image(DATA / "field/gloves" / name)))
        for name, box in GLOVES.items()
    ]
    handless = [*images_in(DATA / "rgb/photos/no-hands"), DATA / "field/feet.jpg"]
    false_hands = sum(len(two.detect(read_image(path))) for path in handless)
    table("photos", *CONDITIONS, "gloves", f"false hands in {len(handless)} photos")
    row(len(held), *percent(held), f"{sum(gloves)} of {len(gloves)}", false_hands)


def found(one: handspan.Detector, two: handspan.Detector, image: np.ndarray, reference: np.ndarray) -> list:
    """The search for a second hand is slow, so it runs only if the first is another."""
    hands = one.detect(image)
    return two.detect(image) if hands and not holds(hands[0].pixels, reference) else hands


def crops(backends: dict[str, handspan.Backend]) -> None:
    held, distances, seconds = ({name: [] for name in backends} for _ in range(3))
    random = np.random.default_rng(0)
    for reference, images in cases(images_in(DATA / "rgb/poses")):
        # Framed as in a video, a little off, and not on the very crop that gave the reference.
        region, (x, y, zoom, rotation) = Region.around_joints(reference), random.normal(0, 0.02, 4)
        region = region.varied(1 + zoom, 3 * rotation).moved(complex(x, y) * region.side)
        for name, backend in backends.items():
            began = time.process_time()
            readings = [read_region(backend, ImagePyramid(image), region) for image in images]
            seconds[name].append((time.process_time() - began) / len(images))
            held[name].append([each.score > 0.5 and holds(each.pixels, reference) for each in readings])
            distances[name].append(np.linalg.norm(readings[0].pixels - reference, axis=1).mean() / region.side)
    table("network", f"median distance, pixels of {CROP_SIZE}", *CONDITIONS, "CPU ms")
    for name in backends:
        distance = f"{np.median(distances[name]) * CROP_SIZE:.2f}"
        row(name, distance, *percent(held[name]), 1000 * float(np.median(seconds[name])))


if __name__ == "__main__":
    full, lite = handspan.default_backends("cpu")
    students = {Path(path).stem: StudentBackend(path) for path in sys.argv[2:]}
    if sys.argv[1] == "photos":
        photos([full, *(students.values() or [lite])])
    else:
        crops({"full": full, "lite": lite, **students})
