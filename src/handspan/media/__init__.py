"""Frames from anywhere: videos, images, cameras, network streams, depth recordings and landmark files."""

import ctypes
import sys
from contextlib import suppress

# PyAV's and OpenCV's wheels both bundle libxcb-shm under one name, but PyAV's is tied to a private libxcb. If PyAV
# loads first, a later `cv2.imshow` mixes two copies of libxcb and hangs. Loading the system's copy globally before
# PyAV makes both use that one. A server without it has no windows to show.
if sys.platform == "linux":
    with suppress(OSError):
        ctypes.CDLL("libxcb.so.1", ctypes.RTLD_GLOBAL)
