"""Running a page's server, and Chromium with a clip as its camera. The tests use this too."""

import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from playwright.sync_api import Browser, Page, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
# Milliseconds to wait for a page, which only a failure uses up.
PATIENCE = 120_000


@contextmanager
def serving(
    *arguments: object, folder: Path | None = None, port: int | None = 0
) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    command = [sys.executable, "-m", "handspan", *map(str, arguments), "--no-browser"]
    command += [] if port is None else ["--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=folder) as server:
        try:
            address = server.stdout.readline().strip()
            assert address, server.stderr.read()
            yield address, server
        finally:
            server.send_signal(signal.SIGINT)


def as_camera(video: Path, path: Path) -> Path:
    """Chromium's fake camera reads Y4M."""
    with av.open(str(video)) as source, av.open(str(path), "w", "yuv4mpegpipe") as target:
        stream = target.add_stream("wrapped_avframe", rate=source.streams.video[0].guessed_rate)
        given = source.streams.video[0].codec_context
        stream.codec_context.width, stream.codec_context.height = given.width, given.height
        for index, picture in enumerate(source.decode(video=0)):
            picture.pts, picture.time_base = index, stream.codec_context.time_base or picture.time_base
            target.mux(stream.encode(picture))
    return path


@contextmanager
def launched(camera: Path | None = None) -> Iterator[Browser]:
    """`camera` is read anew whenever a page starts the camera."""
    flags = ["--use-fake-device-for-media-stream", "--deny-permission-prompts"]
    flags += ["--disable-gpu", "--disable-background-networking"]
    flags += [f"--use-file-for-fake-video-capture={camera}"] if camera else []
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@contextmanager
def opened(browser: Browser, address: str, camera: bool = False, size: tuple[int, int] = (1400, 800)) -> Iterator[Page]:
    """Without `camera`, the browser refuses it. A script's error on the page fails the block."""
    viewport, errors = {"width": size[0], "height": size[1]}, []
    with browser.new_context(viewport=viewport, permissions=["camera"] * camera) as context:
        context.on("weberror", lambda error: errors.append(error.error))
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.goto(address)
        yield page
    assert not errors, errors


@contextmanager
def browsing(address: str, camera: Path | None = None) -> Iterator[Page]:
    """A page in a browser of its own."""
    with launched(camera) as browser, opened(browser, address, bool(camera)) as page:
        yield page
