"""One hand's track as a landmark file, which training reads."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.core.npz import write_arrays
from handspan.core.settings import DEFAULT_FRAME_SIZE
from handspan.gestures.features import in_view
from handspan.gestures.trunk import NO_HAND
from handspan.media.landmarks import LANDMARK_FPS

_WIDTH, _HEIGHT = DEFAULT_FRAME_SIZE
_LONGEST_SECONDS = 24 * 3600


def write_landmarks(path: Path, frames: Iterable[Frame], mirrored: bool) -> None:
    """At 30 frames a second and as an unmirrored 640x480 camera would have seen it, whatever the video was."""
    rows: list[np.ndarray] = []
    for frame in frames:
        pose = in_view(frame.hands[0].points, frame.size) * (-1 if mirrored else 1, 1, 1) if frame.hands else NO_HAND
        fractions = (pose * _HEIGHT / (_WIDTH, _HEIGHT, _WIDTH) + (0.5, 0.5, 0)).astype(np.float16)
        if frame.time > _LONGEST_SECONDS:
            raise HandspanError(f"{path}: would be longer than the limit of {_LONGEST_SECONDS // 3600} hours")
        rows += [fractions] * (int(frame.time * LANDMARK_FPS + 1.25) - len(rows))
    write_arrays(path, {"landmarks": np.array(rows)}, signed=True)
