"""Decoding a container's video stream into frames with timestamps."""

from collections.abc import Generator, Iterator
from itertools import count
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.core.parallel import cores
from handspan.core.settings import MAX_PIXELS
from handspan.media.conversion import Converter

# FFmpeg draws any text file as a video with these.
_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}
# These store frames' times in decoding order only, so FFmpeg's presentation times are guesses.
_DECODING_ORDER_FORMATS = {"avi", "asf"}
# Before version 19, which needs Python 3.12, PyAV refuses a title that is not UTF-8 unless told otherwise.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
# Above this, decoding costs more than tracking and deserves every core.
_LARGE_PIXELS = 1280 * 720
_NO_TIMESTAMPS = int(Flags.no_timestamps.value)
# FFmpeg would study a stream for 5 seconds before giving its first frame.
SHORT_PROBE = {"analyzeduration": "500000"}


def open_container(
    address: str, options: dict[str, str], format: str | None = None, timeout: float | None = None
) -> InputContainer:
    options = options | {"max_pixels": str(MAX_PIXELS)}
    return av.open(address, "r", format, options, timeout=timeout, **_ANY_METADATA)


class VideoDecoder:
    """The first video stream of an open container."""

    def __init__(self, container: InputContainer, name: object, *, live: bool = False) -> None:
        self._container, self._name = container, name
        self._stream = _video_stream(container, name)
        codec, format = self._stream.codec_context, container.format
        if codec.width * codec.height > MAX_PIXELS:
            raise HandspanError(f"{name}: {codec.width}x{codec.height} is over the limit of {MAX_PIXELS:,} pixels")
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        # Threads that each take a frame delay the output.
        codec.thread_type = "SLICE" if live or codec.name == "theora" else "AUTO"
        codec.thread_count = min(cores(), 4) if codec.width * codec.height > _LARGE_PIXELS else 1
        self.has_timestamps = not (format.flags & _NO_TIMESTAMPS or format.name.endswith("_pipe"))
        # Without timestamps FFmpeg claims 25 frames a second, unless the codec's own header states a rate.
        rate = self._stream.guessed_rate or self._stream.average_rate or 30
        self.rate = float(rate) if self.has_timestamps or codec.framerate else None
        self.reached = 0.0
        """Where the packets read so far end, in seconds. Every stream counts: sound often outlasts the video."""
        self.damaged = 0
        """How many packets could not be decoded."""
        self._use_dts, self._pts_are_sorted = format.name in _DECODING_ORDER_FORMATS, True

    def frames(self, lazy: bool, fps: float | None = None) -> Generator[Frame]:
        """Timed from zero, by their timestamps or else at `fps`."""
        step = 1 / (fps or self.rate or 1)
        converter, origin, time, indices = None, None, -step, count()
        for decoded, stamp in self._stamped():
            converter = converter or Converter(decoded, float(self._stream.sample_aspect_ratio or 1))
            index = next(indices)
            if fps or not self.has_timestamps:
                if index and not (fps or self.rate):
                    raise HandspanError(f"{self._name}: carries no timestamps; give its frame rate (--fps)")
                time = index * step
            elif stamp is None:
                time += step
            else:
                # Stamps that repeat or run backwards mark a join; time goes on from where it was.
                if origin is None or stamp - origin <= time:
                    origin = stamp - (time + step)
                time = stamp - origin
            yield converter.frame(decoded, time, index, lazy)

    def _stamped(self) -> Iterator[tuple[av.VideoFrame, float | None]]:
        previous = None
        for decoded, pts, dts in self._decoded():
            # Sorted going in and unsorted coming out: they are decoding times, as in a video copied out of an AVI.
            self._use_dts |= self._pts_are_sorted and pts is not None and previous is not None and pts < previous
            previous, stamp = pts, dts if self._use_dts else pts
            yield decoded, None if stamp is None else float(stamp * (self._stream.time_base or 0))

    def _decoded(self) -> Iterator[tuple[av.VideoFrame, int | None, int | None]]:
        latest, previous_pts, previous_start = None, None, 0.0
        for packet in self._container.demux():
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is not None and packet.time_base:
                self.reached = max(self.reached, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream is None or packet.stream.index != self._stream.index:
                continue
            if stamp is not None and packet.time_base:
                # FLV and ASF state no durations; the last frame lasts as long as the one before it.
                start = float(stamp * packet.time_base)
                if not packet.duration and previous_pts is not None:
                    self.reached = max(self.reached, 2 * start - previous_start)
                self._pts_are_sorted &= previous_pts is None or stamp >= previous_pts
                previous_pts, previous_start = stamp, start
                if not packet.size:
                    # Theora's way to repeat a frame. The decoder would take it for the end of the stream.
                    if latest and self._stream.codec_context.name == "theora":
                        yield latest, stamp, stamp
                    continue
            try:
                batch = self._stream.decode(packet)
            except av.InvalidDataError:
                # A recording may begin between key frames; that is no damage.
                self.damaged += latest is not None
                continue
            for latest in batch:
                yield latest, latest.pts, latest.dts


def _video_stream(container: InputContainer, name: object) -> av.VideoStream:
    for stream in container.streams.video:
        codec = stream.codec_context
        if not (codec is None or codec.name in _TEXT_CODECS or stream.disposition & Disposition.attached_pic):
            return stream
    raise HandspanError(f"{name}: is not a video (it has no video stream that can be decoded)")
