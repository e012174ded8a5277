"""Addresses and standard input pass through the command line, and passwords go no further."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from support import encode, json_lines, photo, run, shown, write


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("served") / "clip.mkv", [photo(shown())] * 3)


def test_an_address_is_stored_without_its_credentials(tmp_path, clip):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=clip.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        place = f"127.0.0.1:{server.server_port}/clip.mkv"
        result = run("track", f"http://me:secret@{place}?key=secret", "--json", "-o", tmp_path / "a.csv")
        server.shutdown()
    assert {line["source"] for line in json_lines(result.stdout)} == {f"http://{place}"}
    assert "secret" not in result.stdout + result.stderr + (tmp_path / "a.csv").read_text()


@pytest.mark.parametrize("before", [(), ("demo",), ("depth",), ("batch", "track", "-o", "out")])
def test_a_misplaced_address_is_not_echoed(tmp_path, before):
    result = run(*before, "rtsp://me:secret@127.0.0.1:1/stream", cwd=tmp_path)
    assert "127.0.0.1" in result.stderr
    assert "secret" not in result.stdout + result.stderr


def test_standard_input_is_timed_by_fps(clip):
    with clip.open("rb") as stream:
        lines = json_lines(run("track", "-", "--fps", 10, "--json", stdin=stream).stdout)
    assert [(line["source"], line["time"]) for line in lines] == [("-", 0), ("-", 0.1), ("-", 0.2)]


def test_a_folders_other_files_are_counted(tmp_path):
    write(tmp_path / "a.jpg", "no image")
    write(tmp_path / "b.cr2", "raw")
    assert "left out 1 file of another kind (.cr2)" in run("track", tmp_path).stderr
