"""When to run the palm network, which costs three times what following a hand does."""

import math
from concurrent.futures import Future
from functools import partial

from handspan.core.frame import Image
from handspan.core.parallel import in_background
from handspan.inference.backend import Backend
from handspan.tracking.motion import MotionGrid
from handspan.tracking.palms import palms_in_crop
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region

# Seconds between searches beside a tracked hand: when something arrives, and when only that hand seems to move.
_ARRIVAL_INTERVAL, _MOVING_INTERVAL = 0.19, 0.75
# And with no hand in view: while the scene changes (on every other frame at most), and while it is still.
_EMPTY_INTERVAL, _STILL_INTERVAL = 0.055, 2.0
# A background search is used this long after its frame, however fast it ran, so that results repeat.
_BACKGROUND_DELAY = 0.09
# Searches go on this long after the last change, since a hand is blurred until it stops.
_SETTLE_SECONDS = 0.3


class PalmSearch:
    """Searches at once when a hand is needed, in the background when one is merely possible, and rarely while still."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._pending: Future[list[Region]] | None = None
        self._asked = self._searched = self._changed = -math.inf
        self._searched_scene: MotionGrid | None = None

    def candidates(self, image: ImagePyramid, time: float, held: list[Region], lost: bool) -> list[Region]:
        """Regions that may hold a hand besides the `held` ones; `lost` says that one has just gone missing."""
        urgent, waited = lost or not held, time - self._searched
        skipped, self._asked = self._asked > self._searched, time
        empty_interval = _EMPTY_INTERVAL if skipped else 2 * _EMPTY_INTERVAL
        earlier: list[Region] = []
        if self._pending and (urgent or waited >= _BACKGROUND_DELAY):
            earlier, self._pending = self._pending.result(), None
            earlier = earlier if waited < 2 * _ARRIVAL_INTERVAL else []
        if not lost and waited < (_ARRIVAL_INTERVAL if held else empty_interval):
            return earlier

        scene = MotionGrid(image, held)
        changed, arrived = scene.changes_since(self._searched_scene)
        self._changed = time if changed or lost else self._changed
        if time - self._changed > _SETTLE_SECONDS:
            interval = _STILL_INTERVAL
        else:
            interval = 0 if urgent or arrived else _MOVING_INTERVAL
        if waited < interval:
            return earlier
        self._searched, self._searched_scene = time, scene
        # Cut now, since the caller may reuse its array.
        square = image.crop(image.whole, self._backend.palm_size, replicate=False)
        if urgent:
            return self._find(image.whole, square)
        self._pending = in_background(partial(self._find, image.whole, square))
        return earlier

    def _find(self, view: Region, square: Image) -> list[Region]:
        return [region for _, region in palms_in_crop(self._backend, square, view, 0.5)]
