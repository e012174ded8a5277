"""Whether a scene has changed enough to hold a hand that it did not hold before."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from handspan.core.frame import Image
from handspan.tracking.region import Region

_CELL_PIXELS, _CHANGED_LEVELS = 4, 10
# A person who is gesturing sways, which changes many cells a little; an arriving hand changes some a lot.
_ARRIVAL_FACTOR, _ARRIVAL_CELLS = 2.5, 4


class MotionGrid:
    """A shrunk frame as block averages, in which sensor noise cancels, with the hands known to be in it."""

    def __init__(self, small: Image, frame_side: int, held: Sequence[Region]) -> None:
        height, width = (max(1, side // _CELL_PIXELS) for side in small.shape[:2])
        self._cells: NDArray[Any] = cv2.resize(small, (width, height), interpolation=cv2.INTER_AREA)
        self._scale, self._held = max(height, width) / frame_side, held

    def changes_since(self, earlier: "MotionGrid | None") -> tuple[bool, bool]:
        """Whether anything changed, and whether something arrived that the known hands and forearms do not explain."""
        if earlier is None or earlier._cells.shape != self._cells.shape:
            return True, True
        change = np.maximum.reduce(cv2.split(cv2.absdiff(self._cells, earlier._cells)))
        # Dim scenes have little contrast to change by.
        level = min(max(sum(cv2.mean(self._cells)) / 18, _CHANGED_LEVELS / 2), _CHANGED_LEVELS)
        changed = bool(change.max() > level)
        for region in (*self._held, *earlier._held):
            # The forearm goes on from the wrist, or hangs below it.
            for towards_elbow in (-region.up, 1j):
                ends = [self._cell(region.centre + length * region.side * towards_elbow) for length in (0, 1.2)]
                cv2.line(change, ends[0], ends[1], 0, max(1, round(0.85 * region.side * self._scale)))
        return changed, int(np.count_nonzero(change > _ARRIVAL_FACTOR * level)) >= _ARRIVAL_CELLS

    def _cell(self, point: complex) -> tuple[int, int]:
        return round(point.real * self._scale), round(point.imag * self._scale)
