import re

import pytest
from browsing import CHROMIUM, browsing

from handspan.core.vocabulary import GESTURES, Detection, Segment
from handspan.report.gestures import panels
from handspan.report.page import write_report
from handspan.scoring import compare, score_gestures

TRUTH = [Segment(gesture, 94 + 2 * index, 96 + 2 * index) for index, gesture in enumerate(GESTURES[:11])]
RIGHT = [Detection(segment.gesture, segment.start + 1) for segment in TRUTH]
FAULTY = [Detection("zoom_in", 30), *RIGHT[2:]]


@pytest.fixture
def report(tmp_path):
    truth = dict.fromkeys(("perfect", "faulty", "drifting"), TRUTH)
    found = {"perfect": RIGHT, "faulty": FAULTY, "drifting": RIGHT}
    scores = {name: score_gestures(truth, found, ["drifting"]) for name in ("first.jsonl", "second.jsonl")}
    write_report(tmp_path / "a.html", "test", [], scores, compare(list(scores.values())), panels(scores, GESTURES))
    return tmp_path / "a.html"


def test_the_panels_add_up_to_the_table_and_show_only_videos_with_errors(report):
    text = " ".join(re.sub("<[^>]+>", " ", report.read_text()).split())
    assert "event_recall (%) gestures that got their event 90.909" in text
    assert "20 of 22 gestures are on the diagonal (event_recall, 90.909%); 11 more" in text
    assert "first.jsonl: median -1.000 s of 18 events" in text
    assert "1 of the 3 videos have an error" in text
    assert "edit distance 2, 2 missed, 1 wrong" in text
    assert "perfect" not in text


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_a_timeline_can_be_read_even_on_a_phone(report):
    with browsing(report.as_uri()) as page:
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator("table").first.bounding_box()["width"] < 390
        drawing = page.locator("svg:has(.labels)")
        frame, labels = drawing.bounding_box(), drawing.locator(".labels text")
        assert labels.all_text_contents() == [*GESTURES[:11], "zoom_in", "zoom_in"]
        for box in (label.bounding_box() for label in labels.all()):
            assert frame["y"] <= box["y"] < box["y"] + box["height"] <= frame["y"] + frame["height"]
            assert box["x"] + box["width"] <= frame["x"] + frame["width"]
        assert drawing.locator(".missed").count() == 4
        assert "100 s" in drawing.text_content()
        # This fails if anything covers the bar, and so its hover text.
        drawing.locator("rect:has(title)").nth(3).hover(timeout=5000)
