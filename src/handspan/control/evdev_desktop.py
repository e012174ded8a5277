"""The desktop of Wayland, which takes input only from devices: so this makes two."""

import selectors
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import evdev
from evdev import ecodes

from handspan.control.bindings import BUTTONS
from handspan.core.errors import HandspanError, error_context

_RANGE = 2**15 - 1
_NAME = "handspan"
_KEY_NAMES = {
    **{name: f"LEFT{name.upper()}" for name in ("ctrl", "shift", "alt")},
    **{"cmd": "LEFTMETA", "-": "MINUS", "=": "EQUAL", ",": "COMMA", ".": "DOT", "/": "SLASH", ";": "SEMICOLON"},
    **{"media_next": "NEXTSONG", "media_previous": "PREVIOUSSONG", "media_volume_mute": "MUTE"},
}
_REMEDY = "on Wayland, join the `input` group and let it write /dev/uinput, as docs/control.md shows"


def key_code(name: str) -> int:
    """Keys are named by their place on a US keyboard."""
    return ecodes.ecodes["KEY_" + _KEY_NAMES.get(name, name.removeprefix("media_").replace("_", "").upper())]


def _button_code(name: str) -> int:
    return ecodes.ecodes[f"BTN_{name.upper()}"]


class EvdevDesktop:
    """An absolute pointer, like a virtual machine's, which ranges over all screens."""

    def __init__(self) -> None:
        axis = evdev.AbsInfo(0, 0, _RANGE, 0, 0, 0)
        pointer: dict[int, list] = {  # type: ignore[type-arg]
            ecodes.EV_KEY: list(map(_button_code, BUTTONS)),
            ecodes.EV_ABS: [(ecodes.ABS_X, axis), (ecodes.ABS_Y, axis)],
            ecodes.EV_REL: [ecodes.REL_WHEEL, ecodes.REL_HWHEEL],
        }
        with error_context("/dev/uinput", f"cannot be used; {_REMEDY}", evdev.UInputError):
            self._pointer = evdev.UInput(dict(pointer), f"{_NAME} pointer")
            self._keyboard = evdev.UInput({ecodes.EV_KEY: range(1, ecodes.KEY_MICMUTE)}, f"{_NAME} keys")

    def move(self, x: float, y: float) -> None:
        _send(self._pointer, ecodes.EV_ABS, {ecodes.ABS_X: round(x * _RANGE), ecodes.ABS_Y: round(y * _RANGE)})

    def button(self, name: str, down: bool) -> None:
        _send(self._pointer, ecodes.EV_KEY, {_button_code(name): down})

    def click(self, name: str, times: int) -> None:
        for down in (True, False) * times:
            self.button(name, down)
            # libinput takes a press that follows a release within 25 ms for a bouncing switch.
            time.sleep(0.03)

    def key(self, name: str, down: bool) -> None:
        _send(self._keyboard, ecodes.EV_KEY, {key_code(name): down})

    def scroll(self, right: int, up: int) -> None:
        _send(self._pointer, ecodes.EV_REL, {ecodes.REL_HWHEEL: right, ecodes.REL_WHEEL: up})

    def watch(self, key: str, pressed: Callable[[], None]) -> None:
        keyboards, code = selectors.DefaultSelector(), key_code(key)
        for device in (evdev.InputDevice(path) for path in evdev.list_devices()):
            if code in device.capabilities().get(ecodes.EV_KEY, ()) and not device.name.startswith(_NAME):
                keyboards.register(device, selectors.EVENT_READ, device)
        if not keyboards.get_map():
            raise HandspanError(f"/dev/input: has no keyboard on which the stop key can be read; {_REMEDY}")

        def listen() -> None:
            # A keyboard that is unplugged can no longer stop anything, so that stops it too.
            with suppress(OSError):
                while not any(
                    (event.type, event.code, event.value) == (ecodes.EV_KEY, code, 1)
                    for ready, _ in keyboards.select()
                    for event in ready.data.read()
                ):
                    pass
            pressed()

        threading.Thread(target=listen, daemon=True).start()

    def close(self) -> None:
        self._pointer.close()
        self._keyboard.close()


def _send(device: evdev.UInput, kind: int, values: dict[int, int]) -> None:
    for code, value in values.items():
        device.write(kind, code, int(value))
    device.syn()
