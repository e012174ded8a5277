"""Where a hand points."""

import numpy as np

from handspan.core.arrays import Array
from handspan.core.skeleton import INDEX_TIP
from handspan.gestures.observation import Observation
from handspan.tracking.one_euro import Smoother

_CARRY_SECONDS = 0.07
# Palm lengths a second below which the hand is aiming, and palm lengths of faster travel in which to catch up.
_AIMING_SPEED, _CATCH_UP = 1.0, 2.0


class Fingertip:
    """The index fingertip, smoothed.

    A `steady` one moves with the knuckles, so that a pinch does not shift it. It catches up with the real fingertip
    only while the hand travels.
    """

    def __init__(self, steady: bool) -> None:
        self._steady, self._smoother = steady, Smoother()
        self._last: Observation | None = None
        self._offset = np.zeros(2, np.float32)

    def update(self, now: Observation, pinching: bool) -> None:
        tip = now.points[INDEX_TIP, :2]
        if self._steady:
            share = 1.0
            if last := self._last:
                travel = now.palms_from(last) - _AIMING_SPEED * (now.time - last.time)
                share = 0 if pinching else min(max(travel / _CATCH_UP, 0), 1)
            self._offset += share * (tip - now.knuckles - self._offset)
            tip = now.knuckles + self._offset
        self._last = now
        self._smoother.update(tip[None], now.time, max(float(np.ptp(now.points[:, :2], axis=0).max()), 1))

    def at(self, time: float) -> Array:
        """Pixels (2,), extrapolated from the last observation."""
        smoother = self._smoother
        return (smoother.points + smoother.velocity * min(time - smoother.time, _CARRY_SECONDS)).ravel()
