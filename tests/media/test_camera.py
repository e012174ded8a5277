"""Cameras, with a stand-in for FFmpeg's devices that answers as their source code does. Decoding is real."""

import errno
import pickle
import sys
import threading
import time
from contextlib import closing
from itertools import islice
from types import SimpleNamespace
from unittest import mock

import av
import av.logging
import numpy as np
import pytest
from support import encode

from handspan import HandspanError, frames
from handspan.media import background, camera, camera_devices

RED = np.full((48, 64, 3), (250, 0, 0), np.uint8)
REAL_OPEN = av.open
# Size, top rate and codec, as a USB 2 webcam offers them.
MODES = [(640, 480, 30.00003, "raw"), (1280, 720, 10, "raw"), (1280, 720, 30.00003, "mjpeg"), (1920, 1080, 5, "raw")]


class Device:
    """Plays `script`: True is a frame, False a broken one, None an EAGAIN, an error number that error."""

    def __init__(self, folder):
        self.files = {
            "mjpeg": encode(folder / "mjpeg.avi", [RED], codec="mjpeg", pixels="yuvj422p"),
            "raw": encode(folder / "raw.avi", [RED], codec="rawvideo", pixels="yuyv422"),
        }
        self.script, self.modes, self.refusal = iter(lambda: True, None), MODES, 0
        self.opened, self.closed = None, threading.Event()

    def open(self, address, mode, format, options, **_):
        av.error.err_check(-self.refusal)
        self.opened = address, options.get("video_size"), self._codec(format, options)
        self._container = REAL_OPEN(str(self.files[self.opened[2]]))
        self.streams, self._packet = self._container.streams, next(self._container.demux())
        return self

    def _codec(self, format, options):
        if format == "v4l2":
            codec = options.get("input_format", "raw")
            av.error.err_check(0 if any(mode[3] == codec for mode in self.modes) else -errno.EINVAL)
            return codec
        rate = float(options.get("framerate", 0))
        for width, height, top, codec in self.modes if "list_options" not in options else ():
            if options.get("video_size") == f"{width}x{height}" and abs(rate - top) < 0.01:
                return codec
        for width, height, top, _ in self.modes:
            if format == "dshow":
                av.logging.log(av.logging.INFO, format, "  pixel_format=yuyv422")
                line = f"  min s={width}x{height} fps=5 max s={width}x{height} fps={top:g}"
            else:
                line = f"  {width}x{height}@[1.000000 {top:f}]fps\n"
            av.logging.log(av.logging.INFO, format, line)
        av.error.err_check(-errno.EIO)

    def demux(self):
        for step in self.script:
            time.sleep(0.005)
            if not isinstance(step, bool):
                av.error.err_check(-(step or errno.EAGAIN))
            yield self._packet if step else av.Packet(b"broken")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._container.close()
        self.closed.set()


@pytest.fixture
def device(tmp_path, monkeypatch):
    device = Device(tmp_path)
    monkeypatch.setattr(av, "open", device.open)
    monkeypatch.setattr(camera_devices, "_V4L2_DEVICES", tmp_path)
    monkeypatch.setattr(camera_devices, "sys", SimpleNamespace(platform="linux"))
    return device


def become(monkeypatch, platform, answers=(3,)):
    """Another system, with one camera. `answers` are macOS's permission statuses in turn; 0 is undecided."""
    camera_devices.sys.platform = platform
    listed = [("0", "Webcam", "video"), ("1", "Capture screen 0", "video"), ("0", "Microphone", "audio")]
    devices = [SimpleNamespace(name=name, description=text, media_types=[kind]) for name, text, kind in listed]
    monkeypatch.setattr(av, "enumerate_input_devices", lambda format: devices)
    library, statuses = (
        mock.MagicMock(AVAuthorizationStatusNotDetermined=0, AVAuthorizationStatusAuthorized=3),
        iter(answers),
    )
    library.AVCaptureDevice.authorizationStatusForMediaType_ = lambda _: next(statuses, answers[-1])
    monkeypatch.setitem(sys.modules, "AVFoundation", library)
    return library.AVCaptureDevice


