"""Frames from a camera."""

import time
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial
from itertools import count
from threading import Lock

import av
from av.container import InputContainer

from handspan.core.errors import HandspanError, error_context
from handspan.core.frame import Frame, Image
from handspan.media.background import newest
from handspan.media.camera_devices import open_camera, request_permission
from handspan.media.conversion import Converter

# A camera that is waking, or a phone that serves as one, takes many seconds to send its first frame.
FIRST_FRAME_SECONDS, NEXT_FRAME_SECONDS = 20.0, 5.0
_POLL_SECONDS = 0.004


def camera_frames(index: int, size: tuple[int, int]) -> Generator[Frame]:
    """A camera's newest frames, at the size nearest to `size` that it offers, timed on arrival."""
    request_permission(index)
    camera = _Camera(index, size)
    return newest(camera.frames(), check_silence=camera.check_silence)


class _Camera:
    def __init__(self, index: int, size: tuple[int, int]) -> None:
        self._index, self._size = index, size
        self._origin: float | None = None
        self._lock = Lock()

    def frames(self) -> Generator[Frame | None]:
        with (
            open_camera(self._index, self._size) as container,
            error_context(f"camera {self._index}", "stopped sending frames", av.FFmpegError),
            closing(_packets(container)) as packets,
        ):
            self._codec = container.streams.video[0].codec_context
            self._codec.thread_count = 1
            indices, converter = count(), None
            for packet in packets:
                now = time.perf_counter()
                if packet and converter and self._codec.codec.intra_only:
                    # Each image stands alone, so those that nobody looks at need not be decoded.
                    image = partial(self._image, converter, packet)
                    yield Frame(image, converter.size(self._latest), now - (self._origin or now), next(indices))
                elif packet and self._decode(packet):
                    converter, self._origin = converter or Converter(self._latest), self._origin or now
                    yield converter.frame(self._latest, now - self._origin, next(indices), lazy=True)
                else:
                    yield None
        self.check_silence(float("inf"))

    def check_silence(self, seconds: float) -> None:
        if self._origin is None and seconds > FIRST_FRAME_SECONDS:
            raise HandspanError(f"camera {self._index}: sends no frames (another program may be using it)")
        if self._origin is not None and seconds > NEXT_FRAME_SECONDS:
            raise HandspanError(f"camera {self._index}: stopped sending frames")

    def _decode(self, packet: bytes) -> bool:
        """Whether it gave a frame. USB cameras send a broken one now and then, above all as they wake."""
        with suppress(av.FFmpegError):
            if decoded := self._codec.decode(av.Packet(packet)):
                self._latest: av.VideoFrame = decoded[-1]
                return True
        return False

    def _image(self, converter: Converter, packet: bytes) -> Image:
        """For a broken packet, the last good image."""
        with self._lock:
            self._decode(packet)
            return converter.upright(self._latest)


def _packets(container: InputContainer) -> Generator[bytes]:
    """Empty while none is ready. They are copies, since Video4Linux frees its buffers when the camera closes."""
    while True:
        try:
            with closing(container.demux()) as packets:  # type: ignore[type-var]
                yield from map(bytes, packets)
            return
        except BlockingIOError:
            # AVFoundation does not wait for the next frame.
            yield b""
            time.sleep(_POLL_SECONDS)
