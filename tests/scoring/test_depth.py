import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from handspan import HandspanError
from handspan.core.skeletons import ICVL
from handspan.scoring import compare, score_depth

HAND = np.random.default_rng(0).normal((0, 0, 0.5), 0.03, (16, 3))
NONE = np.full((16, 3), np.nan)


def off_by(millimetres, joints=slice(None)):
    hand = HAND.copy()
    hand[joints, 0] += millimetres / 1000
    return hand


def test_algorithm_1():
    frames = [
        ([NONE, NONE], NONE, 0, 0),
        ([NONE, NONE], HAND, np.inf, np.inf),
        ([HAND, NONE], NONE, np.inf, np.inf),
        ([HAND, NONE], off_by(64, 3), 64, 4),
        ([off_by(200), off_by(10)], HAND, 10, 10),
        # The nearest hand by max error is not the nearest by mean error.
        ([off_by(30), off_by(80, 0)], HAND, 30, 5),
    ]
    truth, found, largest, mean = zip(*frames, strict=True)
    score = score_depth(truth, found, ICVL)
    assert score.max_errors.tolist() == pytest.approx(largest)
    assert score.mean_errors.tolist() == pytest.approx(mean)
    assert [score[f"max_error_within_{mm}mm"] for mm in (20, 50, 100)] == pytest.approx([100 / 3, 50, 200 / 3])
    assert score["mean_error_mm"] == pytest.approx(19 / 3)
    assert score.counts == {"frames": 6, "missed_hands": 1, "false_hands": 1}
    assert "2 frame(s) have two true hands" in score.warnings[0]
    assert "1 missed and 1 false" in score.warnings[1]


def test_every_hand_is_scored_when_the_predictions_hold_them_all():
    frames = [
        ([HAND, off_by(200)], [off_by(206), off_by(2)], 6),
        ([HAND, off_by(200)], [off_by(204), NONE], np.inf),
        ([HAND, NONE], [off_by(200), HAND], np.inf),
        ([NONE, NONE], [NONE, NONE], 0),
    ]
    truth, found, largest = zip(*frames, strict=True)
    score = score_depth(truth, found, ICVL)
    assert score.max_errors.tolist() == pytest.approx(largest)
    assert score["mean_error_mm"] == pytest.approx((6 + 2 + 4 + 0) / 4)
    assert score.counts == {"frames": 4, "missed_hands": 1, "false_hands": 1}


def test_hidden_joints_count_in_the_mean_but_not_in_the_curves():
    score = score_depth([HAND], [off_by(160, 3)], ICVL, visible=[np.arange(16) != 3])
    assert (score.max_errors[0], score["mean_error_mm"]) == pytest.approx((0, 10))
    assert (score.joint_errors["thumb_tip"], score.joint_errors["palm"]) == pytest.approx((160, 0))


def test_nothing_found_is_no_error_of_zero():
    score = score_depth([HAND], [NONE], ICVL)
    assert (score["mean_error_mm"], score["max_error_within_100mm"]) == (None, 0)


@given(st.integers(0, 10**6))
def test_curves_rise_and_errors_ignore_a_shared_rigid_motion(seed):
    found = HAND + np.random.default_rng(seed).normal(0, 0.02, (9, 16, 3))
    rotation = Rotation.from_rotvec([0, 0.1, seed]).as_matrix()
    score, moved = (
        score_depth([HAND] * 9, found, ICVL),
        score_depth([HAND @ rotation + 0.1] * 9, found @ rotation + 0.1, ICVL),
    )
    assert moved.max_errors == pytest.approx(score.max_errors)
    largest, mean = score.curves().values()
    assert (np.diff([largest, mean]) >= 0).all()
    assert (largest <= mean).all()


def test_mistakes_are_named():
    assert "mirror" in score_depth([HAND], [HAND * (-1, 1, 1)], ICVL).warnings[0]
    for found, cause in (
        ([1000 * HAND], "millimetres"),
        ([off_by(np.nan, 2)], "NaN"),
        ([HAND[:14]], "16"),
        ([HAND] * 2, "2 pre"),
    ):
        with pytest.raises(HandspanError, match=cause):
            score_depth([HAND], found, ICVL)


def test_intervals_resample_sequences_and_differences_are_paired():
    errors = np.repeat(np.random.default_rng(0).normal(20, 5, 40), 10)
    sequences = [str(index // 10) for index in range(400)]
    scores = [
        score_depth([HAND] * 400, [off_by(e + extra) for e in errors], ICVL, sequences=sequences) for extra in (0, 1)
    ]
    first, second = compare(scores)
    reach = 1.96 * errors.std() / np.sqrt(40)
    assert first.figures["mean_error_mm"] == pytest.approx((errors.mean() - reach, errors.mean() + reach), abs=0.2)
    assert second.differences["mean_error_mm"] == pytest.approx((1, 1))
