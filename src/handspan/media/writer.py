"""Writing images as an H.264 video, with handspan's signature in its metadata."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from handspan.core.errors import HandspanError, error_context
from handspan.core.files import SIGNATURE, replacing
from handspan.core.frame import Image

SUFFIXES = (".mp4", ".mkv", ".mov")
_TICK = Fraction(1, 1000)


@contextmanager
def writing_video(path: Path) -> Iterator[Callable[[Image, float], None]]:
    """Give a function that adds an RGB image at a time in seconds. All are scaled to the first one's size."""
    if path.suffix.lower() not in SUFFIXES:
        raise HandspanError(f"{path}: a video's suffix must be one of {', '.join(SUFFIXES)}")
    with (
        replacing(path) as temporary,
        error_context(path, "cannot be written", av.FFmpegError),
        av.open(str(temporary), "w") as container,
    ):
        # Editors drop the tool's name from their copies, but keep a comment. MOV has no field for the name.
        container.metadata["comment" if path.suffix.lower() == ".mov" else "encoding_tool"] = SIGNATURE
        stream = container.add_stream("libx264", rate=30, options={"preset": "superfast", "crf": "23", "bf": "0"})
        stream.time_base = stream.codec_context.time_base = _TICK
        stream.codec_context.thread_count = 1
        last_tick = -1

        def add(image: Image, time: float) -> None:
            nonlocal last_tick
            if last_tick < 0:
                # H.264 as players expect it needs even sides.
                stream.codec_context.height, stream.codec_context.width = (side + side % 2 for side in image.shape[:2])
            frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), "rgb24")
            frame.pts = last_tick = max(round(time / _TICK), last_tick + 1)
            frame.time_base = _TICK
            container.mux(stream.encode(frame))

        yield add
        if last_tick >= 0:
            container.mux(stream.encode(None))
