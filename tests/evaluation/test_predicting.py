import json
from pathlib import Path
from unittest import mock

import numpy as np
import puppet
import pytest
from support import SAMPLE, assert_refused, run, save_landmarks, write

from handspan import HandspanError
from handspan.core.pose import Pose
from handspan.core.skeletons import HANDSPAN, NYU
from handspan.core.vocabulary import Segment
from handspan.datasets.videos import LabelledVideo
from handspan.evaluation.predicting import predict_poses, predict_segments


def figures(*arguments):
    return json.loads(run("score", *arguments, "--json").stdout)


@pytest.fixture
def ipn(tmp_path):
    rows = ("B0A 1 84", "G07 85 151", "B0B 152 235", "G05 236 293")
    write(tmp_path / "annotations/Annot_List.txt", "".join(f"{name} {row}\n" for name in "ab" for row in rows))
    write(tmp_path / "videos/a.mp4", "").write_bytes(SAMPLE.read_bytes())
    save_landmarks(write(tmp_path / "landmarks/b.npz", ""), puppet.perform(puppet.SAMPLE))
    return tmp_path


@pytest.mark.parametrize(("name", "options"), [("out.jsonl", []), ("out.txt", []), ("out.txt", ["--isolated"])])
def test_predictions_for_ipn_can_be_scored(ipn, name, options):
    assert run("predict", "ipn", ipn, "-o", ipn / name, *options).returncode == 0
    found = figures("ipn", ipn / "annotations/Annot_List.txt", ipn / name)
    assert (found["levenshtein_accuracy"], found["isolated_accuracy"]) == (100, 100 if options else None)


@pytest.mark.parametrize(("name", "options"), [("out.csv", []), ("out.txt", ["--isolated"])])
def test_a_fold_of_your_own_folder_can_be_predicted_and_scored(ipn, name, options):
    rows = ("point one finger;1;84", "Open-Twice;85;151", "point_two_fingers;152;235", "throw_left;236;293")
    write(ipn / "labels.csv", "".join(f"{video};{row}\n" for video in "ab" for row in rows))
    write(ipn / "videos.csv", "video,fold\na.mp4,fit\nb.mp4,test\n")
    assert run("predict", "gestures", ipn, "--fold", "test", "-o", ipn / name, *options).stderr == ""
    found = figures("gestures", ipn, ipn / name, "--fold", "test")
    assert (found["levenshtein_accuracy"], found["videos"], found["warnings"]) == (100, 1, [])


def test_levenshtein_accuracy_on_real_landmarks(data, tmp_path):
    """The shipped model was trained on these videos: this guards the path to the headline, and is no test score."""
    for name in ("1CM1_4_R_#229.npz", "1CM42_12_R_#157.npz"):
        write(tmp_path / "landmarks" / name, "").write_bytes((data / "ipn/landmarks" / name).read_bytes())
    write(tmp_path / "annotations/Annot_List.txt", (data / "ipn/annotations/Annot_List.txt").read_text())
    assert "trained on 2 of these 2 videos" in run("predict", "ipn", tmp_path, "-o", tmp_path / "out.jsonl").stderr
    found = figures("ipn", tmp_path, tmp_path / "out.jsonl")
    assert found["gestures"] == 42
    assert min(found["levenshtein_accuracy"], found["event_recall"]) > 85
    assert "not a test score" in found["warnings"][0]


def test_a_failed_run_keeps_its_answers_apart_from_earlier_whole_ones(ipn):
    write(ipn / "landmarks/b.npz", "damaged")
    assert_refused(run("predict", "ipn", ipn, "-o", write(ipn / "out.txt", "earlier")), "b.npz")
    assert (ipn / "out.txt").read_text() == "earlier"
    assert len((ipn / "out.partial.txt").read_text().splitlines()) == 4


@pytest.mark.parametrize(
    ("dataset", "options"),
    [
        ("nyu", ["--split", "train"]),
        ("nyu", ["--fold", "P1"]),
        ("cvar", ["--fold", "P1", "--split", "all"]),
        ("nyu", ["--isolated"]),
        ("freihand", ["--side", "left"]),
        ("ipn", ["--mano", "a.pkl"]),
        ("ipn", ["--no-repeats"]),
        ("nvgesture", ["--fold", "fit", "--method", "hierarchical"]),
    ],
)
def test_options_that_would_do_nothing_are_refused(tmp_path, dataset, options):
    assert_refused(run("predict", dataset, tmp_path, "-o", tmp_path / "out.txt", *options), options[0], "no effect")


def test_an_unwritable_output_is_named_and_so_is_an_unknown_class(tmp_path):
    videos = [LabelledVideo("v", tmp_path, [])]
    with pytest.raises(HandspanError, match=r"missing.out\.txt: cannot be written"):
        predict_segments(videos, pytest.fail, tmp_path / "missing/out.txt")
    with (
        mock.patch.object(Path, "open", side_effect=OSError("No space left")),
        pytest.raises(HandspanError, match=r"out\.txt: cannot be written \(No space"),
    ):
        predict_segments(videos, lambda video: [], tmp_path / "out.txt")
    with pytest.raises(HandspanError, match="v: the method's 'wave'"):
        predict_segments(videos, lambda video: [Segment("wave", 0, 1)], tmp_path / "out.txt")
    assert list(tmp_path.iterdir()) == []


def test_a_pose_methods_answers_are_written_in_the_sets_skeleton(tmp_path):
    uvd = " ".join(map(str, np.random.default_rng(0).uniform((100, 100, 300), (200, 200, 400), (21, 3)).ravel()))
    write(tmp_path / "P1/joint.txt", f"2\nP1/a.png {uvd}\nP1/b.png {uvd}\n")

    def method(sample):
        return [sample.hands[0].convert(HANDSPAN)] if sample.name == "P1/a.png" else []

    predict_poses("cvar", tmp_path, method, tmp_path / "out.txt")
    found = figures("cvar", tmp_path, tmp_path / "out.txt")
    assert (found["mean_error_mm"], found["missed_hands"]) == pytest.approx((0, 1), abs=0.01)
    with pytest.raises(HandspanError, match=r"P1/a\.png: .* lacks"):
        predict_poses("cvar", tmp_path, lambda sample: [sample.hands[0].convert(NYU)], tmp_path / "out.txt")


def test_pred_json_on_real_truth_without_meshes(data, tmp_path):
    def method(sample):
        return [Pose(HANDSPAN, sample.hands[0].joints + np.array([0.01, 0, 0]))]

    predict_poses("freihand", data / "rgb/ge-realworld", method, tmp_path / "pred.json")
    found = figures("freihand", data / "rgb/ge-realworld", tmp_path / "pred.json", "--report", tmp_path / "a.html")
    assert (found["xyz_mean3d"], found["xyz_al_mean3d"], found["f_score_5"]) == pytest.approx((1, 0, None), abs=1e-4)
    assert "data:image/jpeg" in (tmp_path / "a.html").read_text()
