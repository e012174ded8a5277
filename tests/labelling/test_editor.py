import json
import shutil
from unittest import mock

import numpy as np
import pytest
from support import assert_refused, mean_error, run, save_pair, shown, write

from handspan import HandspanError, default_model
from handspan.core.skeleton import JOINTS
from handspan.datasets import labels
from handspan.datasets.labelled_depth import depth_samples
from handspan.labelling.editor import Editor
from handspan.labelling.folder import find_pairs
from handspan.synth.performance import CAMERA

POSTURE = shown(20)
TRUTH = default_model().joints(POSTURE)
CLICKED = [0, 4, 8, 12, 16, 20, 5, 17]


@pytest.fixture
def editor(tmp_path):
    save_pair(tmp_path, "a", POSTURE)
    save_pair(tmp_path, "b")
    editor = Editor(tmp_path, None, CAMERA, None)
    editor.open(0)
    return editor


def click_some(editor):
    for joint in CLICKED:
        editor.place(0, JOINTS[joint], tuple(CAMERA.project(TRUTH[joint]).tolist()))


def test_a_few_clicks_give_every_joint_in_3d_even_with_no_estimate(editor, tmp_path):
    editor.clear()
    editor.add_hand()
    click_some(editor)
    (hand,) = labels.samples(tmp_path)[0].hands
    assert mean_error(hand.joints, TRUTH) < 0.012
    assert np.abs(CAMERA.project(hand.joints) - CAMERA.project(TRUTH))[CLICKED].max() < 6


def test_looking_saves_nothing_and_undo_goes_all_the_way_back(editor, tmp_path):
    file = tmp_path / "annotations/a.json"
    assert mean_error(np.array(editor.drafts[0].label(editor.view).joints), TRUTH) < 0.02 and not file.exists()
    editor.toggle_visible(0, "wrist")
    flagged = file.read_text()
    editor.open(1)
    editor.undo()
    assert (editor.index, file.exists()) == (0, False)
    editor.redo()
    assert file.read_text() == flagged


def test_a_refused_change_saves_nothing_and_stays_on_its_frame(editor):
    editor.accept()
    editor.toggle_visible(0, "wrist")
    editor.open(1)
    with pytest.raises(HandspanError, match="no such hand"):
        editor.remove_hand(0)
    with (
        mock.patch("pathlib.Path.write_bytes", side_effect=OSError("No space left")),
        pytest.raises(HandspanError, match=r"a\.json: cannot be written"),
    ):
        editor.undo()
    assert (editor.index, editor.done) == (1, {0})


def test_colour_alone_takes_no_depth_scale_and_shows_in_the_report(tmp_path):
    save_pair(tmp_path, "a", POSTURE)
    (tmp_path / "a_depth.png").unlink()
    with pytest.raises(HandspanError, match="--depth-scale"):
        Editor(tmp_path, None, None, 0.001)
    hands = [labels.LabelledHand("right", TRUTH.tolist(), [True] * 21)]
    content = labels.Labels(color="../a_rgb.png", camera=CAMERA.values, hands=hands)
    labels.write_labels(tmp_path / "annotations/a.json", content)
    run("score", "annotations", ".", write(tmp_path / "found.txt", "none"), "--report", "r.html", cwd=tmp_path)
    page = (tmp_path / "r.html").read_text()
    for words in (f"<h1>annotations: {tmp_path.name}<", "No intervals", "data:image/jpeg", "a: missed"):
        assert words in page


def test_a_later_run_goes_on_and_keeps_labels_as_they_were(editor, tmp_path):
    click_some(editor)
    before, again = (tmp_path / "annotations/a.json").read_text(), Editor(tmp_path, None, None, None)
    assert again.index == 1
    again.open(0)
    again.accept()
    assert (tmp_path / "annotations/a.json").read_text() == before


def test_score_predict_and_train_read_the_labels(editor, tmp_path):
    click_some(editor)
    editor.open(1)
    editor.accept()
    other = shutil.copytree(tmp_path / "annotations", tmp_path / "other")
    content = json.loads((other / "a.json").read_text())
    content["hands"][0]["joints"] = np.add(content["hands"][0]["joints"], (0.03, 0, 0)).tolist()
    write(other / "a.json", json.dumps(content))
    score = json.loads(run("score", "annotations", tmp_path, other, "--json", "--report", tmp_path / "r.html").stdout)
    assert [score["curves"]["max_error"][mm] for mm in (29, 31)] == [50, 100]
    run("predict", "annotations", tmp_path, "-o", tmp_path / "found.txt")
    assert (
        json.loads(run("score", "annotations", tmp_path, tmp_path / "found.txt", "--json").stdout)["mean_error_mm"] < 20
    )
    assert [sample.depth().shape for sample in depth_samples("annotations", tmp_path)] == [(480, 640)] * 2
    write(other / "a.json", json.dumps(content | {"version": 2}))
    assert_refused(run("score", "annotations", tmp_path, other), "a.json", "version 2")


@pytest.mark.parametrize(
    ("color", "depth", "name"),
    [
        ("RGB/01.JPG", "Depth/01.png", "01"),
        ("color_000.jpg", "aligned_depth_to_color_000.png", "000"),
        ("take 1/f.color.png", "take 1/f.depth.png", "take 1/f"),
        ("7.jpg", "7.npy", "7"),
    ],
)
def test_pairs_are_found_as_recorders_name_them(tmp_path, color, depth, name):
    paths = [write(tmp_path / each, "") for each in (color, depth)]
    assert [(pair.name, pair.color, pair.depth) for pair in find_pairs(tmp_path)] == [(name, *paths)]


def test_links_out_of_the_folder_are_not_followed(tmp_path):
    (tmp_path / "given").mkdir()
    (tmp_path / "given/1.jpg").symlink_to(write(tmp_path / "private/1.jpg", ""))
    (tmp_path / "given/more").symlink_to(tmp_path / "private")
    with pytest.raises(HandspanError, match="holds no"):
        find_pairs(tmp_path / "given")


def test_version_1_as_released_opens_whole(tmp_path):
    hand = {
        "side": "left",
        "joints": TRUTH.tolist(),
        "visible": [False] + [True] * 20,
        "clicks": {"wrist": [1, 2]},
        "flagged": ["wrist"],
    }
    released = {"format": "handspan annotation", "version": 1, "color": "../a.png", "depth": None, "depth_scale": None}
    released |= {"camera": CAMERA.values, "assumed": ["hand_size"], "hands": [hand]}
    labels.write_labels(tmp_path / "again.json", labels.read_labels(write(tmp_path / "a.json", json.dumps(released))))
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(json.dumps(released))
