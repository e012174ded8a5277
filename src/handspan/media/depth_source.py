"""One stream of depth frames, from anywhere."""

import os
from collections.abc import Generator, Sequence
from pathlib import Path

from handspan.core.camera import Camera
from handspan.core.errors import error_context
from handspan.core.frame import Frame
from handspan.media import realsense
from handspan.media.background import newest, read_ahead
from handspan.media.depth import depth_frame
from handspan.media.depth_files import SUFFIXES, read_depths
from handspan.media.folders import describe_left_out
from handspan.media.images import images_in, visible_entries
from handspan.media.source import PathLike, check_fps

DepthSource = PathLike | Sequence[PathLike]
RECORDING_SUFFIXES = set(realsense.SUFFIXES)


def is_recording(source: DepthSource) -> bool:
    """Whether it brings its own times and intrinsics."""
    if not isinstance(source, str | os.PathLike):
        return False
    return source == realsense.LIVE or Path(source).suffix.lower() in RECORDING_SUFFIXES


def depth_files(source: DepthSource) -> list[Path]:
    if not isinstance(source, str | os.PathLike):
        return [Path(path) for path in source]
    with error_context(source, "cannot be read"):
        Path(source).stat()
    if not Path(source).is_dir():
        return [Path(source)]
    return depth_among(images_in(Path(source), SUFFIXES))


def depth_left_out_note(folder: Path) -> str | None:
    """One line on the files in `folder` that are not read as depth, or None if there are none."""
    read = set(depth_files(folder))
    return describe_left_out(folder, [path for path in visible_entries(folder) if path not in read])


def depth_among(paths: list[Path]) -> list[Path]:
    """Recorders often put colour images and masks beside the depth."""
    return [path for path in paths if "depth" in path.name.lower()] or paths


def depth_frames(
    source: DepthSource, camera: Camera | None, fps: float | None, scale: float | None
) -> Generator[Frame]:
    """Frames with their `depth` and `camera`. Without `fps`, those of files all have time 0."""
    check_fps(fps)
    if source == realsense.LIVE:
        return newest(realsense.live_frames())
    if is_recording(source):
        return read_ahead(realsense.recorded_frames(depth_files(source)[0]))
    depths = (depth for path in depth_files(source) for depth in read_depths(path, scale))
    frames = (depth_frame(depth, camera, index / fps if fps else 0.0, index) for index, depth in enumerate(depths))
    return read_ahead(frames) if fps else frames
