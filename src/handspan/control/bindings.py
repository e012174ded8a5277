"""What each gesture does, from a TOML file."""

import re
import string
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handspan.core.errors import HandspanError, error_context, error_prefix
from handspan.core.text import read_text
from handspan.core.vocabulary import NO_GESTURE, PINCH
from handspan.gestures.selection import plain

DEFAULT = Path(__file__).with_name("default.toml")
BUTTONS = ("left", "right", "middle")
NAMED_KEYS = (
    *("ctrl", "shift", "alt", "cmd", "esc", "enter", "tab", "space", "backspace", "delete"),
    *("up", "down", "left", "right", "home", "end", "page_up", "page_down"),
    *("media_play_pause", "media_next", "media_previous", "media_volume_up", "media_volume_down", "media_volume_mute"),
    *(f"f{number}" for number in range(1, 13)),
)
_KEYS = {*NAMED_KEYS, *string.ascii_lowercase, *string.digits, *"-=,./;"}
_ALIASES = {"control": "ctrl", "escape": "esc", "return": "enter", "super": "cmd", "win": "cmd", "option": "alt"}
_CHOICES = {
    "move": ("",),
    "nothing": ("",),
    **dict.fromkeys(("click", "double click", "drag"), (*BUTTONS, "")),
    "scroll": ("up", "down", "left", "right"),
    "zoom": ("in", "out"),
}
_MAX_BYTES = 2**16


@dataclass(frozen=True)
class Action:
    verb: str
    targets: tuple[str, ...]
    """A button, a direction, or the keys to press together."""


@dataclass(frozen=True)
class Bindings:
    arm: str
    stop: str
    area: tuple[float, ...]
    actions: Mapping[str, Action]


def default_config(gestures: Collection[str]) -> str:
    """The default file's text, with the lines for these gestures."""
    settings, table = DEFAULT.read_text(encoding="utf-8").split("[gestures]\n")
    # A pinch has no pointing shape to go with it.
    wanted = {*gestures, *[NO_GESTURE] * (PINCH in gestures)}
    return "\n".join([f"{settings}[gestures]", *(line for line in table.splitlines() if line.split()[0] in wanted)])


def read_bindings(
    path: Path | None, gestures: Collection[str], others: Collection[str] = (), arm: str | None = None
) -> Bindings:
    """The default bindings of `gestures`, changed by the file at `path`, which may also bind `others`.

    The file's table of gestures replaces the default one, and `arm` replaces the file's.
    """
    settings, offered = tomllib.loads(default_config(gestures)), dict.fromkeys([*gestures, *others])
    names = {plain(name): name for name in (NO_GESTURE, *reversed(offered))}
    own = (_settings(path) if path else {}) | ({"arm": arm} if arm else {})
    with error_prefix(path or "the default bindings"):
        if unknown := own.keys() - settings.keys():
            raise HandspanError(f"{min(unknown)!r} is not arm, stop or area; gestures go below a line [gestures]")
        settings |= own
        if not isinstance(table := settings["gestures"], dict):
            raise HandspanError("gestures must be a table, below a line [gestures]")
        if unknown := {name for name in (str(settings["arm"]), *table) if plain(name) not in names}:
            raise HandspanError(f"{min(unknown)!r} is not one of the gestures in use: {', '.join(offered)}")
        arm, stop = names[plain(str(settings["arm"]))], _key(str(settings["stop"]))
        actions = {names[plain(name)]: _action(name, str(text)) for name, text in table.items()}
        if len(actions) < len(table):
            raise HandspanError("a gesture is listed twice")
        if arm == NO_GESTURE or (NO_GESTURE in actions and actions[NO_GESTURE].verb not in ("move", "nothing")):
            raise HandspanError(f"{NO_GESTURE} can only move the pointer")
        if arm in actions and "gestures" in own:
            raise HandspanError(f"{arm} arms control, and cannot do anything else")
        if any(action.verb in ("press", "hold") and stop in action.targets for action in actions.values()):
            raise HandspanError(f"a gesture presses {stop}, which is the stop key")
        return Bindings(arm, stop, _area(settings["area"]), actions)


def _settings(path: Path) -> dict[str, Any]:
    with error_context(path, "is not TOML", ValueError, RecursionError):
        return {name.lower(): value for name, value in tomllib.loads(read_text(path, _MAX_BYTES)).items()}


def _key(text: str) -> str:
    key = text.strip().lower() if len(text.strip()) == 1 else plain(text)
    if (key := _ALIASES.get(key, key)) not in _KEYS:
        raise HandspanError(
            f"{text!r} is not a key: use a letter, a digit, one of - = , . / ; or {', '.join(NAMED_KEYS)}"
        )
    return key


def _action(gesture: str, text: str) -> Action:
    text = re.sub(r"^double[_-]?click", "double click", " ".join(text.lower().split()))
    if keys := re.fullmatch(r"(press|hold) (.+)", text):
        return Action(keys[1], tuple(map(_key, keys[2].split("+"))))
    for verb, targets in _CHOICES.items():
        if text.startswith(verb) and (target := text.removeprefix(verb).strip()) in targets:
            return Action(verb, (target or "left",))
    raise HandspanError(
        f"{gesture}: {text!r} is not an action; use {', '.join(_CHOICES)}, press or hold, as in 'click left'"
    )


def _area(area: Any) -> tuple[float, ...]:
    numbers = (
        isinstance(area, list) and len(area) == 4 and all(isinstance(n, int | float) and 0 <= n <= 1 for n in area)
    )
    if not numbers or min(area[2] - area[0], area[3] - area[1]) < 0.05:
        raise HandspanError(f"area must be [left, top, right, bottom] in fractions of the image, not {area!r}")
    return tuple(area)
