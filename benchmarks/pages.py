"""The pages' speed in Chromium.

python benchmarks/pages.py
python benchmarks/pages.py docs/live.jpg    # only a screenshot
"""

import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from browsing import as_camera, browsing, serving
from measuring import DATA, nobody_gesturing, row, signs, table

from handspan.core.skeleton import JOINTS
from handspan.core.skeletons import HANDSPAN
from handspan.datasets.depth import DEPTH_SETS
from handspan.labelling.editor import Editor
from handspan.synth.performance import VIDEO


def live(name: str, camera: Path) -> None:
    """A row for the page with this video as its camera. Lag runs from taking a frame to having its results."""
    began = time.perf_counter()
    with serving("live", folder=camera.parent) as (address, server):
        served = time.perf_counter() - began
        with browsing(address, camera) as page:
            page.wait_for_timeout(14_000)
            timings = page.evaluate("import('./live/feed.js').then((live) => live.timings)")[1:]
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1])
    now, lag, tracking = np.array([(each["now"], each["lag"], each["tracking"]) for each in timings]).T
    rate, added = 1000 / np.diff(now).mean(), np.percentile(lag - tracking, [50, 95])
    row(name, served, rate, *added, np.percentile(lag, 99), peak / 1024)


def screenshot(path: str, work: Path) -> None:
    """The page playing the demo's synthetic video, as in docs/live.jpg."""
    shutil.copy(VIDEO, work)
    with serving("live", VIDEO.name, folder=work) as (address, _), browsing(address) as page:
        page.locator("#events", has_text="throw_left").wait_for()
        page.locator("#making", has_text="point_one_finger").wait_for()
        page.get_by_label("skeleton: one").wait_for()
        page.screenshot(path=path, quality=88)


def clicks(folder: Path, work: Path) -> None:
    """Clicking a CVAR sequence's labelled joints one by one, from our estimate and from nothing."""
    samples = {sample.depth_path.name: sample for sample in DEPTH_SETS["cvar"].samples(folder)}
    editor, seconds, errors = Editor(folder, work / "labels", DEPTH_SETS["cvar"].camera, None), [], {}
    pairs = editor.store.pairs
    for index in [index for index, pair in enumerate(pairs) if pair.depth and pair.depth.name in samples][::20]:
        truth = samples[pairs[index].depth.name].hands[0].convert(HANDSPAN).joints
        for start in ("estimate", "blank"):
            editor.open(index)
            if start == "blank" or len(editor.drafts) != 1:
                editor.clear()
                editor.add_hand()
            if editor.drafts[0].posture.left:
                editor.switch_side(0)
            for count, joint in enumerate([8, 4, 5, 17, 12, 20, 2, 16], 1):
                pixel = editor.view.camera.project(truth[joint])
                began = time.perf_counter()
                editor.place(0, JOINTS[joint], tuple(pixel.tolist()))
                seconds.append(time.perf_counter() - began)
                found = editor.drafts[0].label(editor.view).joints
                errors.setdefault((start, count), []).append(np.linalg.norm(found - truth, axis=1)[1:].mean())
    median, worst = 1000 * np.percentile(seconds, [50, 99])
    print(f"\nannotate: a click's fit and save take {median:.1f} ms, or {worst:.1f} at the 99th percentile")
    for start in ("estimate", "blank"):
        print(
            f"  from {start}, after 1 to 8 clicks, mm:",
            *(f"{1000 * np.mean(errors[start, n]):.0f}" for n in range(1, 9)),
        )


def main(work: Path) -> None:
    cameras = {
        "the demo": VIDEO,
        "320x240 at 10": signs(work, "320x240", 10),
        "640x480 at 30": signs(work),
        "1280x720 at 120": signs(work, "1280x720", 120, 2),
        "3840x2160 at 30": signs(work, "3840x2160", 30, 2),
        "no hands": nobody_gesturing(work),
    }
    added = ("added to tracking and recognition, ms: median", "95%")
    table("`live`'s camera", "served in, s", "frames a second", *added, "whole lag, 99%", "server's MB")
    for name, video in cameras.items():
        live(name, as_camera(video, work / "camera.y4m"))
    clicks(DATA / "depth/CVAR/P4", work)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        screenshot(sys.argv[1], Path(name)) if sys.argv[1:] else main(Path(name))
