"""The model's fit over time: smooth, and with one shape for each hand."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from handspan.core.camera import Camera
from handspan.core.hand import MEMORY_SECONDS, Hand
from handspan.core.rotations import Array
from handspan.core.skeleton import TIPS
from handspan.model.estimate import Estimate
from handspan.model.fitted import FittedHand
from handspan.model.steadying import SteadyEstimate
from handspan.tracking.metric import Calibration, lift_landmarks


class MetricTracks:
    """Gives the hands of one stream their fits."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        self._tracks: dict[int, _Track] = {}

    def update(self, hands: Sequence[Hand], time: float, size: tuple[int, int]) -> list[Hand]:
        self._tracks = {id: track for id, track in self._tracks.items() if time - track.seen <= MEMORY_SECONDS}
        self._tracks |= {hand.id: _Track() for hand in hands if hand.id not in self._tracks}
        camera = self._calibration.camera(size)
        return [replace(hand, fit=self._tracks[hand.id].fit(hand, time, self._calibration, camera)) for hand in hands]


class _Track:
    def __init__(self) -> None:
        self.seen, self._curl = -math.inf, 0.0
        self._last: tuple[Array, Estimate, FittedHand] | None = None
        self._steady = SteadyEstimate()

    def fit(self, hand: Hand, time: float, calibration: Calibration, camera: Camera) -> FittedHand:
        points, earlier = hand.points, self._last[2].posture if self._last else None
        if hand.side is None:
            self._curl = 0.98 * self._curl + _curl(points) * math.copysign(1, camera.fx)
        left = self._curl < 0 if hand.side is None else hand.side == "left"
        if self._last and self._last[2].posture.left == left and np.array_equal(points, self._last[0]):
            lifted = self._last[1]
        else:
            lifted = lift_landmarks(points[None], camera, left, np.zeros(1), np.zeros(1))
        fitted = calibration.fitted(self._steady.update(lifted, time), left, camera, earlier)
        self.seen, self._last = time, (points, lifted, fitted)
        return fitted


def _curl(points: Array) -> float:
    """Fingers bend towards the palm, so this is positive for what looks like a right hand."""
    palm = np.cross(points[5] - points[17], points[9] - points[0])
    return float(palm @ (points[TIPS] - points[9]).sum(axis=0))
