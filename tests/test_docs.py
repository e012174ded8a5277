import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from handspan.synth.performance import VIDEO

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_api_reference_is_current():
    assert runpy.run_path(ROOT / "docs/write_api.py")["page"]() == (ROOT / "docs/api.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], path


def test_the_ports_of_mediapipes_scripts_run(tmp_path):
    (tmp_path / "clip.mp4").write_bytes(VIDEO.read_bytes())
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/mediapipe.md").read_text(encoding="utf-8"))
    landmarks, gestures = (
        subprocess.check_output([sys.executable, "-c", block], cwd=tmp_path, text=True).splitlines()
        for block in blocks
        if "import handspan" in block
    )
    assert len(landmarks) > 250
    assert all(side == "right" and 0 < float(x) < 1 and 0 < float(y) < 1 for side, x, y in map(str.split, landmarks))
    assert {"begin one", "end one", "one", "open_palm"} <= set(gestures)
