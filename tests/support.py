"""Inputs and runners that several test files use."""

import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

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
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt = pixels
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
