import signal

import pytest
from browsing import CHROMIUM, as_camera, browsing, serving
from playwright.sync_api import expect
from support import HORNS, SAMPLE_GESTURES

from handspan.gestures.taught import Taught
from handspan.synth.performance import VIDEO, write_video

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
expect.set_options(timeout=30_000)


def test_the_camera_gives_events_and_a_stopped_server_is_plain(tmp_path):
    with serving("live") as (address, server), browsing(address, as_camera(VIDEO, tmp_path / "camera.y4m")) as page:
        for gesture in SAMPLE_GESTURES:
            expect(page.locator("#events")).to_contain_text(gesture)
        expect(page.locator("#guide li")).to_have_count(13)
        assert int(page.inner_text("#rate")) > 0 < int(page.inner_text("#lag"))
        server.send_signal(signal.SIGINT)
        expect(page.locator("#notice")).to_contain_text("handspan has stopped")
        assert (server.wait(10), "Traceback" in server.stderr.read()) == (130, False)


def test_a_refused_camera_is_plain_and_a_file_still_plays():
    with serving("live") as (address, _), browsing(address) as page:
        expect(page.locator("#notice")).to_contain_text("The camera was refused")
        page.set_input_files("#file", VIDEO)
        expect(page.locator("#events")).to_contain_text("point_one_finger")


def test_a_gesture_is_taught_on_a_played_file_and_names_stay_text(tmp_path):
    name, video = "<img src=x onerror=alert(1)>", tmp_path / "<b>horns.mp4"
    write_video(video, HORNS * 4)
    with serving("live", video, folder=tmp_path) as (address, _), browsing(address) as page:
        expect(page.locator("#source")).to_contain_text("<b>horns.mp4")
        page.click("#record")
        expect(page.locator("#teach-status")).to_contain_text("1 of about 5")
        page.fill("#name", name)
        page.click("#teach")
        expect(page.locator("#teach-status")).to_contain_text(f"Learned {name} as a held pose")
        expect(page.locator("#events")).to_contain_text(name)
        assert (Taught.load(tmp_path / "my.gestures").names, page.locator("main img").count()) == ([name], 0)
        page.on("dialog", lambda dialog: dialog.accept())
        page.click("#taught button")
        expect(page.locator("#taught li")).to_have_count(0)
