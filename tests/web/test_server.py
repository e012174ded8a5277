import http.client
import json
import socket
from urllib.parse import urlsplit

import numpy as np
import pytest
from browsing import serving
from support import assert_refused, run
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from handspan.export.drawing import jpeg
from handspan.web.messages import MAX_MESSAGE_BYTES


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with serving("live", folder=tmp_path_factory.mktemp("live")) as (address, _):
        assert urlsplit(address).hostname == "127.0.0.1"
        yield urlsplit(address).netloc


def status(host, path, **headers):
    link = http.client.HTTPConnection(host)
    link.request("GET", path, headers=headers)
    return link.getresponse().status


def opened(host, origin=None):
    return connect(f"ws://{host}/link", origin=origin, proxy=None, max_size=None)


def ask(link, request, payload=b""):
    text = request if isinstance(request, bytes) else json.dumps(request).encode()
    link.send(len(text).to_bytes(4, "little") + text + payload)
    reply = link.recv()
    return json.loads(reply[4 : 4 + int.from_bytes(reply[:4], "little")])


def test_only_its_own_address_and_files_are_served(host):
    assert status(host, "/") == status(host, "/live.js") == 200
    assert status(host, "/", Host="other.test") == status(host, "/", Origin="http://other.test") == 403
    assert {status(host, path) for path in ("/../server.py", "/%2e%2e/server.py", "//etc/passwd")} == {404}


@pytest.mark.parametrize("origin", [None, "null", "http://other.test", "http://127.0.0.1:1"])
def test_no_other_site_can_connect(host, origin):
    with pytest.raises(InvalidStatus, match="403"):
        opened(host, origin)


def test_bad_messages_get_an_error_and_harm_nothing(host):
    image = {"type": "image", "time": 5}
    black = jpeg(np.zeros((8, 8, 3), np.uint8), 8)
    bad = [b"", b"\xff", b"[" * 4000, {"type": "x"}, image, image | {"time": -1}, {"type": "next"}]
    with opened(host, f"http://{host}") as link:
        assert all(
            "error" in ask(link, request)
            for request in [*bad, {"type": "teach", "name": "x"}, {"type": "chunk"}, {"type": "undo"}]
        )
        assert ask(link, image, black)["hands"] == []
        assert "never decrease" in ask(link, image | {"time": 1}, black)["error"]


def test_size_and_rate_are_limited(host):
    with opened(host, f"http://{host}") as link, pytest.raises(ConnectionClosed):
        ask(link, {}, bytes(MAX_MESSAGE_BYTES))
    with opened(host, f"http://{host}") as link, pytest.raises(ConnectionClosed, match="messages a second"):
        for _ in range(20_000):
            ask(link, {})


def test_a_bad_file_or_port_is_refused_before_any_page(tmp_path):
    assert_refused(run("live", tmp_path / "none.mp4", "--no-browser"), "none.mp4")
    assert_refused(run("live", "--fps", 10, "--no-browser"), "--fps")
    assert_refused(run("live", "--only-taught", "--model", "m.npz", "--no-browser"), "--model", "no effect")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_refused(run("live", "--port", taken.getsockname()[1], "--no-browser"), "--port")
