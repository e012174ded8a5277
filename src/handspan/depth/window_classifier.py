"""Whether windows hold a hand: a nearest-neighbour classifier between exemplars and negative windows.

The least distance alone does not tell. An elbow or the corner of a box is nearer to some fist than an open hand is to
any exemplar, but it is nearer still to another elbow or box.
"""

import numpy as np

from handspan.core.arrays import Array
from handspan.depth.nearest_neighbour import Index, Queries
from handspan.depth.voxels import Windows

# Metres between the windows of a scan.
SPACING = 0.03
# Added to distances before they are divided, so that the ratio of two tiny ones says little.
NOISE = 50
_SHARPNESS, _UNSEEN_COST = 10, 2.5
_SAMPLE, _MAX_NEIGHBOURS, _ROWS_FOR_A_NEIGHBOUR = 1000, 8, 500


class WindowClassifier:
    def __init__(self, exemplars: Array, negatives: Array) -> None:
        self.exemplars, self._negatives = Index(exemplars), Index(negatives)
        self._neighbours = int(
            np.clip(min(len(exemplars), len(negatives)) // _ROWS_FOR_A_NEIGHBOUR, 1, _MAX_NEIGHBOURS)
        )

    @classmethod
    def rough(cls, exemplars: Array, negatives: Array) -> "WindowClassifier":
        """From samples of both, to screen a whole scene."""
        random = np.random.default_rng(0)
        return cls(*(rows[random.permutation(len(rows))[:_SAMPLE]] for rows in (exemplars, negatives)))

    def __call__(self, windows: Windows) -> tuple[Array, Array]:
        """Each window's log-odds of a hand, up to a constant, and its nearest exemplars (N, K)."""
        queries = Queries(windows.counts)
        to_hands, nearest = self.exemplars.nearest_to_each(queries, self._neighbours)
        to_others = self._negatives.nearest_to_each(queries, self._neighbours)[0]
        ratio = (to_others.mean(axis=1) + NOISE) / (to_hands.mean(axis=1) + NOISE)
        # A hand is as likely at one pixel as at another, and a window's pixels fall with the square of its depth.
        prior = -2 * np.log(windows.centres[:, 2]) - _UNSEEN_COST * queries.unseen
        return _SHARPNESS * np.log(ratio) + prior, nearest

    def likeliest(self, windows: Windows, count: int) -> Windows:
        return windows[np.argsort(-self(windows)[0])[:count]]
