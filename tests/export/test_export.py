import csv
import json

import numpy as np
import puppet
import pytest

from handspan import Event, Frame, Hand
from handspan.export.overlay import Overlay
from handspan.export.records import record, writing_records

EVENT = Event("=cmd.mp4", "begin", "zoom_in", 1 / 3, 0.1, 0, "left", 0.9)


@pytest.mark.parametrize("count", [0, 2])
def test_json_is_one_document(tmp_path, count):
    with writing_records(tmp_path / "a.JSON", pointers=False) as add:
        for _ in range(count):
            add(record(EVENT))
    assert [row["time"] for row in json.loads((tmp_path / "a.JSON").read_text())] == [0.3333] * count


def test_a_name_never_becomes_a_formula(tmp_path):
    with writing_records(tmp_path / "a.csv", pointers=False) as add:
        add(record(EVENT))
    assert next(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))["source"] == "'=cmd.mp4"


def test_the_overlay_marks_the_hand_and_the_timeline_and_leaves_the_frame_alone():
    frame, pose = Frame.of(np.zeros((480, 640, 3), np.uint8), 2), puppet.perform(puppet.POINT_ONE)[0]
    bare, drawn = Overlay().draw(frame, [], [], []), Overlay().draw(frame, [Hand(pose[:, :2], pose[:, 2])], [], [EVENT])
    x, y = np.rint(pose[8, :2]).astype(int)
    assert drawn[y, x].tolist() == [255, 255, 255]
    assert (drawn[480:, :128] != bare[480:, :128]).any()
    assert (drawn[480:, 132:] == bare[480:, 132:]).all()
    assert not frame.image.any()
