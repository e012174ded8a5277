import numpy as np
import pytest
from support import mean_error, random_postures

import handspan
from handspan.core.skeletons import DEXYCB, HANDSPAN, ICVL, NYU
from handspan.model.anatomy import HIGHEST, LOWEST
from handspan.model.temporal_filter import TemporalFilter

MODEL, CAMERA = handspan.default_model(), handspan.Camera(600, 600, 320, 240)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_known_hand_is_recovered(side):
    truth = random_postures(12, left=side == "left")
    found = handspan.fit(MODEL.joints(truth), side=side)
    assert mean_error(MODEL.joints(found), MODEL.joints(truth)) < 0.001
    assert mean_error(MODEL.skin(found), MODEL.skin(truth)) < 0.003
    np.testing.assert_allclose(found.size, truth.size, rtol=0.03)


@pytest.mark.parametrize("skeleton", [ICVL, NYU])
def test_a_sparse_skeleton_gives_the_other_joints(skeleton):
    truth = random_postures(12)
    found = handspan.fit(MODEL.joints(truth, skeleton), skeleton=skeleton.name)
    assert mean_error(MODEL.joints(found, HANDSPAN), MODEL.joints(truth)) < 0.005


def test_missing_and_weightless_joints_are_completed():
    truth = MODEL.joints(random_postures(12))
    given, weights = truth.copy(), np.ones(21)
    given[:, [3, 7, 11]], given[:, 15], weights[15] = np.nan, 5, 0
    assert mean_error(MODEL.joints(handspan.fit(given, weights=weights))[:, 3::4], truth[:, 3::4]) < 0.003


def test_pixels_alone_place_a_hand_of_known_size():
    truth = random_postures(8)
    for index in range(8):
        pixels = CAMERA.project(MODEL.joints(truth[index]))
        found = handspan.fit(pixels=pixels, camera=CAMERA, hand_size=float(truth.size[index]))
        assert mean_error(CAMERA.project(MODEL.joints(found)), pixels) < 2
        assert found.position[2] == pytest.approx(truth.position[index, 2], rel=0.15)


def test_some_joints_in_space_and_the_rest_in_the_picture():
    truth = MODEL.joints(random_postures(8))
    joints = np.where(np.arange(21)[:, None] % 4 == 0, truth, np.nan)
    assert mean_error(MODEL.joints(handspan.fit(joints, pixels=CAMERA.project(truth), camera=CAMERA)), truth) < 0.003


def test_nonsense_stays_within_the_limits():
    found = handspan.fit(np.random.default_rng(0).normal(0, 0.05, (2, 3, 21, 3)))
    assert found.size.shape == (2, 3)
    assert ((found.angles >= LOWEST) & (found.angles <= HIGHEST)).all()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "needs joints"),
        ({"joints": np.zeros((20, 3))}, "21"),
        ({"joints": np.full((21, 3), np.nan)}, "at least 3"),
        ({"joints": 1000 * MODEL.joints(MODEL.posture())}, "metres"),
        ({"joints": np.ones((21, 3)), "weights": -1}, "negative"),
        ({"joints": np.ones((21, 3)), "skeleton": "cat"}, "cat"),
        ({"joints": np.ones((21, 3)), "hand_size": 18}, "metres"),
        ({"pixels": np.zeros((21, 2))}, "camera"),
    ],
)
def test_bad_arguments(arguments, words):
    with pytest.raises(handspan.HandspanError, match=words):
        handspan.fit(**arguments)


def test_real_grasps(data):
    truth = np.load(data / "rgb/dexycb-joints.npz")["xyz"][::20]
    assert mean_error(MODEL.joints(handspan.fit(truth, skeleton=DEXYCB, side="left"), DEXYCB), truth) < 0.003


@pytest.mark.parametrize("fps", [15, 30, 120])
def test_the_filter_holds_still_and_keeps_up(fps):
    times, steadier = np.arange(4 * fps) / fps, TemporalFilter()
    truth = np.maximum(0, times - 3)[:, None, None] * np.full((21, 3), 1.5)
    noisy = truth + np.random.default_rng(0).normal(0, 0.005, truth.shape)
    found = np.array([steadier.update(points, time, 1) for points, time in zip(noisy, times, strict=True)])
    assert found[fps : 3 * fps].std() < 0.002
    assert np.abs(found[-1] - truth[-1]).max() < 1.5 / 30
