"""Opening a camera through FFmpeg: Video4Linux, AVFoundation on macOS, DirectShow on Windows."""

import errno
import math
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
import av.logging
from av.container import InputContainer

from handspan.core.errors import HandspanError
from handspan.media.video_decoding import open_container

_FPS = 30
# Below this, a smaller or larger image at a usable rate is the better choice.
_LOWEST_GOOD_FPS = 14
_MODES_TRIED = 3
_PERMISSION_SECONDS = 120
_V4L2_DEVICES = Path("/sys/class/video4linux")
# The receivers of Raspberry Pi's camera modules, which give raw sensor data that only libcamera can develop.
_PI_RECEIVERS = ("unicam", "rp1-cfe")
_PI_COMMAND = "rpicam-vid -t 0 -n --codec mjpeg --framerate 30 -o - | handspan gestures - --fps 30"
# How FFmpeg logs a device's modes. DirectShow gives a range of sizes and rates, of which this takes the top.
_MODE_PATTERNS = {
    "avfoundation": r"(\d+)x(\d+)@\[[\d.]+ ([\d.]+)\]fps",
    "dshow": r"max s=(\d+)x(\d+) fps=([\d.]+)",
}
_NO_PROBE = {"probesize": "32", "analyzeduration": "1"}


class _Mode(NamedTuple):
    width: int
    height: int
    fps: float


def request_permission(index: int) -> None:
    """On macOS, show the system's prompt if the user has never answered it. Call it from the main thread."""
    if sys.platform == "darwin":
        import AVFoundation

        device, video = AVFoundation.AVCaptureDevice, AVFoundation.AVMediaTypeVideo
        undecided, deadline = AVFoundation.AVAuthorizationStatusNotDetermined, time.monotonic() + _PERMISSION_SECONDS
        if device.authorizationStatusForMediaType_(video) == undecided:
            device.requestAccessForMediaType_completionHandler_(video, lambda granted: None)
        while (status := device.authorizationStatusForMediaType_(video)) == undecided and time.monotonic() < deadline:
            AVFoundation.NSRunLoop.currentRunLoop().runUntilDate_(
                AVFoundation.NSDate.dateWithTimeIntervalSinceNow_(0.05)
            )
            # A run loop with nothing to watch returns at once.
            time.sleep(0.05)
        if status != AVFoundation.AVAuthorizationStatusAuthorized:
            raise HandspanError(
                f"camera {index}: macOS does not let this program use it; allow your terminal in System Settings, "
                "Privacy & Security, Camera"
            )


def open_camera(index: int, size: tuple[int, int]) -> InputContainer:
    """In the mode nearest to `size`, at 30 frames a second if it can."""
    try:
        if sys.platform == "darwin":
            return _open_avfoundation(index, size)
        if sys.platform == "win32":
            return _open_dshow(index, size)
        return _open_v4l2(index, size)
    except av.FFmpegError as error:
        raise HandspanError(f"camera {index}: cannot be opened ({_cause(error, index)})") from error


def _open_v4l2(index: int, size: tuple[int, int]) -> InputContainer:
    with suppress(OSError):
        if (_V4L2_DEVICES / f"video{index}" / "name").read_text().startswith(_PI_RECEIVERS):
            raise HandspanError(
                f"camera {index}: is a Raspberry Pi camera module, which only libcamera can read; run {_PI_COMMAND}"
            )
    # The driver itself picks the nearest size and rate.
    address, options = f"/dev/video{index}", _options(_Mode(*size, _FPS))
    try:
        # Uncompressed, USB 2 carries only about 10 frames a second at 1280x720.
        return open_container(address, options | {"input_format": "mjpeg"}, "v4l2")
    except av.error.ArgumentError:
        return open_container(address, options, "v4l2")


def _open_avfoundation(index: int, size: tuple[int, int]) -> InputContainer:
    address = f"{_device_name('avfoundation', index)}:none"
    # It lists its modes only on refusing one.
    modes = _modes(address, "avfoundation", {"video_size": "2x2"})
    return _open_nearest(address, "avfoundation", modes, size, {"pixel_format": "uyvy422"})


def _open_dshow(index: int, size: tuple[int, int]) -> InputContainer:
    address = f"video={_device_name('dshow', index)}"
    modes = _modes(address, "dshow", {"list_options": "true"})
    # PyAV cannot name a codec here. DirectShow takes the first format that reaches the rate, which is MJPG wherever
    # uncompressed video is too slow. A format's top rate may be above 30, so 30 itself is tried first.
    capped = [mode._replace(fps=_FPS) for mode in modes if mode.fps > _FPS]
    return _open_nearest(address, "dshow", modes + capped, size, {})


def _device_name(format: str, index: int) -> str:
    cameras = [
        device
        for device in av.enumerate_input_devices(format)
        # AVFoundation numbers the screens after the cameras.
        if "video" in device.media_types and not device.description.startswith("Capture screen")
    ]
    if index >= len(cameras):
        found = ", ".join(f"{number} is {camera.description}" for number, camera in enumerate(cameras))
        raise HandspanError(f"camera {index}: cannot be opened (it is absent; {found or 'no camera is connected'})")
    return cameras[index].name


def _modes(address: str, format: str, options: dict[str, str]) -> list[_Mode]:
    """FFmpeg gives a device's modes only in its log."""
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        with av.logging.Capture() as log, suppress(av.FFmpegError):
            open_container(address, options, format).close()
    finally:
        av.logging.set_level(level)
    found = re.findall(_MODE_PATTERNS[format], "".join(message for _, _, message in log))
    return [_Mode(int(width), int(height), float(fps)) for width, height, fps in found]


def _open_nearest(
    address: str, format: str, modes: list[_Mode], size: tuple[int, int], options: dict[str, str]
) -> InputContainer:
    def distance(mode: _Mode) -> tuple[bool, float, float]:
        sides = abs(math.log(mode.width / size[0])) + abs(math.log(mode.height / size[1]))
        return mode.fps < _LOWEST_GOOD_FPS, sides, abs(mode.fps - _FPS)

    for mode in sorted({mode for mode in modes if min(mode) > 0}, key=distance)[:_MODES_TRIED]:
        with suppress(av.FFmpegError):
            return open_container(address, options | _options(mode), format)
    # The device's own choice. AVFoundation's default rate, 29.97, suits few cameras.
    rate = {"framerate": str(_FPS)} if format == "avfoundation" else {}
    return open_container(address, options | rate | _NO_PROBE, format)


def _options(mode: _Mode) -> dict[str, str]:
    return {"video_size": f"{mode.width}x{mode.height}", "framerate": f"{mode.fps:g}"} | _NO_PROBE


def _cause(error: av.FFmpegError, index: int) -> str:
    if sys.platform == "linux":
        if isinstance(error, FileNotFoundError):
            return f"it is absent: there is no /dev/video{index}"
        if isinstance(error, PermissionError):
            return "access is denied; join the `video` group"
        if error.errno == errno.EBUSY:
            return "another program is using it"
        return f"/dev/video{index} gives no video, and a webcam's second device never does: {error.strerror}"
    return f"another program is using it, or the privacy settings deny access: {error.strerror}"
