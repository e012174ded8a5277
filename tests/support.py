"""Inputs and runners that several test files use."""

import json
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from handspan.core.rotations import at_random, from_vector
from handspan.model.hand_model import default_model
from handspan.synth import performance, poses
from handspan.synth.colour import draw_hand
from handspan.synth.gesture_keys import OPEN, Key, pose
from handspan.synth.raster import rasterise

EXAMPLES = Path(__file__).parents[1] / "examples"
SAMPLE = EXAMPLES / "sample.mp4"
SAMPLE_GESTURES = ["point_one_finger", "open_twice", "point_two_fingers", "throw_left"]
COMMAND = [sys.executable, "-m", "handspan"]


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def begun(events):
    return [event.gesture for event in events if event.phase == "begin"]


def assert_refused(result, *words):
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for word in words:
        assert str(word) in result.stderr


def save_landmarks(path, poses, size=(640, 480)):
    np.savez(path, landmarks=(poses / (size[0], size[1], size[0])).astype(np.float16))
    return path


def encode(path, images, times=None, codec="libx264", pixels="yuv420p", prepare=lambda stream: None, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=30)
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = pixels
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        prepare(stream)
        for index, image in enumerate(images):
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            if times is not None:
                picture.pts, picture.time_base = round(1000 * times[index]), Fraction(1, 1000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def random_postures(count, seed=0, left=False):
    """Natural poses of varied shapes, turned any way, half a metre from the camera."""
    random = np.random.default_rng(seed)
    return replace(
        poses.random_postures(random, count, "natural"),
        rotation=at_random(random, count),
        position=random.normal((0, 0, 0.5), 0.04, (count, 3)),
        size=random.uniform(0.16, 0.2, count),
        left=np.full(count, left),
    )


def shown(index=140, **changes):
    """One of the demo's postures, which face the camera; the default is an open hand."""
    return replace(performance.postures()[index], **changes)


def photo(*postures, camera=performance.CAMERA, size=performance.SIZE):
    picture = np.full((size[1], size[0], 3), (60, 75, 95), np.uint8)
    for posture in postures:
        draw_hand(picture, default_model(), posture, camera, performance.LOOK)
    return picture


def depth_of(*postures, camera=performance.CAMERA, size=performance.SIZE, wall=1.5):
    """Metres, with a wall behind."""
    depths = [rasterise(default_model().mesh(p, forearm=True), camera, size).depth for p in postures]
    return np.minimum.reduce([np.full(size[::-1], wall, np.float32), *depths])


def mean_error(found, truth):
    return np.linalg.norm(found - truth, axis=-1).mean()


def centred(points):
    return points - points.mean(axis=-2, keepdims=True)


def performed(keys, seed=None):
    """Landmarks (T, 21, 3) in pixels of the model following some keys; with a `seed`, as another take."""
    postures, camera = performance.postures(keys), performance.CAMERA
    if seed is not None:
        random = np.random.default_rng(seed)
        postures = performance.postures([key._replace(seconds=key.seconds * random.uniform(0.8, 1.3)) for key in keys])
        postures = replace(
            postures,
            rotation=from_vector(random.normal(0, 0.1, 3)) @ postures.rotation,
            position=postures.position + random.normal(0, 0.02, 3),
            angles=postures.angles + random.normal(0, 0.05, postures.angles.shape[1]),
        )
    joints = default_model().joints(postures)
    behind = camera.fx * (joints[..., 2:] / joints[:, :1, 2:] - 1)
    return np.concatenate([camera.project(joints), behind], axis=-1).astype(np.float32)


WAVE = [Key(0.3, OPEN), Key(0.3, OPEN), *[Key(0.25, OPEN, lean=0.5), Key(0.25, OPEN, lean=-0.5)] * 2, Key(0.3, OPEN)]
HORNS = [Key(0.4, pose(("index", "little"))), Key(1.8, pose(("index", "little")))]


def examples_of(keys, folder, name):
    return [save_landmarks(folder / f"{name}{seed}.npz", performed(keys, seed)) for seed in range(5)]


def save_pair(folder, name, *postures):
    cv2.imwrite(str(folder / f"{name}_rgb.png"), photo(*postures)[..., ::-1])
    cv2.imwrite(str(folder / f"{name}_depth.png"), (1000 * depth_of(*postures)).astype(np.uint16))
