"""Run `handspan gestures 0` on a stand-in camera at 30 frames a second, and print its CPU time a frame in ms.

The camera shows the video named by the argument, decoding included, or with none a still, noisy, empty scene.
"""

import os
import signal
import sys
import time

from handspan.cli.main import limit_native_threads, main

limit_native_threads()

import cv2  # noqa: E402
import numpy as np  # noqa: E402

VIDEO = cv2.VideoCapture(sys.argv[1]) if sys.argv[1:] else None
EMPTY = np.random.default_rng(0).normal(120, 3, (8, 480, 640, 3)).astype(np.uint8)
EMPTY_FRAMES, WARM_UP_FRAMES = 600, 30


class Camera:
    def __init__(self, index: int) -> None:
        self.count, self.opened, self.warm = 0, time.perf_counter(), 0.0
        self.over = False

    def read(self) -> tuple[bool, object]:
        self.count += 1
        time.sleep(max(0, self.opened + self.count / 30 - time.perf_counter()))
        if self.count == WARM_UP_FRAMES:
            self.warm = time.process_time()
        more, picture = VIDEO.read() if VIDEO else (self.count < EMPTY_FRAMES, EMPTY[self.count % len(EMPTY)])
        if not more and not self.over:
            print(1000 * (time.process_time() - self.warm) / (self.count - WARM_UP_FRAMES), file=sys.stderr)
            self.over = True
            os.kill(os.getpid(), signal.SIGINT)
        return True, picture if more else EMPTY[0]

    def isOpened(self, *_: object) -> bool:
        return True

    set = release = isOpened


cv2.VideoCapture = Camera
sys.argv[1:] = ["gestures", "0", "--json"]
main()
