"""Joint detection and pose estimation: the nearest neighbour between an exemplar bank and the scene's windows."""

from collections.abc import Sequence

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.rotations import nearest_rotation
from handspan.depth import voxels
from handspan.depth.bank import Bank
from handspan.depth.detection import DepthDetection
from handspan.depth.nearest_neighbour import Index
from handspan.model.estimate import Estimate

# A match is rejected if its Hamming distance is over this share of the two volumes' filled voxels.
_MAX_MISMATCH = 0.35
# In metres.
_MIN_SEPARATION = 0.25
# A window is pruned if its occupancy is under this share of that of nearly every exemplar.
_MIN_OCCUPANCY, _SAMPLE = 0.9, 50_000


class Search:
    """One bank's search index, and the pruning of windows that cannot match it."""

    def __init__(self, bank: Bank) -> None:
        self.bank, self.index = bank, Index(bank.counts)
        self._min_occupancy = _MIN_OCCUPANCY * np.percentile(voxels.occupancy(bank.counts[:_SAMPLE]), 2, axis=0)

    def windows(self, frame: Array, camera: Camera) -> tuple[Array, Array]:
        """The scene's surface, and the windows' positions in voxels."""
        surface = voxels.surface(frame, camera)
        positions = voxels.occupied_windows(surface, camera, (frame.shape[1], frame.shape[0]))
        return surface, positions[
            (voxels.occupancy(voxels.counts(surface, positions)) >= self._min_occupancy).all(axis=1)
        ]


class Exemplars:
    def __init__(self, bank: Bank) -> None:
        self._bank, self._searches = bank, dict[float, Search]()

    def __call__(
        self, frame: Array, camera: Camera, limit: int, previous: Sequence[DepthDetection], handedness_prior: float
    ) -> list[DepthDetection]:
        """Frames are independent. A further hand is the best match away from those already found."""
        if handedness_prior not in self._searches:
            bank = self._bank[self._bank.left == (handedness_prior < 0)] if handedness_prior else self._bank
            if not len(bank):
                return []
            self._searches[handedness_prior] = Search(bank)
        search, found, bound = self._searches[handedness_prior], list[DepthDetection](), voxels.SIDE**3 + 1
        (surface, positions), bank, index = search.windows(frame, camera), search.bank, search.index
        while len(found) < limit and (match := index.nearest(surface, positions, bound)):
            distance, window, row = match
            mismatch = distance / (int(bank.counts[row].sum()) + int(voxels.counts(surface, positions[[window]]).sum()))
            if mismatch > _MAX_MISMATCH:
                break
            size, joints = float(bank.size[row]), bank.joints[row] + voxels.centres(positions[window])
            estimate = Estimate(
                joints / size, nearest_rotation(bank.rotation[row].astype(float)), bank.angles[row].astype(float)
            )
            found.append(DepthDetection(estimate, size, bool(bank.left[row]), 1 - mismatch))
            # There is always a second best, so a further hand must match nearly as well as the last.
            positions = positions[lengths(voxels.centres(positions) - found[-1].centre) > _MIN_SEPARATION]
            bound = int(1.3 * distance) + 1
        return found
