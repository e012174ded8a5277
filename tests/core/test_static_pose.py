import numpy as np
import pytest
from support import performed

from handspan.core.hand import Hand
from handspan.core.static_pose import SHAPES, pinch_of, pose_of
from handspan.synth.gesture_keys import FIST, ONE, OPEN, Key, pose
from handspan.training.static_poses.examples import projected

OUT = {"thumb_cmc_flexion": -20, "thumb_cmc_abduction": 0, "thumb_mcp_flexion": 0, "thumb_ip_flexion": -10}
ACROSS = {"thumb_cmc_flexion": 42, "thumb_mcp_flexion": 40}
RING = {"index_mcp_flexion": 50, "index_pip_flexion": 48, "index_dip_flexion": 22, "thumb_cmc_flexion": 28}
RING |= {"thumb_cmc_abduction": 20, "thumb_mcp_flexion": 10, "thumb_ip_flexion": 8}
FINGERS = ("index", "middle", "ring", "little")
RELAXED = pose((), **OUT, mcp_flexion=25, pip_flexion=42, dip_flexion=20)
SHOWN = [
    ("fist", FIST, 0),
    ("open_palm", OPEN, 0),
    ("one", ONE, 0),
    ("victory", pose(FINGERS[:2], index_mcp_abduction=14, middle_mcp_abduction=-8, **ACROSS), 0),
    ("three", pose(FINGERS[:3], **ACROSS), 0),
    ("three", pose(FINGERS[:2], **OUT), 0),
    ("four", pose(FINGERS, **ACROSS), 0),
    ("thumbs_up", pose((), **OUT), -1.3),
    ("thumbs_down", pose((), **OUT), 1.8),
    ("ok", pose(FINGERS[1:], **RING), 0),
    ("call", pose(("little",), **OUT), -1),
    ("rock", pose(("index", "little"), **ACROSS), 0),
    ("love_you", pose(("index", "little"), **OUT), 0),
    (None, RELAXED, 0),
    (None, OPEN, np.pi),
    (None, pose((), **OUT), 0.5),
]


def hand_of(points):
    return Hand(points[:, :2], points[:, 2])


def views(angles, lean=0):
    """The other hand, the back, and far away."""
    points = performed([Key(0.1, angles, lean=lean)] * 2)[0]
    return [hand_of(points * np.float32(scale)) for scale in (1, (-1, 1, 1), (1, 1, -1), 0.2)]


@pytest.mark.parametrize(("name", "angles", "lean"), SHOWN, ids=[str(name) for name, *_ in SHOWN])
def test_each_pose_of_either_hand_from_either_side(name, angles, lean):
    assert [pose_of(hand) for hand in views(angles, lean)] == [name] * 4


def test_pinch_rises_as_the_fingers_close_and_a_fist_has_none():
    closing = performed([Key(0.1, pose(("index",), **OUT)), Key(1, pose((), **RING))])
    values = [pinch_of(hand_of(points)) for points in closing]
    assert values[0] == 0
    assert values[-1] > 0.95
    assert np.diff(values).min() > -0.01
    assert min(map(pinch_of, views(pose((), **RING)))) > 0.95
    assert max(map(pinch_of, views(FIST))) < 0.05


def test_a_hand_collapsed_to_a_point_raises_no_error():
    assert 0 <= pinch_of(hand_of(np.ones((21, 3), np.float32))) <= 1


def test_the_training_labels_agree_with_the_shipped_classifier():
    points, labels = projected(np.random.default_rng(5), 300)
    free = [
        (SHAPES[label], hand_of(500 * (each - each[0]).astype(np.float32)))
        for each, (label, _) in zip(points, labels, strict=True)
        if SHAPES[label] in ("victory", "three", "ok", "call", "rock", "love_you")
    ]
    assert np.mean([pose_of(hand) == name for name, hand in free]) > 0.9
