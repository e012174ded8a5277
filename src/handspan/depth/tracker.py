"""Hands from depth frames, alone or one after another."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.clock import check_time
from handspan.core.errors import HandspanError
from handspan.core.hand import MEMORY_SECONDS, Hand, Side, check_side
from handspan.core.settings import DEFAULT_HANDS, check_hand_count
from handspan.depth.detection import DepthDetection, Method
from handspan.media.depth import check_depth, millimetres
from handspan.model.choice import ModelChoice, chosen_model
from handspan.model.estimate import inverse_kinematics
from handspan.model.fitted import FittedHand
from handspan.model.temporal_filter import EstimateFilter

_JOINT_ERRORS = np.full(3, 0.012)
_MAX_TRACKING_GAP = 0.15
# The association gate: metres, plus metres for each second unseen.
_GATE, _SPEED = 0.15, 1.5


@dataclass(eq=False)
class _Track:
    id: int
    detection: DepthDetection
    last_seen: float
    shapes: Array | None = None
    """(1, K), from its first frame."""
    sizes: Array = field(default_factory=lambda: np.zeros(2))
    """The sum of its sizes, weighted by score, and of the weights."""
    filter: EstimateFilter = field(default_factory=lambda: EstimateFilter(measured=True))


class DepthTracker:
    """Finds up to `hands` hands in depth frames: arrays (height, width) of metres, with 0 or NaN for no reading.

    `weights` is a file from `handspan train depth` for that `method`. `side` says which hand they all are, and
    `mirrored` that the frames are mirror images. `model` may be the path of `MANO_RIGHT.pkl`.
    """

    def __init__(
        self,
        *,
        hands: int = DEFAULT_HANDS,
        mirrored: bool = False,
        side: Side | None = None,
        method: str | Method = "network",
        weights: str | os.PathLike[str] | None = None,
        model: ModelChoice = None,
    ) -> None:
        check_hand_count(hands)
        self._limit, self._mirrored, self._model = hands, mirrored, chosen_model(model)
        self._handedness_prior = {None: 0, "left": -math.inf, "right": math.inf}[side and check_side(side)]
        self.method = _method_named(method, Path(weights) if weights else None) if isinstance(method, str) else method
        self.reset()

    def reset(self) -> None:
        """Forget the stream so far."""
        self._tracks: list[_Track] = []
        self._ids, self._time = count(), -math.inf

    restart = reset

    def detect(self, depth: Array, camera: Camera | Sequence[float]) -> list[Hand]:
        """The hands in a frame that has nothing to do with any other, most confident first."""
        self.reset()
        hands = self.update(depth, camera, 0)
        self.reset()
        return hands

    def update(self, depth: Array, camera: Camera | Sequence[float], time: float) -> list[Hand]:
        """The hands in a stream's next frame, taken at `time` seconds, most confident first."""
        check_time(time, self._time)
        check_depth(depth)
        camera = Camera.checked(camera)
        if not (0 < camera.cx < depth.shape[1] - 1 and 0 < camera.cy < depth.shape[0] - 1):
            size = f"{depth.shape[1]}x{depth.shape[0]}"
            raise HandspanError(f"intrinsics: cx and cy are outside the {size} frame; give those of this resolution")
        camera = camera.mirrored() if self._mirrored else camera
        self._tracks = [track for track in self._tracks if time - track.last_seen <= MEMORY_SECONDS]
        recent = [
            track.detection
            for track in self._tracks
            if track.last_seen == self._time and time - track.last_seen < _MAX_TRACKING_GAP
        ]
        found = self.method(millimetres(depth), camera, self._limit, recent, self._handedness_prior)
        self._time, free = time, list(self._tracks)
        return [self._hand(self._associate(hand, free), camera) for hand in sorted(found, key=lambda hand: -hand.score)]

    def _associate(self, detection: DepthDetection, free: list[_Track]) -> _Track:
        def cost(track: _Track) -> float:
            travel = lengths(track.detection.centre - detection.centre) / (
                _GATE + _SPEED * (self._time - track.last_seen)
            )
            return float(travel) + 0.5 * (track.detection.left != detection.left)

        track = min(free, key=cost, default=None)
        if track and cost(track) < 1:
            free.remove(track)
            track.detection, track.last_seen = detection, self._time
            return track
        self._tracks.append(_Track(next(self._ids), detection, self._time))
        return self._tracks[-1]

    def _hand(self, track: _Track, camera: Camera) -> Hand:
        detection = track.detection
        track.sizes += (detection.score + 0.01) * np.array([detection.size, 1])
        # The filter works in metres, so that a change in the size does not move the hand.
        filtered = track.filter.update(replace(detection.estimate, joints=detection.joints), self._time, detection.size)
        size = float(track.sizes[0] / track.sizes[1])
        estimates = replace(filtered, joints=filtered.joints / size)[None]
        postures = inverse_kinematics(self._model, estimates, np.array([detection.left]), _JOINT_ERRORS, track.shapes)
        track.shapes, fitted = postures.shape, FittedHand.of(self._model, postures[0].scaled(size), camera, ())
        pixels, depths = camera.project(fitted.joints).astype(np.float32), fitted.joints[:, 2]
        relative_depth = (camera.fy * (depths / depths[0] - 1)).astype(np.float32)
        return Hand(
            pixels,
            relative_depth,
            track.id,
            "left" if detection.left else "right",
            detection.score,
            pixels.copy(),
            fitted,
        )


def _method_named(method: str, weights: Path | None) -> Method:
    if method == "network":
        from handspan.depth.cascade import Cascade
        from handspan.depth.networks import read_weights

        return Cascade(read_weights(weights))
    if method == "exemplars":
        from handspan.depth.bank import Bank
        from handspan.depth.exemplars import Exemplars
        from handspan.depth.synthetic_bank import default_bank

        return Exemplars(Bank.load(weights) if weights else default_bank())
    raise HandspanError(f"method: must be network or exemplars, not {method!r}")
