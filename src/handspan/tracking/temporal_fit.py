"""The model's fit over time: continuous, steady, and with a shape that each hand settles on."""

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
from handspan.model.motion_prior import MotionPrior
from handspan.model.posture import Posture
from handspan.model.temporal_filter import EstimateFilter
from handspan.tracking.calibration import Calibration, as_rays
from handspan.tracking.lifter import lift

_SHAPE_INTERVAL, _SHAPE_EVIDENCE = 0.2, 8.0


@dataclass(eq=False)
class _Track:
    seen: float = -math.inf
    curl: float = 0.0
    prior: MotionPrior = field(default_factory=MotionPrior)
    filter: EstimateFilter = field(default_factory=EstimateFilter)
    shape_and_size: Array = field(default_factory=lambda: np.zeros(1))
    """The mean of the fits so far, weighted by their confidence."""
    evidence: float = 0.0
    sampled: float = -math.inf

    def wants_shape(self, time: float, confidence: float) -> bool:
        due = time - self.sampled >= _SHAPE_INTERVAL and confidence > 0.3
        return not self.evidence or (due and self.evidence < _SHAPE_EVIDENCE)

    def add_shape(self, posture: Posture, time: float, confidence: float) -> None:
        weight, self.sampled = max(confidence, 0.05), time
        self.evidence += weight
        change = np.append(posture.shape, posture.size) - self.shape_and_size
        self.shape_and_size = self.shape_and_size + change * weight / self.evidence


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
        left, rays = np.array(sides), as_rays(np.array([hand.points for hand in hands]), camera)
        lite, world_depths = np.array([hand.lite for hand in hands]), [hand.world_depth for hand in hands]
        lifted = lift(rays, left, np.zeros(len(seen)), lite, world_depths)[0]
        estimates, builds = [], []
        for index, (time, hand, track) in enumerate(zip(times, hands, tracks, strict=True)):
            confidence = _confidence(hand)
            estimates.append(track.filter.update(track.prior.update(lifted[index], time, confidence), time))
            if track.wants_shape(time, confidence):
                track.add_shape(self._calibration.fitted(estimates[-1], sides[index], camera).posture, time, confidence)
            builds.append(track.shape_and_size)
        stacked = np.array(builds)
        return self._calibration.refitted(Estimate.stack(estimates), left, camera, stacked[:, :-1], stacked[:, -1])

    def _note(self, hand: Hand, time: float, camera: Camera) -> tuple[_Track, bool]:
        """The hand's track, and whether it is a left one."""
        self._tracks = {id: track for id, track in self._tracks.items() if time - track.seen <= MEMORY_SECONDS}
        track = self._tracks[hand.id] = self._tracks.get(hand.id) or _Track()
        track.seen = time
        if hand.side is None:
            track.curl = 0.98 * track.curl + _curl(hand.points) * math.copysign(1, camera.fx)
        return track, track.curl < 0 if hand.side is None else hand.side == "left"


def _confidence(hand: Hand) -> float:
    """From 0 to 1. A blurred or cut-off hand scores about 0.8, and its pose is then often wrong."""
    return 0 if hand.carried else 1 if hand.score is None else min(max((hand.score - 0.7) / 0.28, 0), 1) ** 2


def _curl(points: Array) -> float:
    """Fingers bend towards the palm, so this is positive for what looks like a right hand."""
    palm = np.cross(points[5] - points[17], points[9] - points[0])
    return float(palm @ (points[TIPS] - points[9]).sum(axis=0))
