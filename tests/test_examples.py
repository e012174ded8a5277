import subprocess
import sys

from support import EXAMPLES, SAMPLE, SAMPLE_GESTURES, begun

import handspan
from handspan.inference.network_files import LITE_LANDMARK


def run_example(name, *arguments):
    return subprocess.run(
        [sys.executable, EXAMPLES / name, *arguments], capture_output=True, text=True, check=True
    ).stdout


def test_events():
    assert [line.split()[2] for line in run_example("events.py", SAMPLE).splitlines()] == SAMPLE_GESTURES


def test_own_frames():
    lines = run_example("own_frames.py", SAMPLE).splitlines()
    events = [line for line in lines if not line.startswith("pointer")]
    assert events == [f"{phase} {gesture}" for gesture in SAMPLE_GESTURES for phase in ("begin", "end")]
    assert len(lines) > 50


def test_puppet_makes_the_sample(tmp_path):
    run_example("puppet.py", tmp_path / "new.mp4")
    assert begun(handspan.recognize(tmp_path / "new.mp4")) == SAMPLE_GESTURES


def test_own_backend():
    assert run_example("own_backend.py", SAMPLE, LITE_LANDMARK).split() == SAMPLE_GESTURES


def test_pinch():
    gaps = [float(line.split()[3]) for line in run_example("pinch.py", SAMPLE).splitlines()]
    assert min(gaps) < 50 < 90 < max(gaps) < 200
