import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_freihand import made_up, plain_scores
from scipy.spatial.transform import Rotation

from handspan import HandspanError
from handspan.scoring import score_freihand
from handspan.scoring.neighbours import f_scores

TRUE_JOINTS, TRUE_MESHES, JOINTS, MESHES = made_up(4)


@pytest.mark.parametrize("points", [778, 300, 2000])
def test_every_figure_equals_the_plain_loops(points):
    true_joints, true_meshes, joints, meshes = made_up(35, points)
    figures = score_freihand(true_joints, joints, true_meshes, meshes, workers=2).figures
    expected = plain_scores(true_joints, true_meshes, joints, meshes)
    assert figures == pytest.approx(dict.fromkeys(figures) | expected, abs=1e-9)


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.floats(0.5, 2), st.sampled_from([778, 100]))
def test_aligned_figures_ignore_a_similarity_transform(seed, scale, points):
    turn = scale * Rotation.random(random_state=seed % 2**32).as_matrix()
    before = score_freihand(TRUE_JOINTS, JOINTS, TRUE_MESHES, MESHES[:, :points])
    after = score_freihand(TRUE_JOINTS, JOINTS @ turn + 0.3, TRUE_MESHES, MESHES[:, :points] @ turn + 0.3)
    for name in (name for name in before.statistics if "_al_" in name):
        assert after[name] == pytest.approx(before[name], abs=1e-4)
    assert all(np.all(np.diff(curve) >= 0) and curve[-1] <= 1 for curve in after.curves.values() if curve is not None)


def test_a_perfect_cloud_of_another_size_does_not_shrink():
    doubled = np.concatenate([TRUE_MESHES] * 2, axis=1)
    score = score_freihand(TRUE_JOINTS, 1.5 * TRUE_JOINTS, TRUE_MESHES, 1.5 * doubled)
    assert (score["f_al_score_5"], score["mesh_al_mean3d"]) == (1, None)


def test_the_f_scores_radius_is_strict_beyond_single_precision():
    truth = np.array([[0.1, 0, 0], [0, 0, 0.0]])
    assert f_scores(truth, truth + np.array([0, 0.005, 0]), np.array([0.005, 0.005 + 1e-12])).tolist() == [0, 1]


def test_mirrored_hands_score_as_officially_and_are_named():
    score = score_freihand(TRUE_JOINTS, TRUE_JOINTS * (-1, 1, 1))
    assert score["xyz_al_mean3d"] == pytest.approx(0, abs=1e-5)
    assert score.counts["reflected_samples"] == 4
    assert "mirror" in score.warnings[0]


def test_a_collapsed_prediction_is_scored():
    assert score_freihand(TRUE_JOINTS, np.zeros_like(JOINTS))["xyz_auc3d"] == 0


@pytest.mark.parametrize(
    ("joints", "meshes", "cause"),
    [
        (1000 * JOINTS, None, "keypoints seem to be in millimetres"),
        (100 * JOINTS, None, "centimetres"),
        (JOINTS, 1000 * MESHES, "meshes seem to be in millimetres"),
        (JOINTS[:3], None, "3 predictions for 4"),
        (JOINTS[:, :20], None, "21"),
        (JOINTS, MESHES[:3], "3 predicted meshes"),
        (JOINTS * np.array([1, 1, np.nan, 1])[:, None, None], None, "sample 2 hold NaN"),
        (JOINTS, MESHES * np.nan, "mesh of sample 0"),
    ],
)
def test_mistakes_are_named(joints, meshes, cause):
    with pytest.raises(HandspanError, match=cause):
        score_freihand(TRUE_JOINTS, joints, TRUE_MESHES, meshes)
