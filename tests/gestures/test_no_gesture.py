"""The shipped model on movements that are not commands, and on two that used to be misread."""

import numpy as np
import pytest
from support import begun, performed, save_landmarks

import handspan
from handspan.core.rotations import from_vector
from handspan.core.vocabulary import ACTIONS
from handspan.synth.gesture_keys import FIST, KEYS, ONE, OPEN, Key

RELAXED = 0.7 * OPEN + 0.3 * FIST


def actions(poses, folder):
    found = begun(handspan.recognize(save_landmarks(folder / "hand.npz", poses)))
    return [gesture for gesture in found if gesture in ACTIONS]


@pytest.mark.parametrize("seconds", [0.4, 0.8])
@pytest.mark.parametrize("shape", [ONE, FIST, RELAXED], ids=["pointing", "fist", "relaxed"])
def test_lowering_and_raising_a_hand_is_no_action(shape, seconds, tmp_path):
    raised, hanging = Key(seconds, shape, y=-0.1), Key(seconds, RELAXED, x=-0.08, y=0.3, bow=2.8)
    keys = [raised, raised._replace(seconds=1), hanging, hanging._replace(seconds=1), raised, raised]
    from_afar = (performed(keys) - (320, 240, 0)) * 0.35 + (320, 240, 0)
    assert actions(from_afar, tmp_path) == []


@pytest.mark.parametrize("pause", [0.1, 0.4])
@pytest.mark.parametrize("click", ["click_one_finger", "click_two_fingers"])
def test_a_click_that_ends_in_a_fist_is_one_click(click, pause, tmp_path):
    *keys, last = KEYS[click]
    keys += [last._replace(seconds=pause), Key(0.25, FIST), Key(1.5, FIST)]
    assert actions(performed(keys), tmp_path) == [click]


@pytest.mark.parametrize("yaw", [-1.2, 1.2])
def test_a_slow_zoom_out_is_seen_from_the_side(yaw, tmp_path):
    ready, start, end, after = KEYS["zoom_out"]
    poses = performed([ready, start._replace(seconds=0.8), end._replace(seconds=1.5), after])
    turned = poses[:, :1] + (poses - poses[:, :1]) @ from_vector(np.array([0, yaw, 0])).T
    assert actions(turned, tmp_path) == ["zoom_out"]
