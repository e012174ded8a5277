"""Keyframe animation of the hand model, and its rendering as in the demo's video."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import ImageDraw, ImageFont
from PIL.Image import fromarray

from handspan.core.arrays import unit
from handspan.core.camera import Camera
from handspan.core.frame import Image
from handspan.core.rotations import from_vector
from handspan.media.writer import writing_video
from handspan.model.anatomy import ANGLES
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture
from handspan.synth.colour import PALM_TO_CAMERA, Look, draw_hand
from handspan.synth.filters import enlarge
from handspan.synth.gesture_keys import KEYS, Key

VIDEO = Path(__file__).parents[1] / "weights" / "demo.mp4"
GESTURES = ("point_one_finger", "open_twice", "point_two_fingers", "throw_left")
SIZE, FPS = (640, 480), 30
CAMERA = Camera.usual(SIZE)
_DISTANCE = 0.42
_DEMO = [key for gesture in GESTURES for key in KEYS[gesture]]
LOOK = Look(
    np.array([0.72, 0.45, 0.33]),
    unit(np.array([[-0.5, -0.6, -0.8], [0.7, -0.1, -0.7], [0, 0.4, -1]])),
    np.array([[0.7, 0.68, 0.62], [0.2, 0.22, 0.26], [0.1, 0.1, 0.1]]),
    sleeve=np.array([0.1, 0.16, 0.28]),
)


def postures(keys: Sequence[Key] = _DEMO) -> Posture:
    """A posture for each frame, easing from each keyframe to the next."""
    times, values = np.cumsum([key[0] for key in keys]), np.array([np.hstack(key[1:]) for key in keys])
    progress = np.interp(np.arange(0, times[-1], 1 / FPS), times, np.arange(len(keys)))
    before = np.minimum(progress.astype(int), len(keys) - 2)
    rows = values[before] + (1 - np.cos(np.pi * (progress - before)))[:, None] / 2 * (
        values[before + 1] - values[before]
    )
    angles, (x, y, lean, bow) = rows[:, : len(ANGLES)], rows[:, len(ANGLES) :].T
    angles[:, -2:] = np.column_stack([np.full_like(lean, -0.2), 0.35 * lean])
    rotation = (
        from_vector(np.outer(lean, (0, 0, 1)))
        @ PALM_TO_CAMERA
        @ from_vector(np.outer(bow, (1, 0, 0)))
        @ from_vector(np.array([0.15, 0.2, 0]))
    )
    position = np.column_stack([x, y, np.full_like(x, _DISTANCE)])
    return replace(default_model().posture(angles), rotation=rotation, position=position)


def images(keys: Sequence[Key] = _DEMO) -> Iterator[Image]:
    """The animation's frames, supersampled by two for smooth edges."""
    corners = np.array([[(88, 104, 126), (70, 84, 106)], [(52, 62, 80), (40, 48, 64)]], np.uint8)
    background = np.rint(enlarge(corners, (2 * SIZE[0], 2 * SIZE[1]))).astype(np.uint8)
    animation, font = postures(keys), ImageFont.load_default(16)
    for index in range(len(animation.size)):
        image = background.copy()
        draw_hand(image, default_model(), animation[index], CAMERA.resized(2), LOOK)
        canvas = fromarray(image).reduce(2)
        ImageDraw.Draw(canvas).text((SIZE[0] - 84, SIZE[1] - 12), "synthetic", (190, 196, 208), font, "ls")
        yield np.array(canvas)


def write_video(path: Path, keys: Sequence[Key] = _DEMO) -> None:
    with writing_video(path) as add:
        for index, image in enumerate(images(keys)):
            add(image, index / FPS)
