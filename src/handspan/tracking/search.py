"""When and where to run a palm network, and which."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from handspan.tracking import views
from handspan.tracking.motion import MotionGrid
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region

# A token bucket: searches may come in a burst, but on average at these rates a second.
_BURST, _EMPTY_RATE, _HELD_RATE = 15, 4.5, 2.0
_REWARD = 4
_SHORTEST_INTERVAL, _LONG_FRAME = 0.055, 0.15
# Seconds between searches when only the known hands move, and when nothing does.
_MOVING_INTERVAL, _STILL_INTERVAL = 0.75, 2.0
_SWEEP_INTERVAL = 5.0
# Searches go on this long after something arrives, since a hand is blurred until it stops.
_SETTLE_SECONDS = 0.3


class Search(NamedTuple):
    view: Region
    thorough: bool = False
    """Whether it takes the accurate network, which finds the still hand that the fast one would miss every time."""


class PalmSearch:
    """Looks where something moves, then once over the rest of the image, and rarely while all is still."""

    def __init__(self) -> None:
        self._tokens: float = _BURST
        self._price = 1
        self._time = self._compared = self._searched = self._arrived = self._swept = self._thorough = -math.inf
        self._grid: MotionGrid | None = None
        self._focus: Region | None = None
        self._changed, self._changed_since_sweep, self._count = True, True, 0
        self._unswept: deque[Region] = deque()

    def next_search(self, image: ImagePyramid, time: float, held: Sequence[Region]) -> Search | None:
        """Where to look in this frame for a hand besides the `held` ones, if anywhere."""
        # At a low frame rate the same searches would cost more than all the rest, so they are rationed harder.
        sparse = _SHORTEST_INTERVAL < time - self._time < _LONG_FRAME
        just_searched, self._price = sparse and self._searched == self._time, 1 + sparse
        self._refill(time, _HELD_RATE if held else _EMPTY_RATE)
        if just_searched or time - self._compared < _SHORTEST_INTERVAL or self._tokens < self._price:
            return None
        earlier, self._grid, self._compared = self._grid, MotionGrid(image, held), time
        changed, movement = self._grid.changes_since(earlier)
        self._changed |= changed
        self._changed_since_sweep |= changed
        if movement:
            self._arrived, self._focus = time, views.around(movement.centre, movement.side, image.size)

        sweeping = False
        if self._focus and time - self._arrived < _SETTLE_SECONDS:
            closer = views.context(held[0], image) if held else self._focus
            # Movement all over the image may be a hand that fills it.
            filling = not held and closer.side == image.whole.side
            view = (image.whole, views.zoomed_out(image.whole) if filling else closer)[self._count % 2]
        elif not held and self._sweeps(image, time):
            view, sweeping = self._unswept.popleft(), True
        elif time - self._searched >= (_MOVING_INTERVAL if self._changed else _STILL_INTERVAL):
            view = views.context(held[0], image) if held and self._count % 2 else image.whole
        else:
            return None
        self._tokens -= self._price
        self._count, self._searched, self._changed = self._count + 1, time, False
        if due := view == image.whole and time - self._thorough >= _STILL_INTERVAL:
            self._thorough = time
        return Search(view, sweeping or due)

    def view_for_lost(self, image: ImagePyramid, time: float, region: Region) -> Region | None:
        """Where to look at once for a hand that should be in `region`, unless this frame has been searched."""
        self._arrived, self._focus = time, views.context(region, image)
        if self._tokens < self._price or time - self._searched < _SHORTEST_INTERVAL / 2:
            return None
        self._tokens, self._searched = self._tokens - self._price, time
        return self._focus

    def note_found(self) -> None:
        """Searches that lead to a hand are paid back, so that only fruitless ones run the bucket dry."""
        self._tokens = min(_BURST, self._tokens + _REWARD)

    def _refill(self, time: float, rate: float) -> None:
        self._tokens, self._time = min(_BURST, self._tokens + rate * (time - self._time)), time

    def _sweeps(self, image: ImagePyramid, time: float) -> bool:
        """Whether to go on through the views that together find a hand of any size."""
        if self._changed_since_sweep and not self._unswept and time - self._swept >= _SWEEP_INTERVAL:
            self._unswept += [image.whole, views.zoomed_out(image.whole), *views.tiles(image.size, 1)]
            self._swept, self._changed_since_sweep = time, False
        # Some searches are kept for whatever arrives.
        return bool(self._unswept) and self._tokens >= _BURST / 3
