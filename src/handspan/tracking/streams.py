"""Hands from a whole source."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError, error_prefix
from handspan.core.frame import Frame
from handspan.core.hand import Side
from handspan.core.settings import DEFAULT_FRAME_SIZE, DEFAULT_HANDS, DEFAULT_MIN_SCORE, Device
from handspan.core.skeletons import FREIHAND, Skeleton
from handspan.inference.backend import BackendChoice
from handspan.media.depth_source import DepthSource
from handspan.media.pairing import AlignedDepth
from handspan.media.photos_ahead import each_stream
from handspan.media.source import Source, frames, is_photo, is_stored, separate_photos, source_name
from handspan.model.choice import ModelChoice, chosen_model
from handspan.tracking.image_detector import Detector
from handspan.tracking.photo_search import Box
from handspan.tracking.tracker import Tracker


def track(
    source: Source,
    *,
    hands: int = DEFAULT_HANDS,
    side: Side | None = None,
    mirrored: bool = False,
    min_score: float = DEFAULT_MIN_SCORE,
    fps: float | None = None,
    size: tuple[int, int] = DEFAULT_FRAME_SIZE,
    boxes: Sequence[Box] | None = None,
    depth: DepthSource | AlignedDepth | None = None,
    depth_scale: float | None = None,
    camera: Camera | Sequence[float] | None = None,
    hand_size: float | None = None,
    reference_bone: float | None = None,
    reference_skeleton: Skeleton | str = FREIHAND,
    model: ModelChoice = None,
    backend: BackendChoice = None,
    device: Device = "auto",
) -> Generator[Frame]:
    """Every frame of a source, with its hands in 3D: a loop over `Tracker`, or for photos over `Detector`.

    Args:
        source: As for `frames`, and so are `fps` and `size`. Without `fps`, images are unrelated photos.
        boxes: For photos, as for `Detector.detect`.
        depth: Depth files that are aligned with the frames. Images pair with them by name, and a video in order.
        depth_scale: The metres in one unit of those files.
        hands: As for `Tracker`, and so are the rest.

    Returns:
        A generator of frames. Close it, or run it to its end, to release a camera.

    Example:
        >>> for frame in handspan.track("clip.mp4"):
        ...     print(frame.time, [hand.joints[8] for hand in frame.hands])
    """
    finding: dict[str, Any] = {"mirrored": mirrored, "min_score": min_score, "backend": backend, "device": device}
    known: dict[str, Any] = {
        "camera": camera,
        "hand_size": hand_size,
        "reference_bone": reference_bone,
        "reference_skeleton": reference_skeleton,
        "model": chosen_model(model),
    }
    tracker = Tracker(hands=hands, side=side, **finding, **known)
    detector = Detector(hands=max(hands, 2) if side else hands, **finding)
    parts = separate_photos(source, fps)
    if boxes is not None and not is_photo(parts[0]):
        raise HandspanError(f"{source_name(parts[0])}: boxes apply only to photos")
    first = frames(parts[0], fps=fps, size=size)
    depths = depth if depth is None or isinstance(depth, AlignedDepth) else AlignedDepth(parts, depth, depth_scale)

    def tracked(number: int) -> Generator[Frame]:
        part = parts[number]
        name, photo, stream = source_name(part), is_photo(part), frames(part, size=size) if number else first
        stream = stream if depths is None else depths.attach(part, stream)
        with closing(stream if photo else tracker.fresh().follow(stream, ahead=is_stored(part), name=name)) as stream:
            for frame in stream:
                if photo:
                    with error_prefix(name):
                        found = detector.detect(frame.image, boxes=boxes, depth=frame.depth, **known)
                    wanted = [hand for hand in found if side in (None, hand.side)]
                    frame.hands, frame.tracked = wanted if boxes is not None else wanted[:hands], True
                frame.index += number
                yield frame

    def results() -> Generator[Frame]:
        with closing(each_stream(parts, tracked, ahead=depths is None)) as streams:
            for stream in streams:
                yield from stream

    return results()
