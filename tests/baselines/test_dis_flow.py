import numpy as np
import pytest
from scipy import ndimage

from handspan.baselines.video.dis_flow import dis_flow

NOISE = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(170, 200, 3)), (5, 5, 0))
TEXTURE = (128 + 45 * NOISE / NOISE.std()).clip(0, 255).astype(np.uint8)


def view(x, y):
    return TEXTURE[20 - y : 148 - y, 20 - x : 180 - x]


@pytest.mark.parametrize("shift", [(0, 0), (3, -2), (-7, 5)])
def test_a_shift_is_recovered(shift):
    assert np.abs(dis_flow(view(0, 0), view(*shift))[16:-16, 16:-16] - shift).mean() < 0.25


def test_two_halves_move_apart():
    flow = dis_flow(view(0, 0), np.hstack([view(0, 3)[:, :80], view(0, -3)[:, 80:]]))[16:-16, :, 1]
    assert (flow[:, :60].mean(), flow[:, 100:].mean()) == pytest.approx((3, -3), abs=0.4)


def test_a_blank_image_has_no_flow():
    assert not dis_flow(0 * view(0, 0), 0 * view(0, 0)).any()
