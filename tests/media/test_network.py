"""RTSP and HTTP sources, against small servers on loopback."""

import base64
import io
import shutil
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
import time
import traceback
from contextlib import closing, contextmanager, suppress
from itertools import count, islice
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import Image
from support import encode, json_lines, run

from handspan import HandspanError, frames
from handspan.media import network
from handspan.media.background import end_live_sources
from handspan.media.source import is_photo, parse_sources, source_name
from handspan.media.urls import hide_credentials

SECRET = "hunter2"
LOGIN = base64.b64encode(f"admin:{SECRET}".encode()).decode()
CHALLENGE = '401 Unauthorized\r\nWWW-Authenticate: Basic realm="camera"\r\n'
SDP = (
    "v=0\r\nc=IN IP4 127.0.0.1\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\n"
)


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.delenv(name, raising=False)


def shown(number):
    """Its shade tells the frame's number."""
    return np.full((48, 64, 3), number % 60 * 4, np.uint8)


def number_of(frame):
    return round(frame.image.mean() / 4)


def paced(length, fps=30):
    start = time.monotonic()
    for number in islice(count(), length):
        time.sleep(max(0, start + number / fps - time.monotonic()))
        yield number


def requests(peer):
    while lines := list(iter(lambda: peer.rfile.readline().decode().strip(), "")):
        yield *lines[0].split()[:2], dict(line.split(": ", 1) for line in lines[1:])


def http(body):
    """`body` gets a function that sends bytes, and the path."""

    def serve(peer):
        for _, path, headers in islice(requests(peer), 1):
            if LOGIN not in headers.get("Authorization", ""):
                return peer.wfile.write(f"HTTP/1.0 {CHALLENGE}Connection: close\r\n\r\n".encode())
            peer.wfile.write(b"HTTP/1.0 200 OK\r\n")
            body(peer.wfile.write, path)

    return "http", serve


def files(folder):
    def body(send, path):
        content = (folder / path[1:]).read_bytes()
        send(f"Content-Length: {len(content)}\r\n\r\n".encode() + content)

    return http(body)


def mjpeg(length=None, fps=30):
    def body(send, _):
        send(b"Content-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")
        for number in paced(length, fps):
            Image.fromarray(shown(number)).save(jpeg := io.BytesIO(), "JPEG")
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
            send(head.encode() + jpeg.getvalue() + b"\r\n")

    return http(body)


