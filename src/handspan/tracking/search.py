"""When and where to run the palm network, which costs more than twice what following a hand does."""

import math
from collections import deque
from collections.abc import Sequence

from handspan.tracking import views
from handspan.tracking.motion import MotionGrid
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region

# A token bucket: searches may come in a burst, but on average at these rates a second.
_BURST, _EMPTY_RATE, _HELD_RATE = 18, 7.0, 4.0
_SHORTEST_INTERVAL = 0.055
# Seconds between searches when only the known hands move, and when nothing does.
_MOVING_INTERVAL, _STILL_INTERVAL = 0.75, 2.0
# Searches go on this long after something arrives, since a hand is blurred until it stops.
_SETTLE_SECONDS = 0.3


class PalmSearch:
    """Looks where something moves, then once over the rest of the image, and rarely while all is still."""

    def __init__(self) -> None:
        self._tokens: float = _BURST
        self._time = self._compared = self._searched = self._arrived = -math.inf
        self._grid: MotionGrid | None = None
        self._focus: Region | None = None
        self._changed, self._count = True, 0
        self._unswept: deque[Region] = deque()

    def next_view(self, image: ImagePyramid, time: float, held: Sequence[Region]) -> Region | None:
        """Where to look in this frame for a hand besides the `held` ones, if anywhere."""
        self._refill(time, _HELD_RATE if held else _EMPTY_RATE)
        if time - self._compared < _SHORTEST_INTERVAL or self._tokens < 1:
            return None
        earlier, self._grid, self._compared = self._grid, MotionGrid(image, held), time
        changed, movement = self._grid.changes_since(earlier)
        self._changed |= changed
        if movement:
            self._arrived, self._focus = time, views.around(movement.centre, movement.side, image.size)

        if self._focus and time - self._arrived < _SETTLE_SECONDS:
            small = self._focus.side < image.whole.side / 2
            view = (image.whole, self._focus if small or not held else image.whole)[self._count % 2]
        elif held:
            if time - self._searched < (_MOVING_INTERVAL if self._changed else _STILL_INTERVAL):
                return None
            view = views.context(held[0], image) if self._count % 2 else image.whole
        elif self._changed or self._unswept:
            # Half of the searches are kept for whatever arrives.
            if self._tokens < _BURST / 2:
                return None
            view = self._swept(image)
        elif time - self._searched >= _STILL_INTERVAL:
            view = image.whole
        else:
            return None
        self._tokens, self._count, self._searched, self._changed = self._tokens - 1, self._count + 1, time, False
        return view

    def view_for_lost(self, image: ImagePyramid, time: float, region: Region) -> Region | None:
        """Where to look at once for a hand that should be in `region`, unless this frame has been searched."""
        self._arrived, self._focus = time, views.context(region, image)
        if self._tokens < 1 or time - self._searched < _SHORTEST_INTERVAL / 2:
            return None
        self._tokens, self._searched = self._tokens - 1, time
        return self._focus

    def _refill(self, time: float, rate: float) -> None:
        self._tokens, self._time = min(_BURST, self._tokens + rate * (time - self._time)), time

    def _swept(self, image: ImagePyramid) -> Region:
        """The next of the views that together find a hand of any size. The whole image comes most often."""
        if not self._unswept:
            others = [views.zoomed_out(image.whole), *views.tiles(image.size, 1), views.zoomed_out(image.whole)]
            self._unswept += [view for first in range(0, len(others), 3) for view in (image.whole, *others[first:][:3])]
        return self._unswept.popleft()
