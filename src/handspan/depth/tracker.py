"""Hands from depth frames, alone or one after another."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count, product
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.clock import UnitCheck, check_time
from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.core.hand import MEMORY_SECONDS, Hand, Side, check_side
from handspan.core.settings import DEFAULT_HANDS, check_hand_count
from handspan.core.stateful import Stateful
from handspan.depth.detection import DepthDetection, Method
from handspan.media.depth import check_depth, millimetres
from handspan.model.choice import ModelChoice, chosen_model
from handspan.model.clicks import out_of_sight
from handspan.model.estimate import inverse_kinematics
from handspan.model.fitted import FittedHand
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture
from handspan.model.temporal_filter import EstimateFilter

_JOINT_ERRORS = np.full(3, 0.012)
_MAX_TRACKING_GAP = 0.15
# The association gate: metres, plus metres for each second unseen.
_GATE, _SPEED = 0.15, 1.5
# Metres: a grid across a finger, so that one noisy pixel does not decide a joint's visibility.
_PROBES = np.array([(x, y, 0) for x, y in product((-0.004, 0, 0.004), repeat=2)])
# The wrist lies this much deeper under the skin than the other joints.
_WRIST_DEPTH = 0.008


@dataclass(eq=False)
class _Track:
    id: int
    detection: DepthDetection
    last_seen: float
    shape: Array | None = None
    """The mean of its frames' shapes, weighted by score; or its first frame's, if the method fits none."""
    size: float = 0
    """Likewise its mean size."""
    weight: float = 0
    filter: EstimateFilter = field(default_factory=lambda: EstimateFilter(measured=True))


class DepthTracker(Stateful):
    """Finds hands in depth frames, alone or in one stream, and gives them in 3D. Use it from one thread at a time.

    Args:
        hands: The most hands to report, from 1 to 16.
        mirrored: The frames are mirror images, as Kinect's usually are.
        side: "left" or "right", if every hand is known to be that one.
        method: "network", "exemplars", or a baseline from `handspan.baselines.depth.methods.load_method`.
        weights: A file from `handspan train depth` for "network" or "exemplars", in place of the default.
        model: A `HandModel`, or the path of `MANO_RIGHT.pkl`, in place of the shipped one.

    Example:
        >>> with handspan.DepthTracker() as tracker:
        ...     for hand in tracker.update(depth, (615, 615, 320, 240), seconds):
        ...         print(hand.side, hand.joints[8], hand.visibility[8])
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
        if weights and not isinstance(method, str):
            raise HandspanError(f"{weights}: a baseline's weights go to load_method")
        self.method = _method_named(method, Path(weights) if weights else None) if isinstance(method, str) else method
        self.reset()

    def reset(self) -> None:
        """Forget the stream so far. The next frame starts a new one, at any time, with ids from 0."""
        self._tracks: list[_Track] = []
        self._ids, self._time, self._units = count(), -math.inf, UnitCheck(MEMORY_SECONDS)

    def detect(self, depth: Array, camera: Camera | Sequence[float]) -> list[Hand]:
        """As `update`, for a frame that has nothing to do with any other. It resets the tracker."""
        self.reset()
        with self:
            return self._track(depth, camera, 0)

    def update(self, depth: Array, camera: Camera | Sequence[float], time: float) -> list[Hand]:
        """Track the next frame.

        Args:
            depth: Floats (height, width): metres along z, with 0 or NaN for no reading.
            camera: A `Camera` or fx, fy, cx, cy, in pixels of `depth`.
            time: When it was taken, in seconds that never decrease.

        Returns:
            Its hands, most confident first.
        """
        self._units.add(time)
        return self._track(depth, camera, time)

    def update_frame(self, frame: Frame) -> list[Hand]:
        """The same for a frame that has `depth` and `camera`, whose `hands` it fills in."""
        if frame.depth is None:
            raise HandspanError(f"frame {frame.index}: has no depth")
        frame.hands, frame.tracked = self._track(frame.depth, frame.camera, frame.time), True
        return frame.hands

    @staticmethod
    def check(depth: Array, camera: Camera | Sequence[float] | None) -> Camera:
        """Refuse a frame or intrinsics that `update` would refuse, and return the intrinsics as a `Camera`."""
        check_depth(depth)
        if camera is None:
            raise HandspanError("holds no intrinsics; give the depth camera's with --intrinsics fx,fy,cx,cy")
        camera = Camera.checked(camera)
        camera.check_image_size((depth.shape[1], depth.shape[0]))
        return camera

    def _track(self, depth: Array, camera: Camera | Sequence[float] | None, time: float) -> list[Hand]:
        check_time(time, self._time)
        camera = self.check(depth, camera)
        camera = camera.mirrored() if self._mirrored else camera
        self._tracks = [track for track in self._tracks if time - track.last_seen <= MEMORY_SECONDS]
        recent = [
            track.detection
            for track in self._tracks
            if track.last_seen == self._time and time - track.last_seen < _MAX_TRACKING_GAP
        ]
        found = self.method(millimetres(depth), camera, self._limit, recent, self._handedness_prior)
        self._time, free = time, list(self._tracks)
        tracks = [self._associate(hand, free) for hand in sorted(found, key=lambda hand: -hand.score)]
        return [self._hand(track, depth, camera) for track in tracks]

    def _associate(self, detection: DepthDetection, free: list[_Track]) -> _Track:
        def cost(track: _Track) -> float:
            gate = _GATE + _SPEED * (self._time - track.last_seen)
            return float(lengths(track.detection.centre - detection.centre) / gate) + 0.5 * (
                track.detection.left != detection.left
            )

        track = min(free, key=cost, default=None)
        if track and cost(track) < 1:
            free.remove(track)
            track.detection, track.last_seen = detection, self._time
            return track
        self._tracks.append(_Track(next(self._ids), detection, self._time))
        return self._tracks[-1]

    def _posture(self, track: _Track) -> Posture:
        """The model fitted to the filtered joints, at the track's size and shape."""
        detection, first = track.detection, not track.weight
        track.weight += detection.score + 0.01
        share = (detection.score + 0.01) / track.weight
        track.size += share * (detection.size - track.size)
        # The filter works in metres, so that a change in the size does not move the hand.
        filtered = track.filter.update(replace(detection.estimate, joints=detection.joints), self._time, detection.size)
        if (own := detection.posture) and self._model is default_model():
            track.shape = own.shape if track.shape is None else track.shape + share * (own.shape - track.shape)
            if first:
                return own
        estimates, left = replace(filtered, joints=filtered.joints / track.size)[None], np.array([detection.left])
        shapes = None if track.shape is None else track.shape[None]
        posture = inverse_kinematics(self._model, estimates, left, _JOINT_ERRORS, shapes)[0]
        track.shape = posture.shape
        return posture.scaled(track.size)

    def _hand(self, track: _Track, depth: Array, camera: Camera) -> Hand:
        detection, fitted = track.detection, FittedHand.of(self._model, self._posture(track), camera, ())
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
            image_size=(depth.shape[1], depth.shape[0]),
            visibility=_visibility(fitted.joints, fitted.size, camera, depth),
        )


def _visibility(joints: Array, size: float, camera: Camera, depth: Array) -> Array:
    """(21,): the share of the points around each joint that are in the frame and not behind a measured surface."""
    probes = joints[:, None] + _PROBES
    probes[0, :, 2] -= _WRIST_DEPTH
    hidden = out_of_sight(probes.reshape(-1, 3), np.array(size), camera, depth)
    return 1 - hidden.reshape(len(joints), -1).mean(axis=1, dtype=np.float32)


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
