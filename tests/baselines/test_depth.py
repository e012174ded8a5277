import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from support import assert_refused, depth_of, json_lines, mean_error, run, shown

import handspan
from handspan.baselines.depth.crops import HALF_SIDE, SKIN_TO_JOINT, central_pixels, in_bytes, in_floats
from handspan.baselines.depth.forest import Forest, corners
from handspan.baselines.depth.forest_training import boost_forest, train_forest
from handspan.baselines.depth.methods import load_method, train_method
from handspan.baselines.depth.on_detections import OnDetections
from handspan.baselines.depth.postprocessing import detection_of, fit_model, lift_to_3d
from handspan.core.npz import read_arrays, write_arrays
from handspan.core.pose import Pose
from handspan.core.settings import LEARNED_BASELINES
from handspan.core.skeletons import HANDSPAN
from handspan.datasets.samples import Sample
from handspan.evaluation.pose_methods import depth_method
from handspan.media.depth import millimetres
from handspan.synth.performance import CAMERA
from handspan.synth.raster import rasterise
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
    pixels, truth, small = central_pixels(images), images[:, 2, 3] - images[:, 2, 2], in_bytes(images)
    forest = Forest(stored := train_forest(small, pixels[:5000], truth[:5000, None], 3, 5, 0, 1))
    assert np.abs(forest.mean(images, pixels[5000:])[:, 0] - truth[5000:]).mean() < 0.05
    assert np.array_equal(forest(small, pixels), forest(in_floats(small), pixels))
    for links in (stored["links"] + 10**6, np.minimum(stored["links"], 1)):
        with pytest.raises(ValueError, match="broken"):
            Forest(stored | {"links": links})


def test_boosting_learns_a_sum_of_many_features_that_few_trees_cannot():
    tables = np.random.default_rng(0).integers(256, size=(5000, 2, 6), dtype=np.uint8)
    labels = tables.mean(axis=(1, 2)) > 127.5

    def accuracy(trees):
        forest = Forest(boost_forest(tables[:4000], labels[:4000], np.zeros(4000), trees, 0, 1))
        return np.mean((forest.sum(tables, corners(tables))[4000:, 0] > 0) == labels[4000:])

    assert accuracy(4) < 0.85 < accuracy(60)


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


def test_joints_that_are_too_few_or_too_far_apart_are_no_hand():
    truth = MODEL.joints(shown())
    assert fit_model(10 * truth, 1) is None
    assert fit_model(np.where(np.arange(21)[:, None] < 2, truth, np.nan), 1) is None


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


def finding(*postures):
    return lambda *_: [detection_of(posture, 0.7) for posture in postures]


def at_centre_of(posture, other):
    shift = MODEL.joints(posture).mean(axis=0) - MODEL.joints(other).mean(axis=0)
    return replace(other, position=other.position + shift)


@pytest.mark.parametrize("name", ["morphology", "dynamics"])
def test_of_anothers_detection_a_baseline_gets_only_the_centre(name):
    frame, method = millimetres(sample(shown()).depth()), load_method(name)
    wrong = at_centre_of(shown(), shown(21, left=np.array(True), size=np.array(0.12), rotation=np.eye(3)))
    (first,), (second,) = (
        OnDetections(method, finding(each))(frame, SMALL_CAMERA, 1, (), np.inf) for each in (shown(), wrong)
    )
    assert mean_error(first.joints, second.joints) < 1e-4
    assert mean_error(first.joints, MODEL.joints(shown())) < 0.08
    assert (second.score, second.left) == (0.7, False)
    assert OnDetections(method, finding())(frame, SMALL_CAMERA, 1, (), 0) == []


def test_a_method_that_cannot_start_from_a_point_sees_only_what_is_near_each_detection():
    frame, seen = millimetres(sample(shown()).depth()), []
    method = OnDetections(lambda frame, *_: seen.append(frame) or finding(shown(21))(), finding(shown(), shown()))
    assert len(method(frame, SMALL_CAMERA, 2, (), 0)) == len(seen) == 2
    hand = np.isfinite(rasterise(MODEL.mesh(shown()), SMALL_CAMERA, SIZE).depth)
    assert np.array_equal(seen[0][hand], frame[hand])
    assert not seen[0][frame == 1000].any()