@pytest.mark.parametrize(("modes", "codec"), [(MODES, "mjpeg"), (MODES[:1], "raw")])
def test_linux_gives_timed_rgb_from_mjpg_where_offered_and_releases_the_camera(device, modes, codec):
    device.modes = modes
    stream = frames(2, size=(1280, 720))
    found = list(islice(stream, 3))
    stream.close()
    assert device.closed.is_set() and device.opened == ("/dev/video2", "1280x720", codec)
    assert 0 <= found[0].time < found[1].time < found[2].time
    assert all(frame.size == (64, 48) and np.abs(frame.image - RED.astype(int)).max() < 6 for frame in found)


@pytest.mark.parametrize(("platform", "address"), [("darwin", "0:none"), ("win32", "video=0")])
@pytest.mark.parametrize(
    ("size", "mode"),
    [((600, 400), ("640x480", "raw")), ((1280, 720), ("1280x720", "mjpeg")), ((4000, 3000), ("1280x720", "mjpeg"))],
)
def test_the_nearest_size_with_a_usable_rate_is_chosen(device, monkeypatch, platform, address, size, mode):
    become(monkeypatch, platform)
    next(frames(0, size=size))
    assert device.opened == (address, *mode) and av.logging.get_level() is None


def test_a_link_to_a_linux_device_is_that_camera(device, tmp_path):
    (tmp_path / "by-id").symlink_to("/dev/video42")
    assert next(frames(tmp_path / "by-id")).size == (64, 48) and device.opened[0] == "/dev/video42"


def test_a_lazy_frame_can_be_pickled_after_the_camera_is_closed(device):
    with closing(frames(0)) as stream:
        frame = list(islice(stream, 2))[1]
    assert pickle.loads(pickle.dumps(frame)).image[0, 0, 0] > 240


def test_a_screen_is_no_camera(device, monkeypatch):
    become(monkeypatch, "darwin")
    with pytest.raises(HandspanError, match=r"camera 1: .*absent; 0 is Webcam\)"):
        next(frames(1))


def test_macos_is_asked_on_the_callers_thread_and_the_answer_awaited(device, monkeypatch):
    threads, system = [], become(monkeypatch, "darwin", (0, 0, 0, 3))
    system.requestAccessForMediaType_completionHandler_ = lambda *_: threads.append(threading.current_thread())
    assert next(frames(0)).size == (64, 48) and threads == [threading.current_thread()]
    become(monkeypatch, "darwin", (0, 0, 2))
    with pytest.raises(HandspanError, match="Privacy & Security, Camera"):
        frames(0)


def test_waits_and_broken_frames_are_passed_over_until_it_is_unplugged(device):
    device.script, found = iter([None, False, None, True, None, False, True, errno.ENODEV]), []
    with pytest.raises(HandspanError, match=r"camera 0: stopped sending frames \(No such device"):
        found.extend(frames(0))
    assert found[-1].index == 2 and all(frame.image[0, 0, 0] > 240 for frame in found)
    assert device.closed.is_set()


@pytest.mark.parametrize(
    ("refusal", "cause"), [(errno.ENOENT, "absent"), (errno.EBUSY, "another program"), (errno.EACCES, "`video` group")]
)
def test_a_refusal_names_its_cause(device, refusal, cause):
    device.refusal = refusal
    with pytest.raises(HandspanError, match=f"camera 3: cannot be opened .*{cause}"):
        next(frames(3))


@pytest.mark.parametrize("name", ["unicam-image", "rp1-cfe-csi2_ch0"])
def test_a_raspberry_pi_module_is_named(device, tmp_path, name):
    (tmp_path / "video0").mkdir()
    (tmp_path / "video0/name").write_text(name)
    with pytest.raises(HandspanError, match=r"Raspberry Pi.*rpicam-vid"):
        next(frames(0))


@pytest.mark.parametrize(("good", "cause"), [(0, "sends no frames"), (2, "stopped sending frames")])
def test_a_hung_driver_does_not_hang_the_caller(device, monkeypatch, good, cause):
    def hang():
        yield from [True] * good
        freed.wait(30)

    freed, device.script = threading.Event(), hang()
    monkeypatch.setattr(camera, "NEXT_FRAME_SECONDS" if good else "FIRST_FRAME_SECONDS", 0.1)
    monkeypatch.setattr(background, "_STOP_SECONDS", 0.1)
    with pytest.raises(HandspanError, match=cause):
        list(frames(0))
    freed.set()
    assert device.closed.wait(5)
