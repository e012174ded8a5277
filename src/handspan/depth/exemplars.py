"""Finding and posing a hand at once, as the nearest of a bank of exemplars to any window of the scene."""

from collections.abc import Sequence

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.rotations import nearest_rotation
from handspan.depth import voxels
from handspan.depth.bank import Bank
from handspan.depth.detection import DepthDetection
from handspan.depth.nearest import Index
from handspan.model.estimate import Estimate

# A match that differs by more than this share of the two volumes is of something else.
_WORST_MISMATCH = 0.35
_OTHER_HAND = 0.25
# A window that is this much emptier than nearly every exemplar counts as empty.
_EMPTIEST, _SAMPLE = 0.9, 50_000


class Search:
    """One bank's tree, and the windows that are worth comparing with it."""

    def __init__(self, bank: Bank) -> None:
        self.bank, self.index = bank, Index(bank.counts)
        self._least = _EMPTIEST * np.percentile(voxels.fullness(bank.counts[:_SAMPLE]), 2, axis=0)

    def windows(self, frame: Array, camera: Camera) -> tuple[Array, Array]:
        """The scene's surface, and the windows' middles."""
        surface = voxels.surface(frame, camera)
        middles = voxels.occupied_windows(surface, camera, (frame.shape[1], frame.shape[0]))
        return surface, middles[(voxels.fullness(voxels.counts(surface, middles)) >= self._least).all(axis=1)]


class Exemplars:
    def __init__(self, bank: Bank) -> None:
        self._whole, self._searches = bank, dict[float, Search]()

    def __call__(
        self, frame: Array, camera: Camera, limit: int, earlier: Sequence[DepthDetection], handedness_prior: float
    ) -> list[DepthDetection]:
        """Each frame stands alone. A further hand is the best match away from those already found."""
        if handedness_prior not in self._searches:
            bank = self._whole[self._whole.left == (handedness_prior < 0)] if handedness_prior else self._whole
            if not len(bank):
                return []
            self._searches[handedness_prior] = Search(bank)
        search, found, under = self._searches[handedness_prior], list[DepthDetection](), voxels.SIDE**3 + 1
        (surface, middles), bank, index = search.windows(frame, camera), search.bank, search.index
        while len(found) < limit and (match := index.nearest(surface, middles, under)):
            distance, window, row = match
            mismatch = distance / (int(bank.counts[row].sum()) + int(voxels.counts(surface, middles[[window]]).sum()))
            if mismatch > _WORST_MISMATCH:
                break
            size, joints = float(bank.size[row]), bank.joints[row] + voxels.centres(middles[window])
            estimate = Estimate(
                joints / size, nearest_rotation(bank.rotation[row].astype(float)), bank.angles[row].astype(float)
            )
            found.append(DepthDetection(estimate, size, bool(bank.left[row]), 1 - mismatch))
            # Something always matches second best, so it must match nearly as well.
            middles, under = (
                middles[lengths(voxels.centres(middles) - found[-1].centre) > _OTHER_HAND],
                int(1.3 * distance) + 1,
            )
        return found
