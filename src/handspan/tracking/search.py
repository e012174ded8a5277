"""When to run the palm network, which costs more than everything else together."""

import math
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handspan.core.frame import Image
from handspan.inference.runtime import Network
from handspan.tracking import palms
from handspan.tracking.region import Region

# Seconds between searches: beside a tracked hand, and in a scene where nothing has changed.
_BESIDE_INTERVAL, _STILL_INTERVAL = 0.19, 2.0
# A background search is used this long after its frame, however fast it ran, so that results repeat.
_BACKGROUND_DELAY = 0.05
# Searches go on this long after the last change, since a hand is blurred until it stops.
_SETTLE_SECONDS = 0.3
_CELL_PIXELS, _CHANGED_LEVELS = 4, 10


class PalmSearch:
    """Searches at once when a hand is needed, in the background when one is merely possible, and not while still."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="handspan-palms")
        self._pending: Future[list[Region]] | None = None
        self._searched = self._changed = -math.inf
        self._reference: NDArray[Any] | None = None

    def candidates(self, image: Image, time: float, held: list[Region], lost: bool) -> list[Region]:
        """Regions that may hold a hand besides the `held` ones; `lost` says that one has just gone missing."""
        urgent = lost or not held
        earlier: list[Region] = []
        if self._pending and (urgent or time - self._searched >= _BACKGROUND_DELAY):
            earlier, self._pending = self._pending.result(), None
            earlier = earlier if time - self._searched < 2 * _BESIDE_INTERVAL else []
        if not urgent and time - self._searched < _BESIDE_INTERVAL:
            return earlier

        small, frame_side = palms.shrink(image), max(image.shape[:2])
        cells = _cells(small)
        if lost or self._differs(cells, held, frame_side):
            self._changed, self._reference = time, cells
        if time - self._changed > _SETTLE_SECONDS and time - self._searched < _STILL_INTERVAL:
            return earlier
        self._searched = time
        if urgent:
            return palms.find_palms(self._network, small, frame_side)
        self._pending = self._worker.submit(palms.find_palms, self._network, small, frame_side)
        return earlier

    def _differs(self, cells: NDArray[Any], held: list[Region], frame_side: int) -> bool:
        """Whether the scene has changed anywhere but in the middle of the hands already held."""
        if self._reference is None or self._reference.shape != cells.shape:
            return True
        change = cv2.absdiff(cells, self._reference)
        scale = max(cells.shape[:2]) / frame_side
        for region in held:
            centre = (round(region.centre.real * scale), round(region.centre.imag * scale))
            cv2.circle(change, centre, round(0.3 * region.side * scale), (0, 0, 0), cv2.FILLED)
        # Dim scenes have little contrast to change by.
        return bool(change.max() > np.clip(cells.mean() / 6, _CHANGED_LEVELS / 2, _CHANGED_LEVELS))


def _cells(small: Image) -> NDArray[Any]:
    """Block averages, in which sensor noise cancels."""
    height, width = (max(1, side // _CELL_PIXELS) for side in small.shape[:2])
    return cv2.resize(small, (width, height), interpolation=cv2.INTER_AREA)
