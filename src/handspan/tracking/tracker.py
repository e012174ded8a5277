"""Hands in 3D, from one frame after another."""

from typing import Unpack

from handspan.core.arrays import Array
from handspan.core.frame import Frame, Image
from handspan.core.hand import Hand
from handspan.core.settings import DEFAULT_HANDS, Device
from handspan.tracking.depth_scale import DepthScale
from handspan.tracking.landmark_tracker import LandmarkTracker
from handspan.tracking.metric import Calibration, MetricOptions
from handspan.tracking.metric_tracks import MetricTracks


class Tracker:
    """Follows up to `hands` hands through one stream.

    `mirrored` says that the picture is a mirror image. `known` is as for `Calibration`.
    """

    def __init__(
        self,
        *,
        hands: int = DEFAULT_HANDS,
        mirrored: bool = False,
        device: Device = "auto",
        **known: Unpack[MetricOptions],
    ) -> None:
        self._fits = MetricTracks(Calibration(mirrored, **known))
        self._scale = DepthScale()
        self._follower = LandmarkTracker(hands=hands, mirrored=mirrored, device=device)

    def update(self, image: Image, time: float, depth: Array | None = None) -> list[Hand]:
        """The hands in an RGB image (height, width, 3) taken at `time` seconds, most confident first.

        `depth` (height, width), in metres and aligned with the image, gives them their true size and distance.
        """
        frame = Frame.of(image, time)
        frame.hands = self._follower.update(image, time)
        self._fits.update([frame])
        return frame.hands if depth is None else self._scale.update(frame.hands, depth, frame.size)
