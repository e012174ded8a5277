"""Where a finger was pointing before it pressed. Pressing moves the tip by far more than a button's width."""

from collections import deque

import numpy as np

_MEMORY_SECONDS = 5.0
# A click's start is only an estimate, and the tip is smoothed and so already on its way when the reach shrinks.
_SLACK_SECONDS, _LEAD_SECONDS = 0.35, 0.04
# Shares of the full reach: pressing, as a share of the deepest press, and back at rest.
_PRESSING, _AT_REST = 0.6, 0.008
_BENT, _BENT_SECONDS = 0.85, 0.6


class Aim:
    """One hand's recent places, each with its reach from the wrist to the index fingertip."""

    def __init__(self) -> None:
        self._rows: deque[tuple[float, float, float, float]] = deque()

    def add(self, time: float, x: float, y: float, reach: float) -> None:
        self._rows.append((time, x, y, reach))
        while time - self._rows[0][0] > _MEMORY_SECONDS:
            self._rows.popleft()

    @property
    def pressing(self) -> bool:
        """Whether the finger has just bent, so that its tip no longer shows the aim."""
        now, *_, reach = self._rows[-1]
        return reach < _BENT * max(row[3] for row in self._rows if now - row[0] < _BENT_SECONDS)

    def before_press(self, start: float) -> tuple[float, float]:
        """The place just before the first press of a click that began at about `start`."""
        times, xs, ys, reaches = np.array(self._rows).T
        first = min(int(np.searchsorted(times, start - _SLACK_SECONDS)), len(times) - 1)
        drops = 1 - reaches[first:] / np.maximum(np.maximum.accumulate(reaches[first:]), 1e-9)
        row = first + int((drops >= _PRESSING * drops.max()).argmax())
        # Frames between tracked ones repeat the reach, so a fall is looked for over a little time.
        while (
            row
            and reaches[earlier := max(0, int(np.searchsorted(times, times[row] - 0.09)) - 1)]
            > (1 + _AT_REST) * reaches[row]
        ):
            row = max(earlier, row - 1)
        time = times[row] - _LEAD_SECONDS
        return float(np.interp(time, times, xs)), float(np.interp(time, times, ys))
