"""One stream of timestamped frames, from anywhere."""

import os
from collections.abc import Generator, Sequence
from pathlib import Path

from handspan.core.errors import HandspanError, blaming
from handspan.core.frame import MAX_PIXELS, Frame
from handspan.media.background import newest, read_ahead
from handspan.media.camera import camera_frames
from handspan.media.images import image_frames, images_in, is_image
from handspan.media.landmarks import pose_frames, read_landmarks
from handspan.media.video import video_frames

PathLike = str | os.PathLike[str]
Source = int | PathLike | Sequence[PathLike]

DEFAULT_SIZE = (640, 480)
LANDMARK_FPS = 30.0
MAX_CAMERA_INDEX = 99
MIN_FPS, MAX_FPS = 0.01, 1000


def frames(source: Source, *, fps: float | None = None, size: tuple[int, int] = DEFAULT_SIZE) -> Generator[Frame]:
    """Frames of a camera index, video, GIF, image, folder or list of images, or landmark `.npz` file.

    `fps` times images and landmark files; videos and cameras bring their own times. `size` is that of
    the frames behind a landmark file, or the one asked of a camera.
    """
    if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
        raise HandspanError(f"fps: must be from {MIN_FPS} to {MAX_FPS}, not {fps}")
    if min(size) < 1 or size[0] * size[1] > MAX_PIXELS:
        raise HandspanError(f"size: must be positive and at most {MAX_PIXELS:,} pixels, not {size[0]}x{size[1]}")
    if isinstance(source, int):
        if not 0 <= source <= MAX_CAMERA_INDEX:
            raise HandspanError(f"camera {source}: the index must be from 0 to {MAX_CAMERA_INDEX}")
        return newest(camera_frames(source, size))
    if not isinstance(source, str | os.PathLike):
        return _sequence([Path(path) for path in source], fps, source_name(source))
    path = Path(source)
    with blaming(path, "cannot be read"):
        empty = not path.stat().st_size and path.is_file()
    if empty:
        raise HandspanError(f"{path}: is empty")
    if path.is_dir():
        return _sequence(images_in(path), fps, str(path))
    if is_image(path):
        return image_frames([path], 1)
    if path.suffix.lower() == ".npz":
        return pose_frames(read_landmarks(path, size), fps or LANDMARK_FPS, size)
    return read_ahead(video_frames(path))


def source_name(source: Source) -> str:
    """What results call a source: its path or camera index, or a sequence's first image."""
    if isinstance(source, int):
        return str(source)
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if not len(source):
        raise HandspanError("source: the list of images is empty")
    return os.fspath(source[0])


def _sequence(paths: list[Path], fps: float | None, name: str) -> Generator[Frame]:
    if fps is None:
        raise HandspanError(f"{name}: images carry no timestamps; give their frame rate (--fps)")
    return read_ahead(image_frames(paths, fps))
