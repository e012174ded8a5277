from dataclasses import replace

import numpy as np
import pytest
from support import shown

from handspan import Camera, Frame, Hand, default_model
from handspan.core.rotations import from_vector
from handspan.export.takes import Takes
from handspan.model.fitted import FittedHand

PATH = np.array([(0.15 * np.sin(index / 6), 0, 0.6) for index in range(90)])


def takes(raw):
    """A jittery right hand that flips in frame 20, blinks out in 30, and comes back from a long gap under a new id."""
    random, result = np.random.default_rng(0), Takes(raw)
    for index, place in enumerate(PATH):
        frame = Frame(None, (640, 480), index / 30, index)
        posture = shown(position=place * random.normal(1, 0.02))
        if index == 20:
            posture = replace(posture, rotation=from_vector(np.array([0, 3.0, 0])) @ posture.rotation)
        if index != 30 and not 45 <= index < 70:
            fit = FittedHand.of(default_model(), posture, Camera.usual(frame.size), ())
            frame.hands = [Hand(np.zeros((21, 2)), np.zeros(21), int(index > 50), fit=fit)]
        result.add(frame)
    return result.longest_first()


def test_a_take_is_joined_bridged_and_smooth_with_no_lag():
    [take] = takes(raw=False)
    assert (take.name, take.bone_name("wrist")) == ("hand_right", "wrist_R")
    assert take.frames.tolist() == [*range(45), *range(70, 90)]
    assert np.abs(take.postures.rotation - shown().rotation).max() < 1e-6
    errors = take.postures.position - PATH[take.frames]
    assert errors[:, 2].std() < 0.006
    assert np.abs(errors[:, 0]).max() < 0.006


def test_a_raw_take_keeps_the_measurements():
    first, second = takes(raw=True)
    assert (first.name, second.name, second.bone_name("wrist")) == ("hand_0_right", "hand_1_right", "wrist_2_R")
    assert 30 not in first.frames
    assert first.postures.position[:, 2].std() == pytest.approx(0.012, rel=0.3)
