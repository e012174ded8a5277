import numpy as np
from scipy.spatial.transform import Rotation

from handspan.core import rotations

VECTORS = np.vstack([np.random.default_rng(0).normal(size=(50, 3)), np.zeros(3), np.pi * np.eye(3)])


def test_vectors_and_quaternions_agree_with_scipy():
    matrices = rotations.from_vector(VECTORS)
    np.testing.assert_allclose(matrices, Rotation.from_rotvec(VECTORS).as_matrix(), atol=1e-12)
    np.testing.assert_allclose(Rotation.from_quat(rotations.quaternions(matrices)).as_matrix(), matrices, atol=1e-12)


def test_between_takes_one_direction_to_another():
    start, end = rotations.unit(VECTORS[:25]), rotations.unit(VECTORS[25:50])
    np.testing.assert_allclose((rotations.between(start, end) @ start[..., None])[..., 0], end, atol=1e-9)


def test_the_nearest_rotation_never_reflects():
    found = rotations.nearest_rotation(np.random.default_rng(0).normal(size=(20, 3, 3)))
    np.testing.assert_allclose(np.linalg.det(found), 1)
