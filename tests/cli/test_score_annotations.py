import json

import numpy as np
import pytest
from support import assert_refused, run, write

from handspan import Camera
from handspan.datasets.labels import LabelledHand, Labels, write_labels
from handspan.evaluation.predicting import predict_poses

HAND = np.random.default_rng(0).normal((0, 0, 0.5), 0.03, (21, 3))
CAMERA = (600, 600, 320, 240)


def label(folder, frame, *offsets, camera=CAMERA):
    hands = [LabelledHand("right", (HAND + np.array([x, 0, 0])).tolist(), [True] * 21) for x in offsets]
    write_labels(folder / f"{frame}.json", Labels(camera=camera, hands=hands))
    return folder


def test_a_second_hand_that_one_set_lacks_is_missed_and_the_page_has_every_warning(tmp_path):
    first, second = label(tmp_path / "first", "a", 0, 0.2), label(tmp_path / "second", "a", 0.203)
    label(first, "b", 0)
    result = run("score", "annotations", first, second, "--json", "--report", tmp_path / "a.html")
    figures, page = json.loads(result.stdout), (tmp_path / "a.html").read_text()
    assert (figures["mean_error_mm"], figures["missed_hands"], figures["max_error_within_100mm"]) == pytest.approx(
        (3, 1, 0)
    )
    assert len(figures["warnings"]) == 2
    assert [line.removeprefix("handspan: ") in page for line in result.stderr.splitlines()] == [True, True]
    assert "a: missed hand" in page


def test_sets_with_different_cameras_are_refused(tmp_path):
    first, second = label(tmp_path / "first", "a", 0), label(tmp_path / "second", "a", 0, camera=(500, 500, 320, 240))
    assert_refused(run("score", "annotations", first, second), second, "500,500,320,240", "600,600,320,240")


def test_text_is_in_each_frames_own_pixels(tmp_path):
    other = Camera(300, 300, 160, 120)
    folder = label(label(tmp_path / "labels", "a", 0), "b", 0, camera=other.values)
    predict_poses("annotations", folder, lambda sample: sample.hands, write(tmp_path / "out.txt", ""))
    np.testing.assert_allclose(
        np.loadtxt(tmp_path / "out.txt")[1].reshape(21, 3)[:, :2], other.project(HAND), atol=0.01
    )
    assert (
        json.loads(run("score", "annotations", folder, tmp_path / "out.txt", "--json").stdout)["mean_error_mm"] < 0.01
    )
