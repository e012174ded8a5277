"""Running a page's server, and Chromium with a clip as its camera. The tests use this too."""

import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from playwright.sync_api import Page, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@contextmanager
def serving(*arguments: object, folder: Path | None = None) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    command = [sys.executable, "-m", "handspan", *map(str, arguments), "--no-browser"]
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
def browsing(address: str, camera: Path | None = None) -> Iterator[Page]:
    """Without a `camera`, the browser refuses it. A script's error on the page fails the block."""
    flags = ["--use-fake-device-for-media-stream", "--disable-gpu", "--disable-background-networking"]
    flags += (
        ["--use-fake-ui-for-media-stream", f"--use-file-for-fake-video-capture={camera}"]
        if camera
        else ["--deny-permission-prompts"]
    )
    with sync_playwright() as playwright:
        browser, errors = playwright.chromium.launch(executable_path=CHROMIUM, args=flags), []
        page = browser.new_page(viewport={"width": 1400, "height": 800})
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        yield page
        assert not errors, errors
