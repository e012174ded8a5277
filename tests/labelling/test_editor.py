import json
import shutil
from unittest import mock

import numpy as np
import pytest
from support import assert_refused, mean_error, run, save_pair, shown, write

from handspan import HandspanError, default_model
from handspan.core.camera import Camera
from handspan.core.skeleton import JOINTS
from handspan.core.skeletons import HANDSPAN
from handspan.datasets import labels
from handspan.datasets.depth import DEPTH_SETS
from handspan.datasets.labelled_depth import depth_samples
from handspan.labelling.editor import Editor
from handspan.labelling.folder import find_pairs
from handspan.labelling.store import LabelStore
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
    assert np.abs(CAMERA.project(hand.joints) - CAMERA.project(TRUTH))[CLICKED].max() < 0.05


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
    assert (editor.index, editor.store.done) == (1, {0})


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
    for words in (f"(truth: {tmp_path.name})</h1>", "No intervals", "data:image/jpeg", "a: missed"):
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
        ("images/1.jpg", "depth/1.npy", "1"),
    ],
)
def test_pairs_are_found_as_recorders_name_them(tmp_path, color, depth, name):
    paths = [write(tmp_path / each, "") for each in (color, depth)]
    assert [(pair.name, pair.color, pair.depth) for pair in find_pairs(tmp_path)[0]] == [(name, *paths)]


def test_only_masks_and_previews_of_another_frame_are_left_out_and_it_is_said(tmp_path):
    photos = ["1", "depth_of_field", "seg1_frame01", "subject_with_mask", "to_label_001"]
    for name in [*(f"{name}.jpg" for name in photos), "1_mask.png", "masks/1.jpg", "1_depth.jpg"]:
        write(tmp_path / name, "")
    store = LabelStore(tmp_path, None, None, None)
    assert [(pair.name, pair.color.stem, pair.depth) for pair in store.pairs] == [(n, n, None) for n in photos]
    assert store.notes == [
        "left out 2 files as masks: 1_mask.png, masks/1.jpg",
        "left out 1 file as previews of depth: 1_depth.jpg",
    ]


def test_a_colour_image_that_was_labelled_without_its_depth_keeps_its_labels(tmp_path):
    for name in ("images/1.jpg", "depth/1.npy", "images/2.jpg", "depth/2.npy", "annotations/images/1.json"):
        write(tmp_path / name, "")
    store = LabelStore(tmp_path, None, CAMERA, None)
    assert ([pair.name for pair in store.pairs], store.done) == (["1", "2", "images/1"], {2})


@pytest.mark.parametrize("with_depth", [True, False])
def test_labels_follow_corrected_calibration_and_can_be_converted_back(tmp_path, with_depth):
    save_pair(tmp_path, "a", POSTURE)
    scales = (0.002, 0.001) if with_depth else (None, None)
    if not with_depth:
        (tmp_path / "a_depth.png").unlink()
    wrong, path = Camera(1.5 * CAMERA.fx, 1.5 * CAMERA.fy, 300, 250), tmp_path / "annotations/a.json"
    depths = 2 * TRUTH[:, 2] if with_depth else TRUTH[:, 2] + 0.5 * TRUTH[:, 2].mean()
    hand = labels.LabelledHand("right", wrong.unproject(CAMERA.project(TRUTH), depths).tolist(), [True] * 21)
    depth = "../a_depth.png" if with_depth else None
    labels.write_labels(path, labels.Labels(depth=depth, depth_scale=scales[0], camera=wrong.values, hands=[hand]))
    assert "converted the labels of 1 frame" in LabelStore(tmp_path, None, CAMERA, scales[1]).notes[0]
    later = LabelStore(tmp_path, None, None, None)
    assert (later.camera, later.depth_scale, later.notes) == (CAMERA, scales[1], [])
    assert mean_error(np.array(later.read(0).hands[0].joints), TRUTH) < 0.003
    with pytest.raises(HandspanError, match="principal point"):
        LabelStore(tmp_path, None, Camera(600, 600, 960, 540), None)
    assert np.allclose(LabelStore(tmp_path, None, wrong, scales[0]).read(0).hands[0].joints, hand.joints, atol=5e-5)


def test_unclicking_restores_the_estimate_in_labels_that_do_not_hold_it(editor, tmp_path):
    estimate, path = np.array(editor.drafts[0].label(editor.view).joints), tmp_path / "annotations/a.json"
    editor.place(0, "wrist", tuple((CAMERA.project(estimate[0]) - (0, 90)).tolist()))
    content = json.loads(path.read_text())
    assert mean_error(np.array(content["hands"][0]["joints"]), estimate) > 0.01
    del content["hands"][0]["start"], content["hands"][0]["estimated"]
    write(path, json.dumps(content))
    editor.open(0)
    editor.place(0, "wrist", None)
    assert mean_error(np.array(labels.read_labels(path).hands[0].joints), estimate) < 0.001


def test_a_hidden_fingertip_of_cvar_does_not_take_the_depth_in_front(data, tmp_path):
    cvar = DEPTH_SETS["cvar"]
    editor = Editor(data / "depth/CVAR/P7", tmp_path, cvar.camera, None)
    editor.open(0)
    truth = cvar.samples(data / "depth/CVAR/P7")[0].hands[0].convert(HANDSPAN).joints
    editor.place(0, "middle_tip", tuple(cvar.camera.project(truth[12]).tolist()))
    hand = editor.drafts[0].label(editor.view)
    assert not hand.visible[12] and mean_error(np.array(hand.joints)[1:], truth[1:]) < 0.03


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
