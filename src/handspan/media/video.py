"""Frames from video files and GIFs."""

from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from handspan.core.errors import HandspanError, error_context
from handspan.core.frame import Frame, Image
from handspan.core.settings import MAX_PIXELS

# FFmpeg draws any text file as a video with these.
_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}
_MISSING_SECONDS_ALLOWED = 0.5
# Before version 19, which needs Python 3.12, PyAV refuses a title that is not UTF-8 unless told otherwise.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
# Above this, decoding costs more than tracking and deserves every core.
_LARGE_PIXELS = 1280 * 720


def video_frames(path: Path, lazy: bool) -> Generator[Frame]:
    """Upright frames with their own timestamps. A damaged file gives what it has, then an error."""
    # A playlist must not reach the network.
    options = {"protocol_whitelist": "file", "max_pixels": str(MAX_PIXELS)}
    with (
        error_context(path, "is not a readable video, or is cut off", av.FFmpegError),
        av.open(str(path.absolute()), options=options, **_ANY_METADATA) as container,
    ):
        stream = _video_stream(container, path)
        step = 1 / float(stream.guessed_rate or stream.average_rate or 30)
        converter: _Converter | None = None
        origin: float | None = None
        time = -step
        for index, picture in enumerate(_pictures(container, stream, path)):
            converter = converter or _Converter(picture, float(stream.sample_aspect_ratio or 1))
            stamp = picture.time if picture.pts is not None else None
            # Stamps that repeat or run backwards mark a join; time goes on from where it was.
            if stamp is not None and (origin is None or stamp - origin <= time):
                origin = stamp - (time + step)
            time = time + step if stamp is None or origin is None else stamp - origin
            if lazy:
                yield Frame(partial(converter.upright, picture), converter.size(picture), time, index)
            else:
                yield Frame.of(converter.upright(picture), time, index)
        if converter is None:
            raise HandspanError(f"{path}: holds no frame that can be decoded")


def _video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    for stream in container.streams.video:
        codec = stream.codec_context
        if codec is None or codec.name in _TEXT_CODECS or stream.disposition & Disposition.attached_pic:
            continue
        if codec.width * codec.height > MAX_PIXELS:
            raise HandspanError(f"{path}: {codec.width}x{codec.height} is over the limit of {MAX_PIXELS:,} pixels")
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        codec.thread_type = "AUTO"
        codec.thread_count = min(cv2.getNumberOfCPUs(), 4) if codec.width * codec.height > _LARGE_PIXELS else 1
        return stream
    raise HandspanError(f"{path}: is not a video (it has no video stream that can be decoded)")


def _pictures(container: InputContainer, stream: av.VideoStream, path: Path) -> Iterator[av.VideoFrame]:
    reached, damaged, started = 0.0, 0, False
    # Every stream counts towards the length: sound often outlasts the picture.
    for packet in container.demux():
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is not None and packet.time_base:
            reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index != stream.index:
            continue
        try:
            pictures = stream.decode(packet)
        except av.InvalidDataError:
            # A recording may begin between key frames; that is no damage.
            damaged += started
            continue
        started = started or bool(pictures)
        yield from pictures
    promised = (container.duration or 0) / av.time_base
    if container.format.name == "avi" and stream.time_base:
        promised = float(stream.frames * stream.time_base)
    if reached and promised - reached > _MISSING_SECONDS_ALLOWED:
        raise HandspanError(f"{path}: is cut off after {reached:.1f} of {promised:.1f} seconds")
    if container.format.name == "gif" and not _has_gif_trailer(path):
        raise HandspanError(f"{path}: is cut off after {reached:.1f} seconds")
    if damaged:
        raise HandspanError(f"{path}: is damaged or cut off ({damaged} of its frames could not be decoded)")


def _has_gif_trailer(path: Path) -> bool:
    """A GIF states no length, but its last block is followed by a zero and a semicolon."""
    if not path.is_file():
        return True
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 64))
        return b"\0;" in file.read()


class _Converter:
    """Decoded pictures to RGB as a player shows them: square pixels, turned and flipped by the file's tag."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: float) -> None:
        tag = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(tag), np.int32)[:5].tolist() if tag else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        across, down = (c, b) if self._transposed else (a, d)
        self._flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get((across < 0, down < 0))
        self._pixel_aspect = min(max(pixel_aspect, 0.25), 4)
        self._reformatter = VideoReformatter()
        self._lock = Lock()

    def size(self, picture: av.VideoFrame) -> tuple[int, int]:
        width = self._width(picture)
        return (picture.height, width) if self._transposed else (width, picture.height)

    def upright(self, picture: av.VideoFrame) -> Image:
        with self._lock:
            rgb = self._reformatter.reformat(picture, self._width(picture), picture.height, "rgb24", threads=1)
        image: NDArray[Any] = rgb.to_ndarray()
        if self._transposed:
            image = cv2.transpose(image)
        return np.ascontiguousarray(image if self._flip is None else cv2.flip(image, self._flip), np.uint8)

    def _width(self, picture: av.VideoFrame) -> int:
        return max(1, round(picture.width * self._pixel_aspect))
