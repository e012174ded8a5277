"""A drawn right hand that makes gestures, for trying handspan without a camera.

`python examples/puppet.py examples/sample.mp4` writes the sample video.
"""

import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handspan.core.skeleton import BONES
from handspan.media.writer import writing_video

Array = NDArray[Any]

# In palm lengths, palm to the camera: x towards the thumb, y along the fingers, z towards the camera.
KNUCKLES = np.array([[0.27, 0.97, 0], [0.03, 1, 0], [-0.19, 0.94, 0], [-0.38, 0.82, 0]])
PHALANGES = np.outer([0.92, 1, 0.93, 0.74], [0.45, 0.27, 0.23])
SPLAY = np.array([0.14, 0, -0.13, -0.3])
THUMB_OUT = np.array([[0.26, 0.16, 0.05], [0.52, 0.38, 0.1], [0.7, 0.6, 0.14], [0.88, 0.75, 0.17]])
THUMB_IN = np.array([[0.24, 0.17, 0.08], [0.34, 0.45, 0.22], [0.17, 0.68, 0.38], [-0.04, 0.76, 0.45]])

# How curled each digit is, from the thumb.
OPEN, FIST = (0, 0, 0, 0, 0), (1, 1, 1, 1, 1)
ONE, TWO = (1, 0, 1, 1, 1), (1, 0, 0, 1, 1)

# Key frames: seconds to get there, curls, the wrist's x and y in pixels, and the lean in radians.
Key = tuple[float, tuple[float, ...], float, float, float]
POINT_ONE: list[Key] = [
    (0.3, ONE, 230, 370, 0),
    (0.9, ONE, 360, 340, 0.15),
    (0.8, ONE, 300, 400, 0),
    (0.8, ONE, 200, 350, -0.1),
]
POINT_TWO: list[Key] = [(seconds, TWO, x, y, lean) for seconds, _, x, y, lean in POINT_ONE]
OPEN_TWICE: list[Key] = [
    (seconds, curls, 250, 380, 0)
    for seconds, curls in (
        (0.4, FIST),
        (0.2, FIST),
        (0.2, OPEN),
        (0.15, OPEN),
        (0.2, FIST),
        (0.1, FIST),
        (0.2, OPEN),
        (0.9, OPEN),
    )
]
THROW_LEFT: list[Key] = [
    (0.4, FIST, 220, 370, -0.1),
    (0.3, FIST, 200, 370, -0.2),
    (0.35, OPEN, 360, 330, 1.2),
    (0.9, OPEN, 370, 330, 1.3),
]
SAMPLE = POINT_ONE + OPEN_TWICE + POINT_TWO + THROW_LEFT


def pose(curls: Array, x: float, y: float, lean: float, palm_pixels: float = 115) -> Array:
    """Joints (21, 3) in pixels, with depth behind the wrist."""
    bends = np.cumsum(0.06 + np.outer(curls[1:], [1.15, 1.5, 0.7]), axis=1)
    splay = (SPLAY * (1 - curls[1:]))[:, None]
    bones = np.stack([np.cos(bends) * np.sin(splay), np.cos(bends) * np.cos(splay), np.sin(bends)], axis=-1)
    fingers = np.cumsum(np.concatenate([KNUCKLES[:, None], bones * PHALANGES[..., None]], axis=1), axis=1)
    joints = np.concatenate([[[0, 0, 0]], THUMB_OUT + curls[0] * (THUMB_IN - THUMB_OUT), *fingers])
    sin, cos = np.sin(lean), np.cos(lean)
    placed: Array = palm_pixels * joints @ np.array([[cos, sin, 0], [sin, -cos, 0], [0, 0, -1]]) + (x, y, 0)
    return placed


def perform(keys: list[Key], fps: float = 30) -> Array:
    """Poses (T, 21, 3) that ease from each key frame to the next."""
    times = np.cumsum([key[0] for key in keys])
    values = np.array([[*curls, x, y, lean] for _, curls, x, y, lean in keys], float)
    place = np.interp(np.arange(0, times[-1], 1 / fps), times, np.arange(len(keys)))
    low = np.minimum(place.astype(int), len(keys) - 2)
    eased = (1 - np.cos(np.pi * (place - low)))[:, None] / 2
    rows = values[low] + eased * (values[low + 1] - values[low])
    return np.array([pose(row[:5], *row[5:]) for row in rows], np.float32)


def draw(*hands: Array, size: tuple[int, int] = (640, 480)) -> NDArray[np.uint8]:
    """An RGB picture of shaded hands with their forearms, the last one in front."""
    image = np.full((size[1], size[0], 3), (62, 78, 98), np.uint8)
    for joints in hands:
        points, unit = joints[:, :2], float(np.linalg.norm(joints[9] - joints[0]))
        palm = [(points[0], points[0] + 1.6 * (points[0] - points[9]), 0.56)]
        palm += [(points[0] + 0.4 * (points[k] - points[9]) * (k != 2), points[k], 0.34) for k in (2, 5, 9, 13, 17)]
        _draw_capsules(image, palm, unit)
        for first in sorted(range(1, 21, 4), key=lambda first: -joints[first + 3, 2]):
            bones = BONES[first + (first == 1) : first + 3]
            _draw_capsules(image, [(points[a], points[b], 0.24 - 0.02 * (a - first)) for a, b in bones], unit)
    return np.asarray(cv2.GaussianBlur(image, (0, 0), 1.2), np.uint8)


def _draw_capsules(image: Array, capsules: list[tuple[Array, Array, float]], unit: float) -> None:
    for width, shade in ((1, 0.62), (0.86, 0.8), (0.66, 0.92), (0.36, 1)):
        for start, end, thickness in capsules:
            ends = np.rint(16 * np.array([start, end])).astype(int).tolist()
            colour = [shade * channel for channel in (232, 180, 152)]
            cv2.line(image, ends[0], ends[1], colour, max(1, round(width * thickness * unit)), cv2.LINE_AA, 4)


def write_video(path: Path, poses: Array, fps: float = 30) -> None:
    with writing_video(path) as add:
        for index, joints in enumerate(poses):
            add(draw(joints), index / fps)


if __name__ == "__main__":
    write_video(Path(sys.argv[1]), perform(SAMPLE))
