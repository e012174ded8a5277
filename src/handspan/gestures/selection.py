"""Which gestures to report, and in which part of the image."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from handspan.core.errors import HandspanError
from handspan.core.vocabulary import GESTURES, GROUPS, PINCH, POSES, SWIPES
from handspan.gestures.model import GestureModel
from handspan.gestures.taught import Taught

Gestures = str | Iterable[str] | None
"""Names and groups, as a sequence or between commas."""
Zone = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the image."""


@dataclass(frozen=True)
class Vocabulary:
    """The gestures on offer. A model's class or a taught gesture replaces a built-in one of the same name."""

    classes: tuple[str, ...] = GESTURES
    taught: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: GestureModel, taught: Taught | None, only_taught: bool) -> "Vocabulary":
        if only_taught and taught is None:
            raise HandspanError("only taught: needs a file of taught gestures")
        return cls(() if only_taught else model.classes, tuple(taught.names) if taught else ())

    @property
    def groups(self) -> dict[str, tuple[str, ...]]:
        ipn = tuple(name for name in GESTURES if name in self.learned)
        return GROUPS | {"ipn": ipn, "model": self.classes, "taught": self.taught, "all": self.names}

    @property
    def learned(self) -> tuple[str, ...]:
        """Those that a network recognises."""
        return tuple(dict.fromkeys([*self.classes, *self.taught]))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.learned, *SWIPES, PINCH, *POSES]))

    def choose(self, gestures: Gestures) -> tuple[str, ...]:
        """The names that `gestures` stands for. The taught ones are added, unless it names some of them."""
        if gestures is None:
            return self.learned
        if not isinstance(gestures, Iterable):
            raise HandspanError(f"gestures: expected names and groups, not {gestures!r}")
        groups = {group: names for group, names in self.groups.items() if names}
        chosen: set[str] = set()
        for text in [gestures] if isinstance(gestures, str) else map(str, gestures):
            for word in [text] if text in self.names else filter(str.strip, re.split("[,;]", text)):
                is_group = plain(word) in groups and word.strip() not in self.names
                chosen.update(groups[plain(word)] if is_group else [self.named(word, "gestures", groups)])
        if not chosen:
            raise HandspanError(f"gestures: names none; use gestures or the groups {', '.join(groups)}")
        chosen.update(self.taught if chosen.isdisjoint(self.taught) else ())
        return tuple(name for name in self.names if name in chosen)

    def named(self, text: str, option: str, groups: Iterable[str] = ()) -> str:
        """The gesture that `text` names, in any case and with spaces or hyphens."""
        names = {plain(name): name for name in reversed(self.names)}
        if text in self.names or plain(text) in names:
            return text if text in self.names else names[plain(text)]
        close = get_close_matches(plain(text), [*names, *groups], 1)
        advice = f"did you mean {close[0]}?" if close else f"use {', '.join(dict.fromkeys([*groups, *self.names]))}"
        raise HandspanError(f"{option}: {text.strip()!r} is not a gesture; {advice}")


def other_groups(gestures: Sequence[str]) -> str:
    """Advice on the groups that `gestures` leaves out, or an empty string."""
    left_out = [group for group, names in GROUPS.items() if set(gestures).isdisjoint(names)]
    return f"; --gestures all also looks for: {', '.join(left_out)}" if left_out else ""


def plain(text: str) -> str:
    """A name as people may type it, in the form in which it is compared."""
    return re.sub(r"[\s_-]+", "_", text.strip().casefold())


def check_zone(zone: Sequence[float], name: str = "zone") -> Zone:
    try:
        left, top, right, bottom = (float(edge) for edge in zone)
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return left, top, right, bottom
    except (TypeError, ValueError):
        pass
    raise HandspanError(f"{name}: must be left, top, right, bottom as fractions of the image, not {zone!r}")
