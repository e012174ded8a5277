"""Frames from IP cameras and other RTSP or HTTP addresses."""

import errno
import ssl
import time
from collections.abc import Generator
from contextlib import closing

import av
from av.container import InputContainer

from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.media.background import in_real_time, newest
from handspan.media.urls import public_name
from handspan.media.video import whole_video
from handspan.media.video_decoding import SHORT_PROBE, VideoDecoder, open_container

TIMEOUT_SECONDS = 10.0
RECONNECT_SECONDS = 60.0
_RETRY_SECONDS = 0.5
_OPTIONS = SHORT_PROBE | {
    # A server's playlist must not reach local files.
    "protocol_whitelist": "http,https,tcp,tls,udp,rtp,crypto,httpproxy",
    # UDP loses packets, and so smears the image, on a busy network.
    "rtsp_flags": "prefer_tcp",
    "allowed_media_types": "video",
    "user_agent": "handspan",
    "tls_verify": "1",
}


def network_frames(url: str, lazy: bool, fps: float | None) -> Generator[Frame]:
    """A live stream's newest frames, reconnecting when it breaks; or every frame, if the address is of a file."""
    stream = _Stream(url, lazy, fps)
    return newest(stream.frames(), lambda: stream.live, stream.check_silence)


class _Stream:
    def __init__(self, url: str, lazy: bool, fps: float | None) -> None:
        self._url, self._name, self._lazy, self._fps = url, public_name(url), lazy, fps
        self.live = True
        self._count, self._time, self._arrival = 0, 0.0, 0.0

    def frames(self) -> Generator[Frame | None]:
        while True:
            cause = "the stream ended" if self._count else "it sent no frame"
            start = time.perf_counter()
            # FFmpeg's errors quote the address, so they are neither raised nor chained.
            try:
                yield from self._connection()
                if not self.live:
                    return
            except (av.FFmpegError, OSError) as error:
                silence = time.perf_counter() - max(start, self._arrival) if self.live else 0
                cause = _cause(error, silence, self._url.startswith(("https", "rtsps")))
            if not (self._count and self.live):
                raise HandspanError(f"{self._name}: cannot be read ({cause})")
            if time.perf_counter() - self._arrival > RECONNECT_SECONDS:
                raise HandspanError(f"{self._name}: has sent no frame for {RECONNECT_SECONDS:g} seconds ({cause})")
            yield None
            time.sleep(_RETRY_SECONDS)
            yield None

    def check_silence(self, seconds: float) -> None:
        """Covers a server that keeps sending something, but never a frame."""
        if seconds > RECONNECT_SECONDS + 2 * TIMEOUT_SECONDS:
            raise HandspanError(f"{self._name}: sends no frame that can be decoded")

    def _connection(self) -> Generator[Frame]:
        # FFmpeg's wheels look for trusted certificates where their build machine kept them.
        trusted = {"ca_file": file} if (file := ssl.get_default_verify_paths().cafile) else {}
        with open_container(self._url, _OPTIONS | trusted, timeout=TIMEOUT_SECONDS) as container:
            self.live = bool(self._count) or not _is_file(container)
            decoder = VideoDecoder(container, self._name, live=self.live)
            if not self.live:
                fps = None if decoder.has_timestamps else self._fps
                yield from whole_video(container, decoder, self._name, self._lazy, fps)
                return
            # The rate is a placeholder: frames without timestamps are timed on arrival.
            frames = decoder.frames(self._lazy, None if decoder.has_timestamps else 1)
            # HLS delivers seconds of video at once, nearly all of which would be dropped as stale.
            with closing(in_real_time(frames) if container.format.name == "hls" else frames) as frames:
                yield from self._continued(frames, decoder.has_timestamps)

    def _continued(self, frames: Generator[Frame], has_timestamps: bool) -> Generator[Frame]:
        """Numbered and timed on from the last connection's, with the outage as a gap."""
        offset = None
        for frame in frames:
            now = time.perf_counter()
            if offset is None or not has_timestamps:
                offset = (self._time + now - self._arrival if self._count else 0) - frame.time
            frame.time, frame.index = frame.time + offset, self._count
            self._count, self._time, self._arrival = self._count + 1, frame.time, now
            yield frame


def _is_file(container: InputContainer) -> bool:
    """Whether it states its length, in seconds or in bytes. The size of an HLS stream is only its playlist's."""
    if container.duration and container.duration > 0:
        return True
    return container.format.name not in ("rtsp", "hls", "mpjpeg") and (container.size or 0) > 0


def _cause(error: Exception, silence: float, encrypted: bool) -> str:
    # RTSP reports a timeout as invalid data.
    if isinstance(error, av.ExitError) or silence >= TIMEOUT_SECONDS:
        return f"no answer in {TIMEOUT_SECONDS:g} seconds"
    if isinstance(error, av.HTTPUnauthorizedError):
        return "the user name or password is missing or wrong"
    if isinstance(error, av.InvalidDataError):
        return "it is not a video stream"
    if encrypted and getattr(error, "errno", None) == errno.EIO:
        return "the encrypted connection failed; to trust a camera's own certificate, name it in SSL_CERT_FILE"
    return getattr(error, "strerror", None) or type(error).__name__
