"""Everything that recognition remembers of one hand."""

import math

import numpy as np
from numpy.typing import NDArray

from handspan.core.hand import Hand, Side
from handspan.core.vocabulary import PINCH
from handspan.gestures.arbiter import Arbiter, Settings
from handspan.gestures.decoder import Decision
from handspan.gestures.features import in_view
from handspan.gestures.fingertip import Fingertip
from handspan.gestures.observation import Observation
from handspan.gestures.trunk import NO_HAND

# Frames further apart than this say nothing about the time between them.
_BRIDGE_SECONDS = 0.35


class HandState:
    """Resamples one hand's landmarks to the networks' steps, and keeps its decoders and fingertip."""

    def __init__(self, settings: Settings, arriving: bool) -> None:
        self.arbiter, self.fingertip = Arbiter(settings, arriving), Fingertip(steady=PINCH in settings.derived)
        self._flip = np.array([-1 if settings.mirrored else 1, 1, 1], np.float32)
        self._earlier = self._latest = (-math.inf, NO_HAND)
        self.side: Side | None = None
        self.seen = -math.inf

    @property
    def visible(self) -> bool:
        """Whether the last tracked frame showed the hand."""
        return self.seen == self._latest[0]

    @property
    def gesture(self) -> str | None:
        return self.arbiter.open.gesture if self.arbiter.open else None

    def observe(self, hand: Hand | None, time: float, size: tuple[int, int]) -> list[Decision]:
        """Note what a frame showed of the hand."""
        now, pose = None, NO_HAND
        if hand is not None:
            now = Observation(hand.points, time, size)
            pose = in_view(now.points, size) * self._flip
            self.side, self.seen = hand.side, time
            self.fingertip.update(now, pinching=self.gesture == PINCH)
        self._earlier, self._latest = self._latest, (time, pose)
        return self.arbiter.observe(now, time)

    def step(self, time: float) -> list[Decision]:
        """Advance the networks to `time`, which lies between the last two observations or near one."""
        return self.arbiter.step(self._pose_at(time), time)

    def step_unseen(self, time: float) -> list[Decision]:
        return self.arbiter.step(NO_HAND, time)

    def _pose_at(self, time: float) -> NDArray[np.float32]:
        (start, first), (end, last) = self._earlier, self._latest
        if 0 < end - start <= _BRIDGE_SECONDS and not np.isnan(first[0, 0] + last[0, 0]):
            return first + (last - first) * np.float32(min(max((time - start) / (end - start), 0), 1))
        distance, nearest = min((abs(end - time), last), (abs(time - start), first), key=lambda pair: pair[0])
        return nearest if distance <= _BRIDGE_SECONDS / 2 else NO_HAND
