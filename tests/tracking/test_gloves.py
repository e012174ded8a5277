"""Hands in photos: those of another colour than skin, and what a plain one costs."""

import numpy as np
import pytest
from support import photo, shown

import handspan
from handspan.inference.runtime import CpuNetwork
from handspan.media.images import images_in, read_image


@pytest.mark.parametrize("index", [80, 120, 280])
def test_a_blue_hand_has_the_joints_of_the_bare_one(data, index):
    image, detector = read_image(images_in(data / "rgb/train/finger-counts")[index]), handspan.Detector(hands=1)
    [bare], [blue] = detector.detect(image), detector.detect(image[..., ::-1])
    assert np.linalg.norm(blue.pixels - bare.pixels, axis=1).mean() < 0.06 * np.ptp(bare.pixels, axis=0).max()
    assert blue.side == bare.side


def test_a_plain_close_up_takes_one_search_and_two_readings(monkeypatch):
    sides, call = [], CpuNetwork.__call__
    monkeypatch.setattr(CpuNetwork, "__call__", lambda self, image: sides.append(self.side) or call(self, image))
    assert len(handspan.Detector(device="cpu").detect(photo(shown()))) == 1
    assert sides == [192, 224, 224]
