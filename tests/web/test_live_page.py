"""Videos are played by the server, frame by frame, so a slow machine sees what a fast one does."""

import signal
from contextlib import ExitStack

import numpy as np
import pytest
from browsing import as_camera, opened, serving
from playwright.sync_api import expect
from support import HORNS, WAVE, encode, performed, photo, save_landmarks, write

from handspan.gestures.features import in_view
from handspan.gestures.taught import Taught
from handspan.synth.performance import SIZE, postures
from handspan.web.live.drafts import read_drafts, write_drafts
from handspan.web.live.guide import GUIDE_KEYS

FITS = """({
  overflows: document.documentElement.scrollWidth > innerWidth,
  blocksScrolling: [picture, mesh].some((canvas) => getComputedStyle(canvas).touchAction === "none"),
  leastText: Math.min(...[...guide.querySelectorAll("b, small")]
    .map((each) => parseFloat(getComputedStyle(each).fontSize))),
})"""
RECORDING = """({
  focus: document.activeElement.id,
  inView: [cue, stage].map((each) => each.getBoundingClientRect())
    .every((box) => box.top >= 0 && box.bottom <= innerHeight),
})"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("live")


@pytest.fixture(scope="module")
def address(folder):
    """Of plain `handspan live`."""
    with serving("live", folder=folder) as (address, _):
        yield address


@pytest.fixture(autouse=True)
def nothing_taught(folder):
    for path in folder.glob("my.gestures*"):
        path.unlink()


def still(path, keys, dimmed=1, **options):
    return encode(path, [photo(postures(keys)[0]) // dimmed] * 20, **options)


def recorded(folder, *takes):
    write_drafts(folder / "my.gestures.draft", [in_view(performed(keys, seed), SIZE) for keys, seed in takes])


def test_the_camera_shows_a_pose_on_the_hand_and_in_the_guide_and_says_when_it_is_dark(browser, camera, address):
    as_camera(still(camera.with_suffix(".mp4"), GUIDE_KEYS["open_palm"]), camera)
    with opened(browser, address, camera=True) as page:
        expect(page.get_by_label("skeleton: open_palm")).to_be_visible()
        expect(page.locator("#guide .made").first).to_contain_text("open palm")
        expect(page.locator("#guide li")).to_have_count(30)
        expect(page.locator("#hint")).to_be_empty()
        page.set_input_files("#file", still(camera.with_name("dark.mp4"), HORNS, dimmed=6))
        expect(page.locator("#hint")).to_contain_text("too dark")


def test_any_video_that_the_server_decodes_opens_even_twice(browser, address, tmp_path):
    video = still(tmp_path / "<b>old.avi", GUIDE_KEYS["thumbs_up"], codec="mpeg4")
    with opened(browser, address) as page:
        expect(page.locator("#notice")).to_contain_text("The camera was refused")
        expect(page.locator("#record")).to_be_disabled()
        with page.expect_file_chooser() as choosing:
            page.click("#notice >> text='Open a video'")
        choosing.value.set_files(video)
        expect(page.locator("#count")).to_have_text("1")
        expect(page.locator("#source")).to_have_text("<b>old.avi")
        # A browser reports no change when the file that is chosen is the one that it holds.
        assert page.input_value("#file") == ""
        page.set_input_files("#file", write(tmp_path / "notes.mp4", "no video"))
        expect(page.locator("#notice p")).to_contain_text("notes.mp4: is not")


def test_examples_are_dropped_singly_and_every_change_is_told_and_can_be_undone(browser, address, folder):
    name, file = "<img src=x onerror=alert(1)>", folder / "my.gestures"
    recorded(folder, (HORNS, 0), (WAVE, 0), (HORNS, 1))
    with opened(browser, address) as page:
        examples, status = page.locator("#examples canvas"), page.locator("#teach-status")
        page.get_by_label("Discard example 2").click()
        expect(examples).to_have_count(2)
        page.click("#discard")
        expect(status).to_have_text("Discarded 2 examples.")
        page.reload()
        page.click("text=Undo discarding 2 examples")
        expect(examples).to_have_count(2)
        page.fill("#name", name)
        seen = page.evaluate("teach.click(), !cue.hidden && cue.textContent")
        expect(status).to_contain_text(f"Learned {name} as a held pose, from 2 examples")
        expect(page.locator("#name")).to_have_value("")
        assert (seen, page.locator("main img").count()) == (f"Learning {name}…", 0)
        before = file.read_bytes()
        page.click("text=Undo teaching")
        page.click("text=Undo discarding 1 example")
        expect(examples).to_have_count(3)
        assert not file.exists()
        file.write_bytes(before)
        page.fill("#name", name.upper())
        page.click(f"text='Add to {name}'")
        expect(status).to_contain_text(f"Added 1 example to {name}")
        page.click("text=Undo adding 1 example")
        expect(page.locator("#taught")).to_contain_text("2 examples")
        assert file.read_bytes() == before


def test_a_damaged_file_is_named_and_left_alone_and_the_page_lives(browser, address, folder):
    file = write(folder / "my.gestures", "damaged")
    recorded(folder, (HORNS, 0))
    with opened(browser, address) as page:
        expect(page.locator("#teach-problem")).to_contain_text("my.gestures: ")
        page.fill("#name", "horns")
        page.click("#teach")
        expect(page.locator("#teach-status.problem")).to_contain_text("my.gestures: ")
        assert (file.read_text(), page.locator("#examples li").count()) == ("damaged", 1)
        file.unlink()
        expect(page.locator("#teach-problem")).to_be_empty()


def test_what_is_taught_outlasts_a_restart_and_every_tab_follows(browser, tmp_path):
    clip = save_landmarks(tmp_path / "horns.npz", performed(HORNS)[:36])
    with ExitStack() as stack:
        address, server = stack.enter_context(serving("live", clip, folder=tmp_path, port=None))
        page = stack.enter_context(opened(browser, address))
        page.click("#record")
        expect(page.locator("#examples li")).to_have_count(1)
        assert len(read_drafts(tmp_path / "my.gestures.draft")[0]) >= 35
        page.fill("#name", "horns")
        page.click("#teach")
        expect(page.locator("#events")).to_contain_text("horns")
        recorded(tmp_path, (WAVE, 0))
        server.send_signal(signal.SIGINT)
        expect(page.locator("#notice")).to_contain_text("handspan has stopped")
        assert (server.wait(), "Traceback" in server.stderr.read()) == (130, False)
        assert not page.evaluate("discard.focus(), document.activeElement === discard")

        assert stack.enter_context(serving("live", clip, folder=tmp_path, port=None))[0] == address
        expect(page.locator("#notice")).to_be_hidden()
        expect(page.locator("#examples li")).to_have_count(1)
        other = stack.enter_context(opened(browser, address))
        expect(other.locator("#events")).to_contain_text("horns")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_label("Remove horns").click()
        expect(other.locator("#taught li")).to_have_count(0)
        other.evaluate("events.replaceChildren()")
        expect(other.locator("#events b").nth(1)).to_be_visible()
        assert "horns" not in other.inner_text("#events") and not Taught.load(tmp_path / "my.gestures").names


def test_the_target_the_card_and_the_row_follow_the_hand_and_small_screens_work(browser, tmp_path):
    def at(keys, tip):
        """The keys' landmarks, moved so that the index fingertip starts at that fraction of the panel."""
        points = performed(keys)
        points[..., :2] += (0.5 + 0.7 * (np.array(tip) - 0.5)) * SIZE - points[0, 8, :2]
        return points

    apart, _, closed, *_ = GUIDE_KEYS["pinch"]
    drag = [apart, apart, closed, closed, closed._replace(x=-0.1), closed._replace(x=-0.1), apart._replace(x=-0.1)]
    gap = np.full((20, 21, 3), np.nan)
    parts = [at(GUIDE_KEYS["one"], (0.25, 0.38)), gap, at(drag, (0.72, 0.4)), gap, performed(GUIDE_KEYS["swipe_left"])]
    clip = save_landmarks(tmp_path / "try.npz", np.concatenate(parts))
    with serving("live", clip, folder=tmp_path) as (address, _), opened(browser, address) as page:
        expect(page.locator("#hits")).not_to_have_text("0")
        expect(page.locator("#row .current")).not_to_have_text("5")
        assert int(page.inner_text("#row .current")) > 5
        assert float(page.evaluate("card.style.getPropertyValue('--x')")) < 0.65

        for width in (390, 880):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(FITS) == {"overflows": False, "blocksScrolling": False, "leastText": 13}
            page.evaluate("record.scrollIntoView(), record.focus()")
            page.keyboard.press("Enter")
            assert page.evaluate(RECORDING) == {"focus": "record", "inView": True}
            page.evaluate("record.textContent === 'Cancel' && record.click()")


def test_the_signing_hand_is_recorded_and_not_the_hanging_one(browser, data, tmp_path):
    video = data / "video/signs/milk.mkv"
    with serving("live", video, folder=tmp_path) as (address, _), opened(browser, address) as page:
        page.click("#record")
        expect(page.locator("#examples li")).to_have_count(1)
    (example,) = read_drafts(tmp_path / "my.gestures.draft")
    # The hanging hand is right of the middle.
    assert np.nanmax(example[..., 0, 0]) < 0
