"""The hand that matters, where only one is wanted: the raised and moving one, not one that hangs or rests."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from handspan.core.arrays import lengths
from handspan.core.frame import Frame
from handspan.core.hand import MEMORY_SECONDS, Hand

# In hand lengths a second.
_BRISK_SPEED = 2.0
_AVERAGE_SECONDS, _PATIENCE_SECONDS, _TAKEOVER_MARGIN = 0.2, 0.4, 0.15
_MAX_OVERLAP = 0.25


class Activity:
    """Each hand's activity from 0 to 1, in equal parts: pointing up, being high in the image, and moving."""

    def __init__(self) -> None:
        self._last: dict[int, tuple[float, Hand, float]] = {}

    def update(self, hands: Sequence[Hand], time: float, size: tuple[int, int]) -> dict[int, float]:
        """By id, averaged over the last moments."""
        self._last = {id: last for id, last in self._last.items() if time - last[0] <= MEMORY_SECONDS}
        for hand in hands:
            seen, before, level = self._last.get(hand.id, (-math.inf, hand, 0.0))
            along, extent = hand.pixels[9] - hand.pixels[0], max(1, np.ptp(hand.pixels, axis=0).max())
            upright = 0.5 - 0.5 * along[1] / max(1e-6, math.hypot(*along))
            height = min(max(1 - hand.pixels[:, 1].mean() / size[1], 0), 1)
            speed = lengths(hand.pixels - before.pixels).mean() / extent / max(time - seen, 1e-3)
            now = float(upright + height + min(1, speed / _BRISK_SPEED)) / 3
            self._last[hand.id] = time, hand, now + (level - now) * math.exp((seen - time) / _AVERAGE_SECONDS)
        return {hand.id: self._last[hand.id][2] for hand in hands}


class ActiveHand:
    """Chooses as the frames come. Another hand takes over once it is clearly the more active."""

    def __init__(self) -> None:
        self._activity = Activity()
        self._id, self._level, self._seen = -1, 0.0, -math.inf

    def update(self, hands: Sequence[Hand], time: float, size: tuple[int, int]) -> Hand | None:
        """`None` while the chosen hand is briefly lost, so that the choice does not flicker to the idle one."""
        levels = self._activity.update(hands, time, size)
        if self._id in levels:
            self._level, self._seen = levels[self._id], time
        best = max(levels, key=levels.__getitem__, default=None)
        gone = time - self._seen > _PATIENCE_SECONDS
        needed = self._level + (_TAKEOVER_MARGIN if self._id in levels else -_TAKEOVER_MARGIN)
        if best is not None and (gone or levels[best] > needed):
            self._id, self._level, self._seen = best, levels[best], time
        return next((hand for hand in hands if hand.id == self._id), None)


def track_activity(frames: Iterable[Frame]) -> dict[int, dict[int, tuple[Hand, float]]]:
    """For each id, the most active first: its hand and activity, by the number of each frame that shows it."""
    activity, tracks = Activity(), dict[int, dict[int, tuple[Hand, float]]]()
    for number, frame in enumerate(frames):
        levels = activity.update(frame.hands, frame.time, frame.size)
        for hand in frame.hands:
            tracks.setdefault(hand.id, {})[number] = hand, levels[hand.id]
    # Cubed, so that a short gesture outweighs a long rest.
    return dict(sorted(tracks.items(), key=lambda item: -sum(level**3 for _, level in item[1].values())))


def active_hands(frames: Iterable[Frame]) -> dict[int, Hand]:
    """Chooses with a whole recording to look at: the hand by frame number, from 0, for the frames that have one.

    It takes the most active track, and the others that continue it or are as lively at another time.
    """
    chosen: dict[int, Hand] = {}
    main_side, main_level = None, 0.0
    for track in track_activity(frames).values():
        hands, levels = zip(*track.values(), strict=True)
        if not chosen:
            main_side, main_level = hands[-1].side, float(np.mean(levels))
        same_hand = main_side is not None and hands[-1].side == main_side
        apart = len(chosen.keys() & track.keys()) <= _MAX_OVERLAP * len(track)
        if apart and (same_hand or np.mean(levels) > main_level - _TAKEOVER_MARGIN):
            chosen = dict(zip(track, hands, strict=True)) | chosen
    return dict(sorted(chosen.items()))
