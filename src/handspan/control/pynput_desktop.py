"""The desktop of X11, macOS and Windows."""

from collections.abc import Callable
from typing import Any

import mss

from handspan.core.errors import HandspanError, error_context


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
        self._mouse.scroll(right, up)

    def watch(self, key: str, pressed: Callable[[], None]) -> None:
        def on_press(found: Any) -> None:
            # A gesture may be holding a modifier, which changes what a letter is called.
            if found == self._key(key) or (len(key) == 1 and self._listener.canonical(found) == self._key(key)):
                pressed()

        self._listener = self._keys.Listener(on_press)
        self._listener.start()
        self._listener.wait()
        if not getattr(self._listener, "IS_TRUSTED", True):
            raise HandspanError(
                "desktop: macOS does not let this program use it; allow your terminal in System Settings, "
                "Privacy & Security, under both Accessibility and Input Monitoring"
            )

    def close(self) -> None:
        if self._listener:
            self._listener.stop()

    def _key(self, name: str) -> Any:
        return self._keys.KeyCode.from_char(name) if len(name) == 1 else self._keys.Key[name]
