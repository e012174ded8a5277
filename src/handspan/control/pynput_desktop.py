"""The desktop of X11, macOS and Windows."""

import sys
import threading
from collections.abc import Callable
from typing import Any

import mss

from handspan.core.errors import HandspanError, error_context

# On macOS pynput scrolls 10 pixels a unit, and a wheel's notch moves a page about 100 elsewhere.
_MACOS_UNITS_A_NOTCH = 10
_START_SECONDS, _FAILURE_SECONDS = 5.0, 0.25
_REMEDIES = {
    "darwin": "; allow your terminal in System Settings, Privacy & Security, under both Accessibility and Input "
    "Monitoring",
    "linux": "; the X server must have its RECORD extension",
}


class PynputDesktop:
    """The pointer ranges over the first screen."""

    def __init__(self) -> None:
        with error_context(
            "desktop", "cannot be reached; on Linux, DISPLAY must name your X session", mss.ScreenShotError
        ):
            with mss.MSS() as screens:
                self._screen = screens.primary_monitor
            # It connects as it is imported.
            from pynput import keyboard, mouse
        self._keyboard, self._mouse, self._buttons = keyboard.Controller(), mouse.Controller(), mouse.Button
        self._keys = keyboard
        self._listener: Any = None

    def move(self, x: float, y: float) -> None:
        left, top, width, height = (self._screen[name] for name in ("left", "top", "width", "height"))
        self._mouse.position = (left + round(x * (width - 1)), top + round(y * (height - 1)))

    def button(self, name: str, down: bool) -> None:
        (self._mouse.press if down else self._mouse.release)(self._buttons[name])

    def click(self, name: str, times: int) -> None:
        self._mouse.click(self._buttons[name], times)

    def key(self, name: str, down: bool) -> None:
        self._keyboard.touch(self._key(name), down)

    def scroll(self, right: int, up: int) -> None:
        if sys.platform == "darwin":
            # Quartz's horizontal axis points left, and pynput passes it on as it is.
            right, up = -right * _MACOS_UNITS_A_NOTCH, up * _MACOS_UNITS_A_NOTCH
        self._mouse.scroll(right, up)

    def watch(self, key: str, pressed: Callable[[], None]) -> None:
        def on_press(found: Any) -> None:
            # A gesture may be holding a modifier, which changes what a letter is called.
            if found == self._key(key) or (len(key) == 1 and self._listener.canonical(found) == self._key(key)):
                pressed()

        def listen() -> None:
            # Without its listener the key can no longer stop anything, so that stops it too.
            try:
                self._listener.join()
            finally:
                deaf.set()
                pressed()

        def await_start() -> None:
            self._listener.wait()
            started.set()

        started, deaf = threading.Event(), threading.Event()
        self._listener = self._keys.Listener(on_press)
        self._listener.start()
        # pynput waits for ever for a listener that failed early, and calls one that macOS refused ready as it ends.
        for work in (listen, await_start):
            threading.Thread(target=work, daemon=True).start()
        if (
            not started.wait(_START_SECONDS)
            or deaf.wait(_FAILURE_SECONDS)
            or not getattr(self._listener, "IS_TRUSTED", True)
        ):
            raise HandspanError(f"desktop: the stop key cannot be read{_REMEDIES.get(sys.platform, '')}")

    def close(self) -> None:
        if self._listener:
            self._listener.stop()

    def _key(self, name: str) -> Any:
        return self._keys.KeyCode.from_char(name) if len(name) == 1 else self._keys.Key[name]
