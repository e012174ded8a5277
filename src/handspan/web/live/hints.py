"""Telling the user why tracking may be poor."""

from collections import Counter, deque
from typing import Literal

import numpy as np

from handspan.core.arrays import lengths
from handspan.core.frame import Frame
from handspan.core.hand import Hand
from handspan.core.skeleton import PALM, WRIST
from handspan.web.messages import MESSAGE_RATE

Hint = Literal["dark", "far", "no_hand"]
# Of 255: the level that the brightest twentieth of the image reaches. A lit hand before a black wall is not dark.
_DARK = 70
# From the wrist to the knuckles: a hand two metres from a 640x480 webcam.
_SMALL_PALM_PIXELS = 25
_WINDOW_SECONDS, _SAMPLES_ACROSS = 2, 40


class Hints:
    """A hint is given once it has held for most of the last seconds, so that it does not flicker."""

    def __init__(self) -> None:
        self._recent = deque[tuple[float, Hint | None]](maxlen=_WINDOW_SECONDS * MESSAGE_RATE)
        self._time = self._played = 0.0

    def update(self, frame: Frame, hands: list[Hand]) -> Hint | None:
        # A video's time starts again when it loops.
        self._played, self._time = self._played + max(frame.time - self._time, 0), frame.time
        recent = self._recent
        recent.append((self._played, _hint(frame, hands)))
        while len(recent) > 2 and self._played - recent[0][0] > _WINDOW_SECONDS:
            recent.popleft()
        hint = Counter(hint for _, hint in recent).most_common(1)[0][0]
        settled = self._played - recent[0][0] >= _WINDOW_SECONDS / 2
        return hint if settled and not (hint == "no_hand" and hands) else None


def _hint(frame: Frame, hands: list[Hand]) -> Hint | None:
    step = 1 + max(frame.size) // _SAMPLES_ACROSS
    if frame.has_image and np.percentile(frame.image[::step, ::step].max(axis=2), 95) < _DARK:
        return "dark"
    if not hands:
        return "no_hand"
    palm = max(lengths(hand.points[PALM] - hand.points[WRIST]).max() for hand in hands)
    return "far" if palm < _SMALL_PALM_PIXELS else None
