import cv2
import numpy as np
import pytest

from handspan.core import imaging

IMAGE = cv2.GaussianBlur(np.random.default_rng(0).integers(256, size=(90, 120, 3), dtype=np.uint8), (0, 0), 2)


@pytest.mark.parametrize("forked", [False, True])
@pytest.mark.parametrize("corner", [(30, 10), (-25, 60), (400, 400)])
def test_a_warp_equals_opencvs(monkeypatch, corner, forked):
    monkeypatch.setattr(imaging, "_pool_owner", [-1] * forked)
    matrix = np.array([[0.8, -0.3, corner[0]], [0.3, 0.8, corner[1]]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    expected = cv2.warpAffine(IMAGE, matrix, (60, 50), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    difference = np.abs(imaging.warp_affine(IMAGE, matrix, (60, 50)).astype(int) - expected)
    assert difference.mean() < 1
    assert difference.max() < 9


@pytest.mark.parametrize("size", [(40, 30), (300, 200), (120, 90), (1, 1)])
def test_resizing_equals_opencvs(size):
    assert np.abs(imaging.resize(IMAGE, size).astype(int) - cv2.resize(IMAGE, size)).mean() < 1
