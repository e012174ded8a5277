"""A hand in one frame."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Side = Literal["left", "right"]
# How long a hand keeps its id unseen: pointing often carries it out of the picture for a few seconds.
MEMORY_SECONDS = 4.0


@dataclass(frozen=True, slots=True, eq=False)
class Hand:
    """One hand's 21 joints, in pixels of the upright image."""

    pixels: NDArray[np.float32]
    """(21, 2), as measured in this frame."""
    relative_depth: NDArray[np.float32]
    """(21,), how far each joint is behind the wrist, on the scale of `pixels`."""
    id: int = 0
    """Stays with the hand through short gaps and crossings."""
    side: Side | None = None
    """The person's own left or right; `None` if unknown."""
    score: float | None = None
    """Confidence that this is a hand; `None` if unknown."""
    smoothed: NDArray[np.float32] | None = None
    """(21, 2), `pixels` with the jitter removed, for display; `None` unless a tracker made the hand."""

    @property
    def points(self) -> NDArray[np.float32]:
        """(21, 3): `pixels` beside `relative_depth`."""
        return np.column_stack([self.pixels, self.relative_depth]).astype(np.float32)
