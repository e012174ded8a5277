"""One stream of timestamped frames, from anywhere."""

import os
import re
from collections.abc import Generator, Sequence
from pathlib import Path

from handspan.core.errors import HandspanError, error_context
from handspan.core.frame import Frame
from handspan.core.settings import DEFAULT_FRAME_SIZE, MAX_PIXELS
from handspan.media.background import read_ahead
from handspan.media.images import animation_frames, image_frames, images_in, is_animation, is_image
from handspan.media.landmarks import landmark_frames
from handspan.media.ordering import in_natural_order
from handspan.media.urls import checked_url, hide_credentials, is_url, public_name

PathLike = str | os.PathLike[str]
Source = int | PathLike | Sequence[PathLike]

STANDARD_INPUT = "-"
MAX_CAMERA_INDEX = 99
MIN_FPS, MAX_FPS = 0.01, 1000


def frames(
    source: Source, *, fps: float | None = None, size: tuple[int, int] = DEFAULT_FRAME_SIZE, lazy: bool = False
) -> Generator[Frame]:
    """Read a source's frames, upright and with their times, without tracking them.

    Args:
        source: A camera index; the path of a video, an image, a folder of images or a landmark `.npz` file; a list
            of image paths; an `rtsp://` or `http(s)://` address; or `"-"` for standard input.
        fps: Frames a second, for what carries no times: images, raw video streams and plain landmark arrays. On
            standard input it replaces the stream's own times.
        size: Width and height in pixels, asked of a camera, or of the frames behind a plain landmark array.
        lazy: Convert a video's frame to RGB only when its `image` is read, which suits a caller that skips frames.

    Returns:
        A generator of `Frame`s. A camera or live stream gives only its newest frame each time, and is released
        when the generator is closed. A cut-off video gives what it has, and then raises `HandspanError`.

    Example:
        >>> for frame in handspan.frames("clip.mp4"):
        ...     print(frame.time, frame.image.shape)
    """
    check_fps(fps)
    if min(size) < 1 or size[0] * size[1] > MAX_PIXELS:
        raise HandspanError(f"size: must be positive and at most {MAX_PIXELS:,} pixels, not {size[0]}x{size[1]}")
    if isinstance(source, int):
        if not 0 <= source <= MAX_CAMERA_INDEX:
            raise HandspanError(f"camera {source}: the index must be from 0 to {MAX_CAMERA_INDEX}")
        from handspan.media.camera import camera_frames

        return camera_frames(source, size)
    if not isinstance(source, str | os.PathLike):
        return _sequence([Path(path) for path in source], fps, source_name(source))
    if source == STANDARD_INPUT:
        from handspan.media.video import piped_frames

        return read_ahead(piped_frames(lazy, fps))
    if is_url(source):
        from handspan.media.network import network_frames

        return network_frames(checked_url(str(source)), lazy, fps)
    if device := re.fullmatch(r"/dev/video(\d+)", os.path.realpath(source)):
        return frames(int(device[1]), size=size)
    path = Path(source)
    with error_context(hide_credentials(str(path)), "cannot be read"):
        empty = not path.stat().st_size and path.is_file()
    if empty:
        raise HandspanError(f"{path}: is empty")
    if path.is_dir():
        return _sequence(images_in(path), fps, str(path))
    if is_animation(path):
        return read_ahead(image_frames([path], fps) if fps else animation_frames(path))
    if is_image(path):
        return image_frames([path], 1)
    if path.suffix.lower() == ".npz":
        return landmark_frames(path, fps, size)
    from handspan.media.video import video_frames

    return read_ahead(video_frames(path, lazy, fps))


def check_fps(fps: float | None) -> None:
    if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
        raise HandspanError(f"fps: must be from {MIN_FPS} to {MAX_FPS}, not {fps}")


def parse_sources(arguments: Sequence[str], fps: float | None) -> list[Source]:
    """Command-line arguments as sources: digits name a camera, and with `fps` the images are one sequence."""
    images = [Path(argument) for argument in arguments if fps is not None and _names_image(argument)]
    others = [argument for argument in arguments if fps is None or not _names_image(argument)]
    sources: list[Source] = [int(text) if re.fullmatch(r"[0-9]{1,9}", text) else text for text in others]
    # A shell's wildcard puts 10 before 2.
    return [in_natural_order(images), *sources] if images else sources


def is_photo(source: Source) -> bool:
    """Whether it is one still image."""
    if not (isinstance(source, str | os.PathLike) and _names_image(source)):
        return False
    return not (os.path.isdir(source) or is_animation(Path(source)))  # noqa: PTH112


def is_live(source: Source) -> bool:
    """Whether it is a camera or a network address, whose frames may be dropped."""
    return isinstance(source, int) or is_url(source)


def is_stored(source: Source) -> bool:
    """Whether its frames are all there already, unlike a camera's or a pipe's."""
    if isinstance(source, str | os.PathLike):
        return source != STANDARD_INPUT and (os.path.isfile(source) or os.path.isdir(source))  # noqa: PTH112, PTH113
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
    """What results call a source: its path, camera index or address without credentials, or its first image."""
    if isinstance(source, int):
        return str(source)
    if isinstance(source, str | os.PathLike):
        return public_name(str(source)) if is_url(source) else os.fspath(source)
    if not len(source):
        raise HandspanError("source: the list of images is empty")
    return os.fspath(source[0])


def _names_image(source: PathLike) -> bool:
    return not is_url(source) and is_image(Path(source))


def _sequence(paths: list[Path], fps: float | None, name: str) -> Generator[Frame]:
    if fps is None:
        raise HandspanError(f"{name}: images carry no timestamps; give their frame rate (--fps)")
    return read_ahead(image_frames(paths, fps))
