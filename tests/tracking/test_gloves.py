"""Hands of another colour than skin, in photos."""

import numpy as np
import pytest

import handspan
from handspan.media.images import images_in, read_image


@pytest.mark.parametrize("index", [80, 120, 280])
def test_a_blue_hand_has_the_joints_of_the_bare_one(data, index):
    image, detector = read_image(images_in(data / "rgb/train/finger-counts")[index]), handspan.Detector(hands=1)
    [bare], [blue] = detector.detect(image), detector.detect(image[..., ::-1])
    assert np.linalg.norm(blue.pixels - bare.pixels, axis=1).mean() < 0.06 * np.ptp(bare.pixels, axis=0).max()
    assert blue.side == bare.side
