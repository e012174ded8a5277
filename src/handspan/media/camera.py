"""Frames from a camera."""

import time
from collections.abc import Generator
from functools import partial
from itertools import count
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError
from handspan.core.frame import Frame, Image
from handspan.core.quiet import native_output_hidden

# Cameras often fail their first reads while they wake.
_PATIENCE_SECONDS = 2.0


def camera_frames(index: int, size: tuple[int, int]) -> Generator[Frame]:
    """Every frame of a camera, at the size nearest to `size` that it offers, timed on arrival."""
    with native_output_hidden():
        capture = cv2.VideoCapture(index)
    try:
        if not capture.isOpened():
            raise HandspanError(f"camera {index}: cannot be opened (it is absent, in use, or access is denied)")
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        origin = None
        for number in count():
            bgr = _read(capture)
            if bgr is None:
                cause = "stopped sending frames" if number else "sends no frames (another program may be using it)"
                raise HandspanError(f"camera {index}: {cause}")
            now = time.perf_counter()
            origin = origin or now
            yield Frame(partial(_rgb, bgr), (bgr.shape[1], bgr.shape[0]), now - origin, number)
    finally:
        capture.release()


def _read(capture: cv2.VideoCapture) -> NDArray[Any] | None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        delivered, bgr = capture.read()
        if delivered:
            return bgr
        time.sleep(0.05)
    return None


def _rgb(bgr: NDArray[Any]) -> Image:
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)
