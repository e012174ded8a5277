"""Everything that recognition remembers of one hand."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from handspan.core.hand import Hand, Side
from handspan.core.skeleton import INDEX_TIP
from handspan.gestures.decoder import Decision
from handspan.gestures.event_decoders import EventDecoder
from handspan.gestures.features import in_view
from handspan.gestures.trunk import NO_HAND
from handspan.tracking.one_euro import Smoother

# Frames further apart than this say nothing about the time between them.
_BRIDGE_SECONDS = 0.35
_CARRY_SECONDS = 0.07


class HandState:
    """Resamples one hand's poses to the network's steps, and keeps its decoder and fingertip."""

    def __init__(self, new_decoder: Callable[[bool], EventDecoder], mirrored: bool, arriving: bool) -> None:
        self.decoder = new_decoder(arriving)
        self._flip = np.array([-1 if mirrored else 1, 1, 1], np.float32)
        self._earlier = self._latest = (-math.inf, NO_HAND)
        self._fingertip = Smoother()
        self.side: Side | None = None
        self.seen = -math.inf

    def observe(self, hand: Hand | None, time: float, size: tuple[int, int]) -> None:
        """Note what a frame showed of the hand."""
        pose = NO_HAND
        if hand is not None:
            pose = in_view(hand.points, size) * self._flip
            self.side, self.seen = hand.side, time
            extent = max(float(np.ptp(hand.pixels, axis=0).max()), 1)
            self._fingertip.update(np.asarray(hand.pixels[INDEX_TIP : INDEX_TIP + 1], np.float32), time, extent)
        self._earlier, self._latest = self._latest, (time, pose)

    def step(self, time: float) -> list[Decision]:
        """Advance the network to `time`, which lies between the last two observations or near one."""
        return self.decoder.step(self._pose_at(time), time)

    def step_unseen(self, time: float) -> list[Decision]:
        return self.decoder.step(NO_HAND, time)

    def fingertip(self, time: float) -> NDArray[np.float32] | None:
        """Pixels (2,), carried on from the last observation; `None` if that did not show the hand."""
        if self.seen != self._latest[0]:
            return None
        tip: NDArray[np.float32] = self._fingertip.points + self._fingertip.velocity * min(
            time - self.seen, _CARRY_SECONDS
        )
        return tip.ravel()

    def _pose_at(self, time: float) -> NDArray[np.float32]:
        (start, first), (end, last) = self._earlier, self._latest
        if 0 < end - start <= _BRIDGE_SECONDS and not np.isnan(first[0, 0] + last[0, 0]):
            return first + (last - first) * np.float32(min(max((time - start) / (end - start), 0), 1))
        distance, nearest = min((abs(end - time), last), (abs(time - start), first), key=lambda pair: pair[0])
        return nearest if distance <= _BRIDGE_SECONDS / 2 else NO_HAND
