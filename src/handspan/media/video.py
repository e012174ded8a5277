"""Frames from video files, GIFs and standard input."""

import os
from collections.abc import Generator
from pathlib import Path

import av
from av.container import InputContainer

from handspan.core.errors import HandspanError, error_context
from handspan.core.frame import Frame
from handspan.media.video_decoding import SHORT_PROBE, VideoDecoder, open_container

_MISSING_SECONDS_ALLOWED = 0.5
# An AVI that is written to a pipe cannot go back to fill in its length, and claims at least this many frames.
_UNKNOWN_AVI_FRAMES = 2**30


def video_frames(path: Path, lazy: bool, fps: float | None) -> Generator[Frame]:
    """Upright frames with their own timestamps, or at `fps` if the file has none."""
    with (
        error_context(path, "is not a readable video, or is cut off", av.FFmpegError),
        # A playlist must not reach the network.
        open_container(str(path.absolute()), {"protocol_whitelist": "file"}) as container,
    ):
        decoder = VideoDecoder(container, path)
        yield from whole_video(container, decoder, path, lazy, None if decoder.has_timestamps else fps)
        if container.format.name == "gif" and not _has_gif_trailer(path):
            raise HandspanError(f"{path}: is cut off after {decoder.reached:.1f} seconds")


def piped_frames(lazy: bool, fps: float | None) -> Generator[Frame]:
    """Every frame of the video on standard input. `fps` replaces whatever times it states."""
    name = "standard input"
    if os.isatty(0):
        raise HandspanError(f"{name}: is a terminal; pipe a video into it")
    with (
        error_context(name, "is not a readable video, or is cut off", av.FFmpegError),
        # Unlike pipe:, fd: can seek in a file that the shell has redirected.
        open_container("fd:", {"protocol_whitelist": "fd"} | SHORT_PROBE) as container,
    ):
        yield from whole_video(container, VideoDecoder(container, name), name, lazy, fps)


def whole_video(
    container: InputContainer, decoder: VideoDecoder, name: object, lazy: bool, fps: float | None
) -> Generator[Frame]:
    """Every frame. A damaged or cut-off video gives what it has, then an error."""
    frame = None
    try:
        for frame in decoder.frames(lazy, fps):
            yield frame
    except av.InvalidDataError:
        if frame is None and "mp4" in container.format.name and not os.path.isfile(container.name):  # noqa: PTH113
            raise HandspanError(f"{name}: is an MP4 whose index is at its end, so it cannot be streamed") from None
        raise
    reached, promised = decoder.reached, _stated_seconds(container)
    if reached and promised - reached > _MISSING_SECONDS_ALLOWED:
        raise HandspanError(f"{name}: is cut off after {reached:.1f} of {promised:.1f} seconds")
    if decoder.damaged:
        raise HandspanError(f"{name}: is damaged or cut off ({decoder.damaged} of its frames could not be decoded)")
    if frame is None:
        raise HandspanError(f"{name}: holds no frame that can be decoded")


def _stated_seconds(container: InputContainer) -> float:
    """Zero if the length is unknown."""
    stream = container.streams.video[0]
    # FFmpeg shortens a cut-off AVI's duration to suit its size, but leaves the frame count.
    if container.format.name == "avi" and stream.time_base:
        return float(stream.frames * stream.time_base) if stream.frames < _UNKNOWN_AVI_FRAMES else 0
    return (container.duration or 0) / av.time_base


def _has_gif_trailer(path: Path) -> bool:
    """A GIF states no length, but its last block is followed by a zero and a semicolon."""
    if not path.is_file():
        return True
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 64))
        return b"\0;" in file.read()
