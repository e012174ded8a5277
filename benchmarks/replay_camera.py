"""Run `handspan gestures 0` on a stand-in camera at 30 frames a second, and print its CPU time a frame in ms.

The camera sends MJPG, as a USB webcam does, so decoding is included. It shows the video named by the argument, or
with none a still, noisy, empty scene.
"""

import io
import os
import signal
import sys
import time
from collections.abc import Iterator

from handspan.cli.main import limit_native_threads, main

limit_native_threads()

import av  # noqa: E402
import numpy as np  # noqa: E402
from PIL import Image  # noqa: E402

from handspan import frames  # noqa: E402
from handspan.media import camera  # noqa: E402

EMPTY_FRAMES, WARM_UP_FRAMES = 600, 30


def jpeg(image: np.ndarray) -> bytes:
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=80, subsampling="4:2:2")
    return file.getvalue()


if sys.argv[1:]:
    JPEGS = [jpeg(frame.image) for frame in frames(sys.argv[1])]
else:
    JPEGS = list(map(jpeg, np.random.default_rng(0).normal(120, 3, (8, 480, 640, 3)).astype(np.uint8)))
    JPEGS *= EMPTY_FRAMES // len(JPEGS)


class Device:
    def __init__(self, *_: object) -> None:
        self._container = av.open(io.BytesIO(JPEGS[0]), format="mjpeg")
        self.streams = self._container.streams

    def demux(self) -> Iterator[bytes]:
        opened, warm = time.perf_counter(), 0.0
        for count, packet in enumerate(JPEGS * 2):
            time.sleep(max(0, opened + count / 30 - time.perf_counter()))
            if count == WARM_UP_FRAMES:
                warm = time.process_time()
            if count == len(JPEGS):
                print(1000 * (time.process_time() - warm) / (count - WARM_UP_FRAMES), file=sys.stderr)
                os.kill(os.getpid(), signal.SIGINT)
            yield packet

    def __enter__(self) -> "Device":
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()


camera.open_camera = Device
sys.argv[1:] = ["gestures", "0", "--json"]
main()
