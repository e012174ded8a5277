import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from support import assert_refused, depth_of, json_lines, mean_error, run, shown

import handspan
from handspan.baselines.depth.crops import HALF_SIDE, SKIN_TO_JOINT, pixels_under
from handspan.baselines.depth.forest import Forest, train_forest
from handspan.baselines.depth.methods import load_method, train_method
from handspan.baselines.depth.postprocessing import fit_model, lift_to_3d
from handspan.core.pose import Pose
from handspan.core.settings import LEARNED_BASELINES
from handspan.core.skeletons import HANDSPAN
from handspan.datasets.samples import Sample
from handspan.evaluation.pose_methods import depth_method
from handspan.synth.performance import CAMERA
from handspan.training.depth.sources import DepthRun

MODEL, SIZE = handspan.default_model(), (320, 240)
SMALL_CAMERA = CAMERA.cropped(0.5, (0.25, 0.25))


def sample(posture):
    depth = depth_of(posture, camera=SMALL_CAMERA, size=SIZE, wall=1.0)
    return Sample("", "take", SMALL_CAMERA, [Pose(HANDSPAN, MODEL.joints(posture), "right")], read_depth=lambda: depth)


def errors(method, samples, side="right"):
    answer = depth_method(handspan.DepthTracker(hands=1, side=side, method=method), HANDSPAN)
    return np.array([mean_error(answer(each)[0].joints, each.hands[0].joints) for each in samples])


def test_the_forest_learns_a_difference_of_depths_and_refuses_broken_trees():
    images = np.random.default_rng(0).random((6000, 5, 5), np.float32)
    pixels, truth = pixels_under(np.zeros((6000, 2)), 5), images[:, 2, 3] - images[:, 2, 2]
    stored = train_forest(images, pixels[:5000], truth[:5000, None], 3, 5, 0, 1)
    assert np.abs(Forest(stored)(images, pixels[5000:]).mean(axis=(1, 2)) - truth[5000:]).mean() < 0.05
    for links in (stored["links"] + 10**6, np.minimum(stored["links"], 1)):
        with pytest.raises(ValueError, match="broken"):
            Forest(stored | {"links": links})


def test_a_2d_joint_off_the_hand_gets_the_centroids_depth():
    image = np.zeros((8, 8), np.float32)
    image[:, :2], image[:, 2:4] = 1.2, 1.0
    depths = lift_to_3d(np.array([[-0.9, 0], [0.9, 0]]), image)[:, 2] - SKIN_TO_JOINT / HALF_SIDE
    assert np.allclose(depths, [-0.2, -0.1], atol=1e-6)


def test_load_method_works_after_a_bare_import_and_not_before_it_is_asked_for():
    code = """
import sys, handspan
assert not hasattr(handspan.baselines.depth, "nothing") and "numpy" not in sys.modules
print(type(handspan.baselines.depth.methods.load_method("dynamics")).__module__)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "handspan.baselines.depth.dynamics\n", result.stderr


def test_morphology_finds_nothing_in_an_empty_frame():
    assert handspan.DepthTracker(method=load_method("morphology")).detect(np.zeros((240, 320)), SMALL_CAMERA) == []


def test_missing_joints_are_completed():
    truth = MODEL.joints(shown())
    assert (
        mean_error(MODEL.joints(fit_model(np.where(np.arange(21)[:, None] % 4 < 2, truth, np.nan), 1)), truth) < 0.006
    )


@pytest.mark.parametrize("name", ["pso", "dynamics"])
def test_a_tracker_follows_from_the_first_true_pose(name):
    samples = [sample(shown(index)) for index in range(12, 34, 2)]
    moved = mean_error(samples[0].hands[0].joints, samples[-1].hands[0].joints)
    assert errors(load_method(name, None), samples)[-1] < 0.015 < moved / 4


def test_morphology_finds_an_open_hands_tips_with_no_training(tmp_path):
    np.save(tmp_path / "hand.npy", depth_of(shown()))
    lens = ("--intrinsics", str(CAMERA.values))
    (line,) = json_lines(
        run("depth", tmp_path / "hand.npy", "--method", "morphology", "--side", "right", "--json", *lens).stdout
    )
    assert mean_error(np.array(line["hands"][0]["joints"])[4::4], MODEL.joints(shown())[4::4]) < 0.025
    assert_refused(run("depth", tmp_path / "hand.npy", "--method", "rdf", *lens), "--model")
    assert "is a tracker" in run("depth", tmp_path / "hand.npy", "--method", "dynamics", *lens).stderr


@pytest.fixture(scope="module")
def training_set(tmp_path_factory):
    pytest.importorskip("torch")
    from handspan.baselines.depth.trainer import training_set_of

    samples = [sample(shown(index)) for index in range(0, 290, 4)]
    return training_set_of(tmp_path_factory.mktemp("work"), DepthRun(samples, "right", None, 80, 0, 1, lambda *_: None))


@pytest.mark.parametrize("name", LEARNED_BASELINES)
def test_each_learned_method_beats_the_mean_pose_on_the_demos_other_frames(name, training_set, tmp_path):
    # The scanning detectors must also learn every in-plane rotation.
    training_set = replace(training_set, steps=250) if name in ("cascades", "epm") else training_set
    train_method(name, training_set, tmp_path / "model.npz", ["demo/take"])
    postures = [shown(index) for index in (21, 61, 141, 171, 201, 281)]
    joints = np.array([MODEL.joints(posture) for posture in postures])
    joints -= joints.mean(axis=1, keepdims=True)
    found = errors(
        load_method(name, tmp_path / "model.npz"), [sample(replace(p, position=1.1 * p.position)) for p in postures]
    )
    # For a method that is not told which way is up, the mean pose is all at the centre.
    assert np.median(found) < mean_error(joints, 0 if name == "cascades" else joints.mean(axis=0))
    with pytest.raises(handspan.HandspanError, match=f"was trained for {name}"):
        load_method("rdf" if name != "rdf" else "lrf", tmp_path / "model.npz")
