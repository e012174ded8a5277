"""Running the desktop from a stream of frames."""

import os
import sys
import threading
from collections.abc import Generator
from contextlib import closing

from handspan.control.controller import Controller, Desktop
from handspan.core.frame import Frame
from handspan.gestures.recognizer import Recognizer
from handspan.media.background import in_real_time

# A camera that stalls shows no hand, and so must let go as a lost hand does.
_STALL_SECONDS = 0.5


def open_desktop() -> Desktop:
    if sys.platform == "linux" and os.environ.get("WAYLAND_DISPLAY"):
        from handspan.control.evdev_desktop import EvdevDesktop

        return EvdevDesktop()
    from handspan.control.pynput_desktop import PynputDesktop

    return PynputDesktop()


def drive(controller: Controller, recognizer: Recognizer, frames: Generator[Frame], over: threading.Event) -> None:
    """Until the frames end, the controller is stopped or `over` is set. Nothing stays pressed, however it ends."""
    arrived = threading.Event()

    def guard() -> None:
        while not controller.stopped:
            if not arrived.wait(_STALL_SECONDS):
                controller.release()
            arrived.clear()

    threading.Thread(target=guard, daemon=True).start()
    try:
        with closing(in_real_time(frames)) as stream:
            for frame in stream:
                if controller.stopped or over.is_set():
                    return
                events = recognizer.update_frame(frame)
                controller.update(frame.time, recognizer.hands, recognizer.pointers, events)
                arrived.set()
        # A recording may end before its last gesture is decided.
        if flushed := recognizer.flush():
            controller.update(flushed[0].time, [], [], flushed)
    finally:
        controller.stop()
