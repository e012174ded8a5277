"""The loop over a whole source of depth."""

import os
from collections.abc import Generator, Sequence
from contextlib import closing

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError, error_prefix
from handspan.core.frame import Frame
from handspan.core.hand import Side
from handspan.core.settings import DEFAULT_HANDS, DepthMethod
from handspan.depth.tracker import DepthTracker
from handspan.media.depth_source import DepthSource, depth_frames, is_recording
from handspan.media.source import source_name
from handspan.model.choice import ModelChoice


def track_depth(
    source: DepthSource,
    *,
    camera: Camera | Sequence[float] | None = None,
    fps: float | None = None,
    depth_scale: float | None = None,
    hands: int = DEFAULT_HANDS,
    mirrored: bool = False,
    side: Side | None = None,
    method: DepthMethod = "network",
    weights: str | os.PathLike[str] | None = None,
    model: ModelChoice = None,
) -> Generator[Frame]:
    """Every frame of depth files, a folder, a `.bag` or "realsense", with its `hands`.

    Without `fps`, files are unrelated. `depth_scale` is the metres in one unit of the files, and the arguments after it
    are those of `DepthTracker`.
    """
    tracker = DepthTracker(hands=hands, mirrored=mirrored, side=side, method=method, weights=weights, model=model)
    yield from follow_depth(tracker, source, None if camera is None else Camera.checked(camera), fps, depth_scale)


def follow_depth(
    tracker: DepthTracker, source: DepthSource, camera: Camera | None, fps: float | None, depth_scale: float | None
) -> Generator[Frame]:
    name, timed = source_name(source), fps or is_recording(source)
    tracker.reset()
    with closing(depth_frames(source, camera, fps, depth_scale)) as stream:
        for frame in stream:
            if frame.camera is None or frame.depth is None:
                raise HandspanError(
                    f"{name}: holds no intrinsics; give the depth camera's with --intrinsics fx,fy,cx,cy"
                )
            with error_prefix(name):
                frame.hands = (
                    tracker.update(frame.depth, frame.camera, frame.time)
                    if timed
                    else tracker.detect(frame.depth, frame.camera)
                )
            yield frame
