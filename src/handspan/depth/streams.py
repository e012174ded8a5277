"""Hands from a whole source of depth."""

import os
from collections.abc import Generator, Sequence
from contextlib import closing, suppress

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError, error_prefix
from handspan.core.frame import Frame
from handspan.core.hand import Side
from handspan.core.settings import DEFAULT_HANDS
from handspan.depth.detection import Method
from handspan.depth.tracker import DepthTracker
from handspan.media.depth_files import read_depths
from handspan.media.depth_source import DepthSource, depth_files, depth_frames, is_recording
from handspan.media.source import Source, is_stored, source_name
from handspan.model.choice import ModelChoice

# Metres. Read as millimetres, most of a 16-bit grey photo is further than this.
_ROOM = 6.0


def track_depth(
    source: DepthSource,
    *,
    camera: Camera | Sequence[float] | None = None,
    fps: float | None = None,
    depth_scale: float | None = None,
    hands: int = DEFAULT_HANDS,
    mirrored: bool = False,
    side: Side | None = None,
    method: str | Method = "network",
    weights: str | os.PathLike[str] | None = None,
    model: ModelChoice = None,
) -> Generator[Frame]:
    """Every frame of a depth source, with its hands in 3D: a loop over `DepthTracker`.

    Args:
        source: A depth file, a list or folder of them, a RealSense `.bag` or `.db3`, or "realsense" for the camera.
        camera: A `Camera` or fx, fy, cx, cy in pixels. Files need it; RealSense sources bring their own.
        fps: Frames a second, which makes files one sequence. Without it they are unrelated frames.
        depth_scale: The metres in one unit of the files. By default integers are millimetres, and floats metres.
        hands: As for `DepthTracker`, and so are the rest.

    Returns:
        A generator of frames, each with its `hands`, `depth` and `camera`. Close it, or run it to its end, to release
        a camera.

    Example:
        >>> for frame in handspan.track_depth("frames/", camera=(615, 615, 320, 240), fps=30):
        ...     print(frame.time, [hand.joints[8] for hand in frame.hands])
    """
    tracker = DepthTracker(hands=hands, mirrored=mirrored, side=side, method=method, weights=weights, model=model)
    camera, name = None if camera is None else Camera.checked(camera), source_name(source)
    if not is_recording(source):
        # A wrong file, scale or camera shows in the first frame.
        depth = next(read_depths(depth_files(source)[0], depth_scale))
        with error_prefix(name):
            tracker.check(depth, camera)
    return follow_depth(tracker, source, camera, fps, depth_scale)


def follow_depth(
    tracker: DepthTracker, source: DepthSource, camera: Camera | None, fps: float | None, depth_scale: float | None
) -> Generator[Frame]:
    """`track_depth` with a tracker that serves several sources in turn."""
    name, timed = source_name(source), fps or is_recording(source)
    stream = depth_frames(source, camera, fps, depth_scale)

    def results() -> Generator[Frame]:
        with closing(stream):
            for index, frame in enumerate(stream):
                if not (timed and index):
                    tracker.reset()
                with error_prefix(name):
                    tracker.update_frame(frame)
                yield frame

    return results()


def is_depth_source(source: Source) -> bool:
    """Whether a source that may also be colour is depth: a RealSense one, or files whose first holds distances."""
    if isinstance(source, int):
        return False
    if is_stored(source) and not is_recording(source):
        with suppress(HandspanError, IndexError):
            depth = next(read_depths(depth_files(source)[0], None))
            return bool((depth < _ROOM).sum() >= (depth >= _ROOM).sum())
    return is_recording(source)


def depth_sequence(
    source: Source,
    camera: Camera | Sequence[float] | None,
    fps: float | None,
    depth_scale: float | None,
    *,
    hands: int,
    mirrored: bool,
) -> Generator[Frame]:
    """`track_depth` for a `Recognizer`, which needs the frames' times."""
    if isinstance(source, int):
        raise HandspanError(f"camera {source}: gives colour, not depth; the source for a depth camera is realsense")
    frames = track_depth(source, camera=camera, fps=fps, depth_scale=depth_scale, hands=hands, mirrored=mirrored)
    if fps is None and not is_recording(source):
        raise HandspanError(f"{source_name(source)}: depth files carry no timestamps; give their frame rate (--fps)")
    return frames