def rtsp(length=None):
    def play(send):
        def interleave(packet):
            is_report = 200 <= packet[1] <= 204
            send(struct.pack(">cBH", b"$", is_report, len(packet)) + packet)

        with av.open(SimpleNamespace(write=interleave), "w", "rtp", buffer_size=1400) as container:
            stream = container.add_stream("libx264", 30, {"tune": "zerolatency", "x264-params": "repeat-headers=1"})
            stream.codec_context.width, stream.codec_context.height = 64, 48
            for number in paced(length):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(shown(number), "rgb24")))

    def serve(peer):
        for method, _, headers in requests(peer):
            status, body = "200 OK\r\nSession: 1\r\n", SDP * (method == "DESCRIBE")
            if LOGIN not in headers.get("Authorization", ""):
                status, method, body = CHALLENGE, None, ""
            if method == "SETUP":
                status += f"Transport: {headers['Transport']}\r\n"
            peer.wfile.write(
                f"RTSP/1.0 {status}CSeq: {headers['CSeq']}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            if method == "PLAY":
                return play(peer.wfile.write)

    return "rtsp", serve


@contextmanager
def serving(scheme, serve, path="live", tls=None):
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(OSError, av.FFmpegError):
                serve(self)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        if tls:
            server.socket, scheme = tls.wrap_socket(server.socket, server_side=True), f"{scheme}s"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"{scheme}://admin:{SECRET}@127.0.0.1:{server.server_address[1]}/{path}"
        finally:
            server.shutdown()


def refusal(url):
    with pytest.raises(HandspanError) as caught:
        list(frames(url))
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert not isinstance(caught.value.__context__, av.FFmpegError)
    return str(caught.value)


@pytest.mark.parametrize("camera", [rtsp(), mjpeg(fps=10)], ids=["rtsp", "mjpeg"])
def test_a_slow_reader_gets_the_newest_frame_at_its_true_time(camera):
    with serving(*camera) as url, closing(frames(url)) as stream:
        first = list(islice(stream, 3))[-1]
        time.sleep(1)
        later = next(stream)
    sent = (number_of(later) - number_of(first)) % 60
    assert sent == (later.index - first.index) % 60 > 5
    assert later.time - first.time == pytest.approx(sent / (30 if camera[0] == "rtsp" else 10), abs=0.25)


@pytest.mark.parametrize("camera", [rtsp(20), mjpeg(20)], ids=["rtsp", "mjpeg"])
def test_it_reconnects_and_time_goes_on_across_the_gap(camera):
    found = []
    with serving(*camera) as url, closing(frames(url)) as stream:
        while not found or found[-1].index < 25:
            found.append(next(stream))
    steps = np.diff([frame.time for frame in found])
    assert steps.min() > 0 and steps.max() > 0.4


def test_a_camera_that_stays_away_is_given_up_or_can_be_stopped(monkeypatch):
    with serving(*mjpeg(10)) as url:
        stopped, given_up = frames(url), frames(url)
        next(stopped)
        end_live_sources()
        assert len(list(stopped)) <= 1
        next(given_up)
    monkeypatch.setattr(network, "RECONNECT_SECONDS", 0.7)
    with pytest.raises(HandspanError, match=r"/live: has sent no frame for 0.7 seconds \(Connection refused\)"):
        list(given_up)


def test_faults_are_named_without_the_password(monkeypatch):
    for camera in (rtsp(), mjpeg()):
        with serving(*camera) as url:
            assert "password is missing or wrong" in refusal(url.replace("admin", "guest"))
        assert refusal(url) == f"{source_name(url)}: cannot be read (Connection refused)"
    with serving(*http(lambda send, _: send(b"Content-Length: 19\r\n\r\n<html>Log in</html>"))) as url:
        assert "not a video" in refusal(url)
    monkeypatch.setattr(network, "TIMEOUT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        for scheme in ("rtsp", "http"):
            assert "no answer" in refusal(f"{scheme}://admin:{SECRET}@127.0.0.1:{mute.getsockname()[1]}/")


@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
def test_a_file_on_a_server_gives_every_frame_once(tmp_path, name):
    encode(tmp_path / name, list(map(shown, range(50))))
    with serving(*files(tmp_path), name) as url:
        assert list(map(number_of, frames(url))) == list(range(50))


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
@pytest.mark.parametrize("camera", [rtsp(), mjpeg()], ids=["rtsps", "https"])
def test_a_certificate_must_be_trusted(tmp_path, monkeypatch, camera):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=127.0.0.1 -addext"
    subprocess.run([*command.split(), "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with serving(*camera, tls=tls) as url:
        with pytest.raises(HandspanError, match="certificate"):
            next(frames(url))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        assert next(frames(url)).size == (64, 48)


def test_a_servers_playlist_cannot_read_local_files(tmp_path):
    local = encode(tmp_path / "private.ts", [shown(0)] * 5)
    (tmp_path / "a.m3u8").write_text(
        f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{local.as_uri()}\n#EXT-X-ENDLIST\n"
    )
    with serving(*files(tmp_path), "a.m3u8") as url:
        assert "cannot be read" in refusal(url)


def test_results_hold_no_credentials(tmp_path):
    encode(tmp_path / "a.mkv", [shown(0)] * 3)
    with serving(*files(tmp_path), "a.mkv") as url:
        result = run("track", url, "--json", "-o", tmp_path / "a.csv")
    assert [line["source"] for line in json_lines(result.stdout)] == [url.replace(f"admin:{SECRET}@", "")] * 3
    assert SECRET not in result.stderr + (tmp_path / "a.csv").read_text()


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("rtsp://admin:p@ss:1@127.0.0.1:554/main", "rtsp://127.0.0.1:554/main"),
        ("rtsp://admin:pa/ss@127.0.0.1/main", "rtsp://..."),
        ("http://127.0.0.1/video.jpg?user=a&pwd=b@c", "http://..."),
        ("http://[::1]:81/video.jpg?token=b&channel=2", "http://[::1]:81/video.jpg?channel=2"),
        ("rtsp://127.0.0.1/user=a_password=b_channel=1_stream=0.sdp", "rtsp://127.0.0.1?channel=1&stream=0"),
    ],
)
def test_names(url, name):
    assert source_name(url) == name
    assert hide_credentials(f"{url}: is absent") == f"{name}: is absent"
    assert parse_sources([url], 30) == [url] and not is_photo(url)


@pytest.mark.parametrize("url", [f"ftp://admin:{SECRET}@127.0.0.1/a", f"rtsp://127.0.0.1:{SECRET}/b@127.0.0.1/a"])
def test_other_addresses_are_refused_at_the_call(url):
    with pytest.raises(HandspanError, match="address") as caught:
        frames(url)
    assert SECRET not in str(caught.value)
