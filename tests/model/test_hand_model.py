from dataclasses import replace

import numpy as np
import pytest
import trimesh
from support import random_postures

from handspan.core.arrays import lengths
from handspan.core.rotations import from_vector
from handspan.core.skeleton import BONES
from handspan.core.skeletons import DEXYCB, FREIHAND, HANDSPAN, NYU
from handspan.model.anatomy import ANGLES, SIZE_CHAIN, USUAL, angle_vector
from handspan.model.hand_model import blend, default_model
from handspan.model.kinematics import Skeletal

MODEL = default_model()


@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize("forearm", [False, True])
def test_the_surface_is_closed_and_faces_outwards(left, forearm):
    mesh = trimesh.Trimesh(*MODEL.mesh(MODEL.posture(left=left), forearm=forearm), process=False)
    assert mesh.is_watertight
    assert (800 < 1e6 * mesh.volume < 1600) if forearm else (250 < 1e6 * mesh.volume < 450)


def test_a_batch_equals_its_hands_one_by_one():
    postures = random_postures(3)
    np.testing.assert_allclose(MODEL.skin(postures)[2], MODEL.skin(postures[2]), atol=1e-6)
    np.testing.assert_allclose(MODEL.joints(postures, NYU)[1], MODEL.joints(postures[1], NYU))


def test_a_left_hand_is_the_mirror_image():
    right, left = (MODEL.posture(USUAL, left=left) for left in (False, True))
    np.testing.assert_allclose(MODEL.skin(left), MODEL.skin(right) * (-1, 1, 1), atol=1e-6)


def test_posing_keeps_bones_and_the_size():
    postures = random_postures(20)
    posed, flat = MODEL.joints(postures), MODEL.joints(replace(postures, angles=0 * postures.angles))
    for parent, child in (bone for bone in BONES if bone[0]):
        np.testing.assert_allclose(
            lengths(posed[:, child] - posed[:, parent]), lengths(flat[:, child] - flat[:, parent])
        )
    np.testing.assert_allclose(lengths(np.diff(posed[:, SIZE_CHAIN], axis=1)).sum(axis=1), postures.size, rtol=0.003)


def test_joints_stay_within_the_skin():
    postures = random_postures(10, left=True)
    nearest = lengths(MODEL.joints(postures)[:, :, None] - MODEL.skin(postures)[:, None]).min(axis=2)
    assert nearest[:, 4::4].max() < 0.008
    assert nearest.max() < 0.025


def test_angles_mean_what_their_names_say():
    def moved(joint, **degrees):
        return MODEL.joints(MODEL.posture(angle_vector(**degrees)))[joint] - MODEL.joints(MODEL.posture())[joint]

    assert moved(8, index_pip_flexion=90)[2] > 0.04
    assert moved(8, index_mcp_abduction=20)[0] > 0.02
    assert moved(4, thumb_cmc_flexion=40)[0] < -0.03
    assert moved(4, thumb_cmc_abduction=40)[2] > 0.03
    # Flexing the wrist brings the elbow to the palm's side.
    assert MODEL.skin(MODEL.posture(angle_vector(wrist_flexion=60)), forearm=True)[-1, 2] > 0.15


def test_skeletons_place_their_knuckles_differently():
    bones = [
        lengths(np.diff(MODEL.joints(MODEL.posture(USUAL), s)[9:11], axis=0))[0] for s in (FREIHAND, DEXYCB, HANDSPAN)
    ]
    assert bones == pytest.approx([0.028, 0.031, 0.042], abs=0.0015)


@pytest.mark.parametrize("left", [False, True])
def test_derivatives_match_differences(left):
    posture, step = random_postures(1, left=left)[0], 1e-6
    segments, bones, at = MODEL.segments(FREIHAND), Skeletal(posture), MODEL.joints(posture, FREIHAND)
    nearby = [replace(posture, rotation=from_vector(step * axis) @ posture.rotation) for axis in np.eye(3)]
    nearby += [replace(posture, angles=posture.angles + step * axis) for axis in np.eye(len(ANGLES))]
    nearby += [replace(posture, shape=posture.shape + step * axis) for axis in np.eye(MODEL.shapes)]
    turns = bones.rotation_derivatives(bones.rotated(blend(segments, posture.shape)))
    expected = [(MODEL.joints(other, FREIHAND) - at).T / step for other in nearby]
    np.testing.assert_allclose(np.concatenate([turns, bones.shape_derivatives(segments[1:])]), expected, atol=1e-6)
