"""MSRA and CVAR have no fixed split, and must not be trained and tested on the same frames."""

import json

import numpy as np
import pytest
from support import assert_refused, run, write

import handspan
from handspan import HandspanError
from handspan.datasets.depth import DEPTH_SETS
from handspan.datasets.labelled_depth import depth_samples
from handspan.evaluation.held_out import training_folds, unseen_split
from handspan.evaluation.predicting import predict_poses


@pytest.fixture
def msra(tmp_path):
    """Three subjects of one length, whose hands are 10 mm apart."""
    for subject, gesture in ((subject, gesture) for subject in range(3) for gesture in ("1", "IP")):
        joints = np.random.default_rng(0).normal((10 * subject, 0, -400), 20, (21, 3))
        write(tmp_path / f"msra/P{subject}/{gesture}/joint.txt", "1\n" + " ".join(map(str, joints.ravel())))
    return tmp_path / "msra"


def subjects(samples):
    return sorted({sample.sequence[:2] for sample in samples})


def predicted(folder, name, **choice):
    predict_poses("msra", folder, lambda sample: sample.hands, folder.parent / name, **choice)
    return folder.parent / name


def test_msra_leaves_one_subject_out(msra):
    assert (subjects(depth_samples("msra", msra)), subjects(DEPTH_SETS["msra"].samples(msra))) == (["P0", "P1"], ["P2"])
    assert subjects(depth_samples("msra", msra, fold="p0")) == ["P1", "P2"]
    assert subjects(depth_samples("msra", msra, "all")) == ["P0", "P1", "P2"]
    with pytest.raises(HandspanError, match="no subject 'p9', only P0, P1, P2"):
        depth_samples("msra", msra, fold="P9")
    with pytest.raises(HandspanError, match="no subject left to train on"):
        depth_samples("msra", msra / "P1")


def test_cvar_is_split_by_sequence(data):
    train, test = (DEPTH_SETS["cvar"].samples(data / "depth/CVAR", split) for split in ("train", "test"))
    assert (subjects(train), subjects(test)) == (["P1", "P4", "P5"], ["P7"])


def test_nyus_training_folder_is_not_its_test_set(tmp_path):
    with pytest.raises(HandspanError, match="is not the test split"):
        DEPTH_SETS["nyu"].samples(tmp_path / "train")


def test_a_folds_predictions_are_scored_against_that_fold(msra):
    one, two = predicted(msra, "one.txt", fold="P1"), predicted(msra, "two.txt", fold="P0,P1")
    result = run("score", "msra", msra, one, two, predicted(msra, "all.txt", split="all"), "--json")
    for method in json.loads(result.stdout)["methods"]:
        assert (method["frames"], method["mean_error_mm"]) == pytest.approx((2, 0), abs=0.01)
    assert "only P1 is scored" in result.stderr
    assert_refused(run("score", "msra", msra, one, "--part", "P2"), "is named P1/1")
    assert_refused(run("score", "msra", msra, one, predicted(msra, "last.txt")), "no subject in common")


def test_a_model_is_run_on_what_it_has_not_seen(msra):
    def default(**recorded):
        np.savez(msra / "model.npz", **recorded)
        return unseen_split(msra, DEPTH_SETS["msra"].frames(msra, "all"), training_folds(msra / "model.npz", "msra"))

    assert default(training_sequences=["msra/P0/1", "msra/P2/IP"]) == ("test", "P1")
    assert default(training_sequences=["cvar/P1"]) == ("all", None)
    assert default() == ("test", None)
    with pytest.raises(HandspanError, match="trained on all of it"):
        default(training_sequences=[f"msra/P{subject}/1" for subject in range(3)])


@pytest.mark.parametrize("name", ["icvl", "nyu"])
def test_a_sets_side_is_the_one_that_fits_its_labels(data, name):
    benchmark = DEPTH_SETS[name]
    truth = benchmark.read_truth(data / f"depth/published/groundtruth/{name}/{name}_test_groundtruth_label.txt")
    joints = truth.joints[:: len(truth.joints) // 4, 0]

    def error(side):
        postures = handspan.fit(joints, skeleton=name, side=side)
        return np.abs(handspan.default_model().joints(postures, name) - joints).mean()

    assert benchmark.sample(truth, 0).hands[0].side == min(("left", "right"), key=error)
