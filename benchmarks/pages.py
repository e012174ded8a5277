"""The pages' speed in Chromium.

python benchmarks/pages.py [SCREENSHOT]
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from browsing import as_camera, browsing, serving

from handspan.core.camera import values_at
from handspan.core.skeleton import JOINTS
from handspan.core.skeletons import HANDSPAN
from handspan.datasets.depth import DEPTH_SETS
from handspan.labelling.editor import Editor
from handspan.synth.performance import VIDEO


def round_trips(video: Path, work: Path, screenshot: str | None = None) -> np.ndarray:
    """Milliseconds (N, 2) from taking each camera frame to having its results, and the tracker's share of them."""
    with serving("live") as (address, _), browsing(address, as_camera(video, work / "camera.y4m")) as page:
        page.wait_for_timeout(14_000)
        timings = page.evaluate("import('./live.js').then((live) => live.timings)")
        print(f"  {1000 * (len(timings) - 1) / (timings[-1]['now'] - timings[0]['now']):.1f} frames a second")
        if screenshot:
            page.locator("#making", has_text="point_two_fingers").wait_for()
            page.wait_for_timeout(500)
            page.screenshot(path=screenshot, quality=88)
    return np.array([(timing["lag"], timing["tracking"]) for timing in timings[-200:]])


def clicks(folder: Path, work: Path) -> None:
    """Clicking a CVAR sequence's labelled joints one by one, from our estimate and from nothing."""
    samples = {sample.depth_path.name: sample for sample in DEPTH_SETS["cvar"].samples(folder)}
    editor, seconds, errors = Editor(folder, work / "labels", DEPTH_SETS["cvar"].camera, None), [], {}
    for index in [index for index, pair in enumerate(editor.pairs) if pair.depth and pair.depth.name in samples][::20]:
        truth = samples[editor.pairs[index].depth.name].hands[0].convert(HANDSPAN).joints
        for start in ("estimate", "blank"):
            editor.open(index)
            if start == "blank" or len(editor.drafts) != 1:
                editor.clear()
                editor.add_hand()
            if editor.drafts[0].posture.left:
                editor.switch_side(0)
            for count, joint in enumerate([8, 4, 5, 17, 12, 20, 2, 16], 1):
                pixel = editor.view.camera.project(truth[joint])
                if truth[joint, 2] - values_at(editor.view.depth, pixel[None])[0] > 0.02:
                    editor.drafts = (replace(editor.drafts[0], flags={**editor.drafts[0].flags, JOINTS[joint]: False}),)
                began = time.perf_counter()
                editor.place(0, JOINTS[joint], tuple(pixel.tolist()))
                seconds.append(time.perf_counter() - began)
                found = editor.drafts[0].label(editor.view).joints
                errors.setdefault((start, count), []).append(np.linalg.norm(found - truth, axis=1)[1:].mean())
    median, worst = 1000 * np.percentile(seconds, [50, 99])
    print(f"annotate: a click's fit and save take {median:.1f} ms, or {worst:.1f} at the 99th percentile")
    for start in ("estimate", "blank"):
        print(
            f"  from {start}, after 1 to 8 clicks, mm:",
            *(f"{1000 * np.mean(errors[start, n]):.0f}" for n in range(1, 9)),
        )


def main(work: Path, screenshot: str | None = None) -> None:
    data = Path(os.environ["HANDSPAN_DATA"])
    for video, picture in ((VIDEO, screenshot), (min((data / "video/signs").iterdir()), None)):
        print(f"live, {video.name}")
        lag, tracking = round_trips(video, work, picture).T
        added = np.percentile(lag - tracking, [50, 95])
        print(f"  tracker {np.median(tracking):.1f} ms; the round trip adds {added[0]:.1f}; 95% {added[1]:.1f}")
    clicks(data / "depth/CVAR/P4", work)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), *sys.argv[1:])
