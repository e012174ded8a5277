import json
import shutil
from urllib.parse import urlsplit

import numpy as np
import pytest
from browsing import opened, serving
from PIL import Image
from playwright.sync_api import expect
from support import depth_of, mean_error, save_pair, shown, write

from handspan.core.skeleton import JOINTS
from handspan.synth.performance import CAMERA

FRAMES = 9
INTRINSICS = ",".join(map(str, CAMERA.values))
ON_SCREEN = """async ([x, y]) => {
  const { view } = (await import("./annotate.js")).viewport, box = depth.getBoundingClientRect();
  const zoom = box.height / view.height;
  return [box.left + box.width / 2 + (x - view.x) * zoom, box.top + box.height / 2 + (y - view.y) * zoom];
}"""
DEPTH_COLOURS = """() => {
  const { data } = depth.getContext("2d").getImageData(0, 0, depth.width, depth.height), counts = new Map();
  for (let at = 0; at < data.length; at += 4) {
    const colour = [0, 1, 2].map((channel) => data[at + channel] >> 4).join();
    if (data[at + 3]) counts.set(colour, (counts.get(colour) ?? 0) + 1);
  }
  return [...counts.values()];
}"""


class Annotating:
    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.wait()

    def wait(self):
        self.page.wait_for_selector("body[aria-busy=false]")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.wait()

    def go(self, frame):
        self.page.fill("#index", str(frame))
        self.page.locator("#index").blur()
        self.wait()
        expect(self.page.locator("#name")).to_have_text(str(frame))

    def select(self, joint):
        self.page.locator("#joints li").nth(JOINTS.index(joint)).click()

    def click(self, pixel, times=1):
        self.page.mouse.click(*self.page.evaluate(ON_SCREEN, list(map(float, pixel))), click_count=times)
        self.wait()

    @property
    def shown(self):
        hand = self.page.evaluate("import('./annotate.js').then(({ state }) => state.hands[0])")
        return {key: np.array(hand[key]) for key in ("joints", "pixels", "visible")}

    @property
    def labelled(self):
        return sorted(int(path.stem) for path in (self.folder / "annotations").glob("*.json"))

    def file(self, frame):
        return json.loads((self.folder / f"annotations/{frame}.json").read_text())

    def saved(self, frame):
        return self.file(frame)["hands"][0]


@pytest.fixture(scope="module")
def served(browser, tmp_path_factory):
    """Each test has frames of its own. In the first, a bar hides the fingertips; the second is a far, sloping wall."""
    folder = tmp_path_factory.mktemp("frames")
    save_pair(folder, 1, shown())
    for frame in range(2, FRAMES + 1):
        for kind in ("rgb", "depth"):
            shutil.copy(folder / f"1_{kind}.png", folder / f"{frame}_{kind}.png")
    barred = depth_of(shown())
    barred[:190] = 0.3
    for frame, depth in ((1, barred), (2, np.linspace(1, 3, 480)[:, None].repeat(640, 1))):
        Image.fromarray((1000 * depth).astype(np.uint16)).save(folder / f"{frame}_depth.png")
    write(folder / "3_mask.png", "")
    with serving("annotate", folder, "--intrinsics", INTRINSICS) as (address, _), opened(browser, address) as page:
        yield Annotating(page, folder)


def test_a_hidden_joint_stays_hidden_and_does_not_take_the_depth_in_front(served):
    served.go(1)
    before = served.shown
    assert not before["visible"][12]
    served.select("middle_tip")
    served.click(before["pixels"][12] + (8, 0))
    expect(served.page.locator("#joints .chosen")).to_contain_text("clicked, hidden")
    assert mean_error(np.array(served.saved(1)["joints"]), before["joints"]) < 0.005


def test_the_depth_keeps_its_colours_around_a_hand_that_is_not_placed(served):
    served.go(2)
    served.press("0", "n", "ArrowRight", "ArrowLeft")
    expect(served.page.locator("#state")).to_contain_text("not placed")
    counts = served.page.evaluate(DEPTH_COLOURS)
    assert max(counts) < 0.3 * sum(counts)


