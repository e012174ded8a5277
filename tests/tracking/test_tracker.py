import numpy as np
import puppet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import handspan
from handspan import HandspanError, Tracker
from handspan.inference.runtime import CpuNetwork
from handspan.tracking.one_euro import Smoother
from handspan.tracking.region import Region


def right(x, y=380):
    return puppet.pose(np.zeros(5), x, y, 0, 95)


def left(x, y=380):
    return right(-x, y) * (-1, 1, 1)


def follow(scenes, **options):
    tracker = Tracker(**options)
    return [tracker.update(puppet.draw(*hands), index / 30) for index, hands in enumerate(scenes)]


def sides(hands):
    return {hand.id: hand.side for hand in hands}


def test_an_id_survives_a_gap():
    found = follow([[right(200)]] * 5 + [[]] * 15 + [[right(260)]] * 5)
    assert (sides(found[0]), found[12], sides(found[-1])) == ({0: "right"}, [], {0: "right"})


def test_ids_and_sides_survive_a_crossing():
    found = follow([[right(x), left(640 - x, 410)] for x in np.linspace(130, 510, 50)])
    assert sides(found[0]) == sides(found[-1])
    assert [hand.side for hand in sorted(found[-1], key=lambda hand: hand.pixels[0, 0])] == ["left", "right"]


@pytest.mark.parametrize("arrival", range(10, 16))
def test_a_second_hand_is_picked_up_within_nine_frames(arrival):
    found = follow([[right(150 + index)] + [left(480)] * (index >= arrival) for index in range(arrival + 10)])
    assert [len(found[arrival - 1]), len(found[-1])] == [1, 2]


def test_the_limit_on_hands():
    assert {len(hands) for hands in follow([[right(150), left(480)]] * 12, hands=1)} == {1}


def test_a_still_empty_scene_hardly_runs_a_network(monkeypatch):
    calls, call = [], CpuNetwork.__call__
    monkeypatch.setattr(CpuNetwork, "__call__", lambda self, image: calls.append(1) or call(self, image))
    tracker, random = Tracker(device="cpu"), np.random.default_rng(0)
    for index in range(150):
        assert tracker.update(random.integers(96, 104, (240, 320, 3), np.uint8), index / 30) == []
        if index == 29:
            swept = len(calls)
    assert swept <= 12
    assert len(calls) - swept <= 2


def test_a_slow_drift_is_followed():
    found = follow([[right(200 + 0.3 * index)] for index in range(60)])
    assert (found[-1][0].pixels - found[9][0].pixels).mean(axis=0) == pytest.approx((15, 0), abs=2.5)


@pytest.mark.parametrize(
    "image", [np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8), None]
)
def test_wrong_images(image):
    with pytest.raises(HandspanError, match="expected an RGB array"):
        Tracker().update(image, 0)


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 3000, 3), (3000, 2, 3)])
def test_extreme_shapes_hold_no_hands(shape):
    assert Tracker().update(np.zeros(shape, np.uint8), 0) == []


def test_smoothing_calms_a_still_point_and_keeps_up_with_a_fast_one():
    random, smoother = np.random.default_rng(0), Smoother()
    still = [smoother.update(random.normal(0, 1, (1, 2)), index / 30, 100) for index in range(90)]
    assert np.std(still[10:]) < 0.55
    moving = [smoother.update(np.array([[20.0 * index, 0]]), 3 + index / 30, 100) for index in range(15)]
    assert moving[-1][0, 0] == pytest.approx(280, abs=3)


@given(st.floats(-3, 3), st.floats(0.3, 3))
def test_a_region_moves_with_its_hand(lean, zoom):
    upright = Region.around_joints(puppet.pose(np.zeros(5), 0, 0, 0, 100)[:, :2])
    moved = Region.around_joints(puppet.pose(np.zeros(5), 50, 0, lean, 100 * zoom)[:, :2])
    assert moved.centre == pytest.approx(50 + upright.centre * zoom * np.exp(1j * lean))
    assert moved.side == pytest.approx(upright.side * zoom)


def test_a_real_photo_of_two_left_hands(data):
    (frame,) = handspan.track(data / "rgb/mediapipe-reference/hands.jpg")
    assert [hand.side for hand in frame.hands] == ["left", "left"]


def test_a_shoulder_is_not_followed_as_a_hand(data):
    counts = [len(frame.hands) for frame in handspan.track(data / "ipn/clips/point_2f_ref_02.mp4")]
    assert counts.count(1) > 0.8 * len(counts)