def test_the_defaults_detections_take_a_baseline_past_a_nearer_object(tmp_path):
    depth = depth_of(shown())
    depth[:, :100] = 0.2
    np.save(tmp_path / "hand.npy", depth)
    command = ("depth", tmp_path / "hand.npy", "--intrinsics", str(CAMERA.values), "--detections", "default")
    (line,) = json_lines(run(*command, "--method", "morphology", "--side", "right", "--json").stdout)
    assert mean_error(np.array(line["hands"][0]["joints"])[4::4], MODEL.joints(shown())[4::4]) < 0.03
    alone = handspan.DepthTracker(method=load_method("morphology")).detect(depth, CAMERA)
    assert all(mean_error(hand.joints, MODEL.joints(shown())) > 0.1 for hand in alone)
    assert_refused(run(*command), "--detections")
    with pytest.raises(handspan.HandspanError, match="own or default"):
        load_method("morphology", detections="truth")


@pytest.fixture(scope="module")
def training_set(tmp_path_factory):
    pytest.importorskip("torch")
    from handspan.baselines.depth.trainer import training_set_of

    samples = [sample(shown(index)) for index in range(0, 290, 4)]
    return training_set_of(tmp_path_factory.mktemp("work"), DepthRun(samples, "right", None, 80, 0, 1, lambda *_: None))


@pytest.fixture(scope="module")
def trained(training_set):
    @cache
    def path_of(name):
        train_method(name, training_set, path := training_set.work / f"{name}-model.npz", ["demo/take"])
        return path

    return path_of


@pytest.mark.parametrize("name", LEARNED_BASELINES)
def test_each_learned_method_beats_the_mean_pose_on_the_demos_other_frames(name, trained):
    postures = [replace(p := shown(index), position=1.1 * p.position) for index in (21, 61, 141, 171, 201, 281)]
    joints = np.array([MODEL.joints(posture) for posture in postures])
    joints -= joints.mean(axis=1, keepdims=True)
    method, limit = load_method(name, trained(name)), mean_error(joints, joints.mean(axis=0))
    assert np.median(errors(method, list(map(sample, postures)))) < limit
    assert np.median([errors(OnDetections(method, finding(p)), [sample(p)]) for p in postures[::2]]) < limit
    for wall in (0, 1):
        assert handspan.DepthTracker(method=method).detect(np.full(SIZE[::-1], float(wall)), SMALL_CAMERA) == []
    with pytest.raises(handspan.HandspanError, match=f"was trained for {name}"):
        load_method("rdf" if name != "rdf" else "lrf", trained(name))


@pytest.mark.parametrize("name", ["lrf", "deepprior", "deepjoint", "cascades"])
def test_a_file_of_version_1_still_gives_hands(name, trained, tmp_path):
    """It had no verifier or scanning level, larger networks, and 32 templates of the background at each level."""
    from handspan.baselines.depth.map_network import MapNetwork
    from handspan.depth.architecture import Architecture
    from handspan.training.depth.module import WindowNetwork

    later = ("detector/verifier/", "scanning/", "network/")
    arrays = {key: value for key, value in read_arrays(trained(name)).items() if not key.startswith(later)}
    stages = ((4, 32, 1), (2, 64, 1), (6, 512, 0), (1, 512, 0))
    networks = {"deepprior": WindowNetwork(Architecture("", "", 48, 1, stages, 30)), "deepjoint": MapNetwork(21, 32)}
    if name in networks:
        arrays |= {f"network/{key}": value.numpy() for key, value in networks[name].state_dict().items()}
    if name == "cascades":
        rows = np.r_[:40, 72:168, 200:744]
        arrays |= {key: arrays[key][rows] for key in ("detectors/weight", "detectors/bias")}
    write_arrays(tmp_path / "old.npz", arrays | {"version": 1})
    # The two networks are untrained, so only the hand's place is asked for.
    assert errors(load_method(name, tmp_path / "old.npz"), [sample(shown())])[0] < 0.1
