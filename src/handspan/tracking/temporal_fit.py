"""The model's fit over time: smooth, and with one shape for each hand."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import groupby
from threading import Lock
from typing import Any, cast

import numpy as np

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.frame import Frame
from handspan.core.hand import MEMORY_SECONDS, Fit, Hand
from handspan.core.skeleton import TIPS
from handspan.model.estimate import Estimate
from handspan.model.fitted import FittedHand
from handspan.model.posture import Posture
from handspan.model.temporal_filter import EstimateFilter
from handspan.tracking.calibration import Calibration, as_rays
from handspan.tracking.lifter import lift


@dataclass(eq=False)
class _Track:
    seen: float = -math.inf
    curl: float = 0.0
    first: Posture | None = None
    steady: EstimateFilter = field(default_factory=EstimateFilter)


class _Deferred:
    """Stands for one of a frame's fits, until something is asked of it."""

    def __init__(self, fits: Callable[[], list[FittedHand]], index: int) -> None:
        self._fits, self._index = fits, index

    def __getattr__(self, name: str) -> Any:
        return getattr(self._fits()[self._index], name)

    def __reduce__(self) -> tuple[Any, ...]:
        return FittedHand, (self.model, self.posture, self.joints, self.camera, self.assumed)


class TemporalFit:
    """Gives the hands of one stream their fits."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        self._tracks: dict[int, _Track] = {}
        self._fitting = Lock()

    def update(self, frames: Sequence[Frame]) -> None:
        """Fit the hands of the stream's next frames. A dozen hands at once cost little more than two."""
        for size, group in groupby(frames, lambda frame: frame.size):
            alike = list(group)
            fits = iter(self._fits(alike, self._calibration.camera(size)))
            for frame in alike:
                frame.hands = [replace(hand, fit=next(fits)) for hand in frame.hands]

    def defer(self, frames: Sequence[Frame]) -> None:
        """Give the hands fits that are worked out when they are first read."""
        for frame in frames:
            fits = cache(partial(self._on_demand, frame.hands, frame.time, frame.size))
            frame.hands = [
                replace(hand, fit=cast(Fit, _Deferred(fits, index))) for index, hand in enumerate(frame.hands)
            ]

    def _on_demand(self, hands: list[Hand], time: float, size: tuple[int, int]) -> list[FittedHand]:
        frame = Frame(None, size, time, 0)
        frame.hands = hands
        with self._fitting:
            # The filters cannot go back, so a frame that is read after a later one is fitted alone.
            in_order = all(track.seen <= time for track in self._tracks.values())
            return (self if in_order else TemporalFit(self._calibration))._fits([frame], self._calibration.camera(size))

    def _fits(self, frames: list[Frame], camera: Camera) -> list[FittedHand]:
        seen = [(frame.time, hand, *self._note(hand, frame.time, camera)) for frame in frames for hand in frame.hands]
        times, hands, tracks, sides = zip(*seen, strict=True)
        left, unknown = np.array(sides), np.zeros(len(seen))
        lifted = lift(as_rays(np.array([hand.points for hand in hands]), camera), left, unknown, unknown)[0]
        steady = [track.steady.update(lifted[index], times[index]) for index, track in enumerate(tracks)]

        fits, earlier = dict[int, FittedHand](), dict[int, Posture]()
        for index, track in enumerate(tracks):
            if track.first:
                earlier[index] = track.first
            else:
                fits[index] = self._calibration.fitted(steady[index], sides[index], camera)
                track.first = fits[index].posture
        if later := list(earlier):
            estimates = Estimate.stack(steady)[later]
            fits |= zip(
                later, self._calibration.refitted(estimates, left[later], camera, [*earlier.values()]), strict=True
            )
        return [fits[index] for index in range(len(seen))]

    def _note(self, hand: Hand, time: float, camera: Camera) -> tuple[_Track, bool]:
        """The hand's track, and whether it is a left one."""
        self._tracks = {id: track for id, track in self._tracks.items() if time - track.seen <= MEMORY_SECONDS}
        track = self._tracks[hand.id] = self._tracks.get(hand.id) or _Track()
        track.seen = time
        if hand.side is None:
            track.curl = 0.98 * track.curl + _curl(hand.points) * math.copysign(1, camera.fx)
        return track, track.curl < 0 if hand.side is None else hand.side == "left"


def _curl(points: Array) -> float:
    """Fingers bend towards the palm, so this is positive for what looks like a right hand."""
    palm = np.cross(points[5] - points[17], points[9] - points[0])
    return float(palm @ (points[TIPS] - points[9]).sum(axis=0))