def test_keys_after_a_click_act_on_that_joint_and_a_double_click_places_one(served):
    served.go(3)
    expect(served.page.locator("#notes")).to_contain_text("3_mask.png")
    wrist, thumb = served.shown["pixels"][:2]
    served.click(wrist - (0, 15), times=2)
    assert list(served.saved(3)["clicks"]) == ["wrist"]
    served.click(thumb - (0, 12))
    served.press("v")
    assert (list(served.saved(3)["clicks"]), served.saved(3)["flagged"]) == (["wrist", "thumb_cmc"], ["thumb_cmc"])
    served.press("Backspace")
    assert list(served.saved(3)["clicks"]) == ["wrist"]
    served.press(*["Control+z"] * 4)
    assert 3 not in served.labelled


def test_a_click_on_a_dot_only_selects_it_and_a_drag_moves_it(served):
    served.go(4)
    tip, mouse = served.shown["pixels"][8], served.page.mouse
    served.click(tip)
    expect(served.page.locator("#joints .chosen")).to_contain_text("index tip")
    assert 4 not in served.labelled
    mouse.down()
    mouse.move(*served.page.evaluate(ON_SCREEN, (tip + 10).tolist()), steps=3)
    mouse.up()
    served.wait()
    assert list(served.saved(4)["clicks"]) == ["index_tip"]
    assert np.allclose(served.saved(4)["clicks"]["index_tip"], tip + 10, atol=1)


def test_a_joint_is_saved_under_its_click_and_the_estimate_comes_back_after_a_reload(served):
    served.go(5)
    estimate = served.shown
    for joint, pixel in (("index_mcp", estimate["pixels"][5]), ("middle_mcp", estimate["pixels"][9] + (75, 25))):
        served.select(joint)
        served.click(pixel)
    assert np.allclose(CAMERA.project(np.array(served.saved(5)["joints"][9])), pixel, atol=1)
    expect(served.page.locator("#joints .chosen")).to_contain_text("mm off")
    served.page.reload()
    served.wait()
    for joint in ("index_mcp", "middle_mcp"):
        served.select(joint)
        served.press("Backspace")
    assert mean_error(np.array(served.saved(5)["joints"]), estimate["joints"]) < 0.002
    served.press("0", "r")
    assert 5 not in served.labelled and np.allclose(served.shown["joints"], estimate["joints"], atol=1e-4)


def test_holding_enter_accepts_one_frame(served):
    served.go(6)
    for _ in range(4):
        served.page.keyboard.down("Enter")
        served.wait()
    served.page.keyboard.up("Enter")
    assert [frame for frame in served.labelled if 6 <= frame <= 9] == [6]


def test_a_restart_corrects_the_camera_and_leads_to_what_is_missing(browser, served, tmp_path):
    for frame in range(1, 5):
        shutil.copy(served.folder / "2_depth.png", tmp_path / f"{frame}_depth.png")
    with serving("annotate", tmp_path, "--intrinsics", "900,900,320,240") as (address, server):
        port = urlsplit(address).port
        with opened(browser, address) as page:
            user = Annotating(page, tmp_path)
            expect(page.locator("#camera")).to_contain_text("fx 900")
            user.press("Enter", "k", "Enter")
            expect(page.locator("#key")).to_have_text("2 labelled1 to do1 skipped")
            server.terminate()
            server.wait()
            expect(page.locator("#notice")).to_contain_text("handspan has stopped")
            with serving("annotate", tmp_path, "--intrinsics", "600,600,320,240", port=port):
                expect(page.locator("#camera")).to_contain_text("fx 600")
                expect(page.locator("#notes")).to_contain_text("converted the labels of 2 frames")
                expect(page.locator("#name")).to_have_text("4")
                page.click("#strip", position={"x": 5, "y": 9})
                expect(page.locator("#name")).to_have_text("1")
                user.press("u", "0", "u")
                expect(page.locator("#name")).to_have_text("2")
                user.press("0", "u")
                expect(page.locator("#state")).to_have_text("Every frame is labelled")
    assert {user.file(frame)["camera"][0] for frame in range(1, 5)} == {600}
