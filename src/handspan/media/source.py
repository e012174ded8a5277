"""One stream of timestamped frames, from anywhere."""

import os
import re
from collections.abc import Generator, Sequence
from pathlib import Path

from handspan.core.errors import HandspanError, error_context
from handspan.core.frame import Frame
from handspan.core.settings import DEFAULT_FRAME_SIZE, MAX_PIXELS
from handspan.media.background import newest, read_ahead
from handspan.media.images import image_frames, images_in, in_natural_order, is_image
from handspan.media.landmarks import pose_frames, read_landmarks

PathLike = str | os.PathLike[str]
Source = int | PathLike | Sequence[PathLike]

LANDMARK_FPS = 30.0
MAX_CAMERA_INDEX = 99
MIN_FPS, MAX_FPS = 0.01, 1000


def frames(
    source: Source, *, fps: float | None = None, size: tuple[int, int] = DEFAULT_FRAME_SIZE, lazy: bool = False
) -> Generator[Frame]:
    """Frames of a camera index, video, GIF, image, folder or list of images, or landmark `.npz` file.

    `fps` times images and landmark files; videos and cameras bring their own times. `size` is that of
    the frames behind a landmark file, or the one asked of a camera. `lazy` leaves a video's conversion to RGB
    until `Frame.image` is read, which suits a caller that skips frames.
    """
    check_fps(fps)
    if min(size) < 1 or size[0] * size[1] > MAX_PIXELS:
        raise HandspanError(f"size: must be positive and at most {MAX_PIXELS:,} pixels, not {size[0]}x{size[1]}")
    if isinstance(source, int):
        if not 0 <= source <= MAX_CAMERA_INDEX:
            raise HandspanError(f"camera {source}: the index must be from 0 to {MAX_CAMERA_INDEX}")
        from handspan.media.camera import camera_frames

        return newest(camera_frames(source, size))
    if not isinstance(source, str | os.PathLike):
        return _sequence([Path(path) for path in source], fps, source_name(source))
    path = Path(source)
    with error_context(path, "cannot be read"):
        empty = not path.stat().st_size and path.is_file()
    if empty:
        raise HandspanError(f"{path}: is empty")
    if path.is_dir():
        return _sequence(images_in(path), fps, str(path))
    if is_image(path):
        return image_frames([path], 1)
    if path.suffix.lower() == ".npz":
        return pose_frames(read_landmarks(path, size), fps or LANDMARK_FPS, size)
    from handspan.media.video import video_frames

    return read_ahead(video_frames(path, lazy))


def check_fps(fps: float | None) -> None:
    if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
        raise HandspanError(f"fps: must be from {MIN_FPS} to {MAX_FPS}, not {fps}")


def parse_sources(arguments: Sequence[str], fps: float | None) -> list[Source]:
    """Command-line arguments as sources: digits name a camera, and with `fps` the images are one sequence."""
    images = [Path(argument) for argument in arguments if fps is not None and is_image(Path(argument))]
    others = [argument for argument in arguments if fps is None or not is_image(Path(argument))]
    sources: list[Source] = [int(text) if re.fullmatch(r"[0-9]{1,9}", text) else text for text in others]
    # A shell's wildcard puts 10 before 2.
    return [in_natural_order(images), *sources] if images else sources


def is_photo(source: Source) -> bool:
    return isinstance(source, str | os.PathLike) and is_image(Path(source)) and not Path(source).is_dir()


def is_stored(source: Source) -> bool:
    """Whether its frames are all there already, unlike a camera's or a pipe's."""
    if isinstance(source, str | os.PathLike):
        return Path(source).is_file() or Path(source).is_dir()
    return not isinstance(source, int)


def separate_photos(source: Source, fps: float | None) -> list[Source]:
    """Without a frame rate, each image of a folder or list is a source of its own."""
    if fps is not None or isinstance(source, int):
        return [source]
    if not isinstance(source, str | os.PathLike):
        source_name(source)
        return list(source)
    return list(images_in(Path(source))) if os.path.isdir(source) else [source]  # noqa: PTH112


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
