from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import depth_of, mean_error, random_postures, shown

import handspan
from handspan.core.rotations import from_vector
from handspan.depth.capsules import nearest_skin
from handspan.depth.detection import DepthDetection
from handspan.depth.icp import SurfaceFit
from handspan.depth.readings import Hypotheses, as_a_pair, without_forearms
from handspan.media.depth import millimetres
from handspan.model.estimate import Estimate
from handspan.synth.performance import CAMERA

MODEL = handspan.default_model()


def fit_of(posture, depth):
    estimate = Estimate(MODEL.joints(posture) / posture.size, posture.rotation, posture.angles)
    return SurfaceFit(DepthDetection(estimate, float(posture.size), bool(posture.left), 1), millimetres(depth), CAMERA)


@pytest.mark.parametrize("left", [False, True])
def test_the_capsules_follow_the_skin_that_the_camera_sees(left):
    postures = random_postures(6, left=left)
    for posture in map(postures.__getitem__, range(6)):
        depth, joints = depth_of(posture), MODEL.joints(posture)
        rows, columns = np.nonzero(depth < 1)
        points = CAMERA.unproject(np.column_stack([columns, rows]), depth[rows, columns])[::7]
        points = points[(points - joints[0]) @ posture.rotation[:, 1] > 0.015]
        assert np.median(nearest_skin(points, joints, posture.size).distances) < 0.003


@pytest.mark.parametrize("shift", [(0.007, 0, 0), (0, -0.005, 0.007), (-0.004, 0.004, -0.007)])
def test_a_misplaced_hand_fits_worse_and_is_drawn_back(shift):
    truth = shown()
    off = replace(truth, position=truth.position + shift, rotation=from_vector(np.array([0, 0.05, 0])) @ truth.rotation)
    depth, joints = depth_of(truth), MODEL.joints(truth)
    fit = fit_of(off, depth)
    assert fit.misfit > 2 * fit_of(truth, depth).misfit
    assert mean_error(fit.refined().joints, joints) < 0.6 * mean_error(MODEL.joints(off), joints)
    np.testing.assert_allclose(MODEL.joints(fit.refined().posture), fit.refined().joints, atol=1e-9)


@pytest.mark.parametrize("position", [(0, 0.08, 0.42), (5, 0, 0.5), (0, 0, 0.02)])
def test_a_hand_with_no_readings_around_it_fits_nothing_and_stays_put(position):
    fit = fit_of(shown(position=np.array(position, float)), depth_of())
    assert fit.misfit == 1 and fit.refined() is fit.hand


def sides(right_logit, left_logit, right_misfit=0.3, left_misfit=0.3):
    readings = {
        left: SimpleNamespace(is_side=logit, is_accurate=logit, fit=SimpleNamespace(misfit=misfit))
        for left, logit, misfit in ((False, right_logit, right_misfit), (True, left_logit, left_misfit))
    }
    return Hypotheses.weighed(readings, 0)


def test_the_fit_decides_a_doubtful_side_only():
    assert sides(1, 0, right_misfit=0.5).handedness < 0 < sides(8, 0, right_misfit=0.9).handedness


def test_a_doubtful_hand_takes_the_side_opposite_a_sure_one():
    assert [each.handedness > 0 for each in as_a_pair([sides(1, 0), sides(9, 0)])] == [True, False]
    assert [each.handedness > 0 for each in as_a_pair([sides(8, 0), sides(9, 0)])] == [True, True]


@pytest.mark.parametrize(("roll", "aside", "kept"), [(np.pi, 0.01, 1), (np.pi, 0.15, 2), (0.3, 0.05, 2)])
def test_a_hand_that_points_back_from_a_likelier_ones_wrist_is_its_forearm(roll, aside, kept):
    real = shown()
    other = replace(
        real,
        rotation=from_vector(np.array([0, 0, roll])) @ real.rotation,
        position=real.position + aside * np.eye(3)[0],
    )
    hands = [
        Hypotheses({False: SimpleNamespace(hand=fit_of(posture, depth_of()).hand, is_hand=logit)}, 9)
        for posture, logit in ((other, 4), (real, 8))
    ]
    assert without_forearms(hands) == hands[-kept:]
