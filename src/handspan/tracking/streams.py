"""Hands from a whole source."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Unpack

from handspan.core.errors import HandspanError, error_prefix
from handspan.core.frame import Frame
from handspan.core.settings import DEFAULT_FRAME_SIZE, DEFAULT_HANDS, Device, check_hand_count
from handspan.media.background import in_groups, read_ahead
from handspan.media.source import Source, frames, is_photo, is_stored, separate_photos, source_name

# Recognition needs none of these, so they are loaded on use.
if TYPE_CHECKING:
    from handspan.media.depth_source import DepthSource
    from handspan.tracking.image_detector import Box, Detector
    from handspan.tracking.metric import Calibration, MetricOptions

_FITTED_TOGETHER = 8


def track(
    source: Source,
    *,
    hands: int = DEFAULT_HANDS,
    mirrored: bool = False,
    fps: float | None = None,
    size: tuple[int, int] = DEFAULT_FRAME_SIZE,
    device: Device = "auto",
    boxes: "Sequence[Box] | None" = None,
    depth: "DepthSource | None" = None,
    depth_scale: float | None = None,
    **known: "Unpack[MetricOptions]",
) -> Generator[Frame]:
    """Every frame of `source`, with its `hands` in 3D. Without `fps`, images are unrelated photos.

    `boxes` are those of `Detector.detect`, and `known` is as for `Calibration`. `depth` names depth files that are
    aligned with the frames, one for each, in units of `depth_scale` metres.
    """
    from handspan.media.depth_source import depth_frames
    from handspan.tracking.metric import Calibration

    tracks, parts = Tracks(hands, device, Calibration(mirrored, **known)), separate_photos(source, fps)
    depths = depth_frames(depth, None, None, depth_scale) if depth else None
    for number, part in enumerate(parts):
        with closing(tracks.of(part, fps, size, boxes, depths)) as stream:
            for frame in stream:
                frame.index += number
                yield frame


class Tracks:
    """Follows one source after another with the same settings, loading the networks for photos only once."""

    def __init__(self, hands: int, device: Device, calibration: "Calibration") -> None:
        check_hand_count(hands)
        self._hands, self._device, self._calibration = hands, device, calibration

    def of(
        self,
        source: Source,
        fps: float | None,
        size: tuple[int, int],
        boxes: "Sequence[Box] | None",
        depths: "Iterator[Frame] | None",
    ) -> Generator[Frame]:
        """`depths` has an aligned depth frame for each of the source's."""
        from handspan.tracking.depth_scale import DepthScale

        name, photo, scale = source_name(source), is_photo(source), DepthScale()
        if boxes is not None and not photo:
            raise HandspanError(f"{name}: boxes apply only to photos")
        stream = frames(source, fps=fps, size=size)
        with closing(stream if photo else self._fitted(stream, is_stored(source))) as stream:
            for frame in stream:
                measured = next(depths, None) if depths else None
                if depths and not measured:
                    raise HandspanError(f"{name}: has more frames than its depth")
                with error_prefix(name):
                    if photo:
                        frame.hands = self._detector.calibrated(frame.image, self._calibration, boxes)
                    if measured and measured.depth is not None:
                        frame.hands = scale.update(frame.hands, measured.depth, frame.size)
                yield frame

    def _fitted(self, stream: Generator[Frame], stored: bool) -> Generator[Frame]:
        from handspan.tracking.metric_tracks import MetricTracks

        fits = MetricTracks(self._calibration)
        stream = tracked(stream, hands=self._hands, mirrored=self._calibration.mirrored, device=self._device)
        # The networks free the interpreter, so a file's next frames can be followed while these are fitted.
        with closing(in_groups(read_ahead(stream), _FITTED_TOGETHER) if stored else in_groups(stream, 1)) as groups:
            for group in groups:
                fits.update(group)
                yield from group

    @cached_property
    def _detector(self) -> "Detector":
        from handspan.tracking.image_detector import Detector

        return Detector(hands=self._hands, mirrored=self._calibration.mirrored, device=self._device)


def tracked(
    stream: Generator[Frame], *, hands: int, mirrored: bool = False, device: Device = "auto"
) -> Generator[Frame]:
    """`stream`, with the landmarks of `hands` found in each frame that has a picture."""
    from handspan.tracking.landmark_tracker import LandmarkTracker

    tracker = None
    with closing(stream):
        for frame in stream:
            if frame.has_image:
                tracker = tracker or LandmarkTracker(hands=hands, mirrored=mirrored, device=device)
                frame.hands = tracker.update(frame.image, frame.time)
            yield frame
