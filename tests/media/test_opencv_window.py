"""A user's own `cv2.imshow` must work beside handspan. It needs `opencv-python`, not the headless build."""

import os
import re
import shutil
import subprocess
import sys

import cv2
import pytest
from support import SAMPLE

pytestmark = pytest.mark.skipif(
    not (shutil.which("Xvfb") and re.search(r"GUI: +(QT|GTK)", cv2.getBuildInformation())),
    reason="needs Xvfb, and OpenCV with a GUI",
)
PROGRAM = """
import itertools, sys
{first}
import handspan
for frame in itertools.islice(handspan.track(sys.argv[1]), 5):
    import cv2
    cv2.imshow("hands", frame.image)
    cv2.waitKey(1)
print(cv2.getWindowProperty("hands", cv2.WND_PROP_VISIBLE), frame.index)
"""


@pytest.fixture(scope="module")
def display():
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.mark.parametrize("first", ["", "import cv2"], ids=["handspan first", "OpenCV first"])
def test_a_window_shows_frames_while_a_video_is_tracked(display, first):
    command = [sys.executable, "-c", PROGRAM.format(first=first), SAMPLE]
    result = subprocess.run(command, env=os.environ | {"DISPLAY": display}, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout.split()) == (0, ["1.0", "4"]), result.stderr
