"""Frame differencing: whether the scene around the known hands has changed enough to ask a network again."""

from collections.abc import Sequence

import numpy as np

from handspan.core.imaging import block_means
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region

_CELLS, _CELL_PIXELS, _CHANGED_LEVELS, _DIM_LEVELS = 48, 4, 10, 3
_FOCUS_MARGIN = 0.18
# A person who is gesturing sways, which changes many cells a little; an arriving hand changes some a lot.
_ARRIVAL_FACTOR, _ARRIVAL_CELLS, _ARRIVAL_SHARE = 2.5, 2, 0.05


class MotionGrid:
    """A frame as block averages, in which sensor noise cancels, with the hands known to be in it."""

    def __init__(self, image: ImagePyramid, held: Sequence[Region]) -> None:
        self._view, self._held = image.whole, held
        square = image.crop(self._view, _CELLS * _CELL_PIXELS, replicate=False)
        self._cells = block_means(square, _CELL_PIXELS).astype(np.int16)

    def changes_since(self, earlier: "MotionGrid | None") -> tuple[bool, Region | None]:
        """Whether anything changed, and a square around any movement that the known hands and arms do not explain."""
        if earlier is None or earlier._view != self._view:
            return True, None
        red, green, blue = np.abs(self._cells - earlier._cells).reshape(-1, 3).T
        change = np.maximum(np.maximum(red, green), blue)
        # Dim scenes have little contrast to change by.
        level = min(max(int(self._cells.max()) / 16, _DIM_LEVELS), _CHANGED_LEVELS)
        rows, columns = np.divmod(np.flatnonzero(change > _ARRIVAL_FACTOR * level), _CELLS)
        places = self._view.centre + ((columns + 1j * rows + 0.5 + 0.5j) / _CELLS - 0.5 - 0.5j) * self._view.side
        for region in (*self._held, *earlier._held):
            # The forearm goes on from the wrist, or hangs below it.
            for towards_elbow in (-region.up, 1j):
                along = (places - region.centre) / (region.side * towards_elbow)
                places = places[np.abs(along - along.real.clip(0, 1.2)) > 0.43]
        # Another hand would be about as large as the known ones.
        sides = [region.side / self._view.side * _CELLS for region in self._held]
        if len(places) < _ARRIVAL_CELLS + _ARRIVAL_SHARE * min(sides, default=0) ** 2:
            return bool(change.max() > level), None
        spread = max(places.real.std(), places.imag.std())
        return True, Region(complex(places.mean()), float(4 * spread + _FOCUS_MARGIN * self._view.side), -1j)
