"""The rule that timestamps obey."""

import math
from itertools import pairwise

from handspan.core.errors import HandspanError

_JUDGED = 8


def check_time(time: float, previous: float) -> None:
    """Refuse a timestamp that is not a number or runs backwards."""
    if not math.isfinite(time) or time < previous:
        after = f" after {previous}" if math.isfinite(previous) else ""
        raise HandspanError(f"time: expected finite seconds that never decrease, got {time}{after}")


class UnitCheck:
    """Tells from a stream's first timestamps that they are not seconds, which would silently find nothing."""

    def __init__(self, longest_step: float) -> None:
        self._longest_step = longest_step
        self._first: list[float] = []

    def add(self, time: float) -> None:
        """Note the next timestamp of a program's own frames."""
        if len(self._first) == _JUDGED:
            return
        if len(self._first) == _JUDGED - 1:
            steps = [later - earlier for earlier, later in pairwise([*self._first, time])]
            if not any(steps):
                raise HandspanError(f"time: has been {time} for {_JUDGED} frames; give each frame its time in seconds")
            if min(steps) >= self._longest_step:
                raise HandspanError(
                    f"time: rises by {min(steps):g} or more a frame; it must be in seconds, "
                    "not milliseconds or frame numbers"
                )
        self._first.append(time)
