import io

import numpy as np
import PIL.Image
import puppet
import pytest

from handspan import Hand, HandspanError
from handspan.export.canvas import WHITE, label, strokes
from handspan.export.drawing import draw, jpeg

POSE = puppet.perform(puppet.POINT_ONE)[0]
HAND = Hand(POSE[:, :2], POSE[:, 2])


@pytest.mark.parametrize("width", [1.2, 3, 9])
def test_strokes_cover_each_pixel_by_its_distance_from_the_nearest_line(width):
    starts, ends = np.random.default_rng(0).uniform(-30, 110, (2, 30, 2))
    ends[:5] = starts[:5]
    strokes(image := np.zeros((60, 80, 3), np.uint8), starts, ends, width, WHITE)
    offsets, runs = np.mgrid[:80, :60].T[:, :, None] - starts, ends - starts
    along = ((offsets * runs).sum(-1) / ((runs**2).sum(-1) + 1e-9)).clip(0, 1)
    distance = np.linalg.norm(offsets - along[..., None] * runs, axis=-1).min(-1)
    np.testing.assert_allclose(image[..., 1], 255 * (width / 2 + 0.5 - distance).clip(0, 1), atol=2)


@pytest.mark.parametrize("far", [np.nan, np.inf, 1e6, -1e12])
def test_what_lies_far_outside_draws_nothing(far):
    strokes(image := np.zeros((9, 9, 3), np.uint8), [[far, far]], [[far, 4]], 3, WHITE)
    label(image, "手 hand", -500, 400, 12, WHITE)
    assert not image.any()


def test_draw_returns_a_copy_in_the_callers_channel_order():
    image = np.random.default_rng(0).integers(0, 99, (480, 640, 3), np.uint8)
    before, shown = image.copy(), draw(image, [HAND])
    x, y = np.rint(POSE[8, :2]).astype(int)
    assert shown[y, x].tolist() == list(WHITE)
    assert (image == before).all()
    assert (draw(image[..., ::-1], [HAND], bgr=True) == shown[..., ::-1]).all()
    assert (draw(image, []) == image).all()


def test_draw_names_what_is_wrong():
    with pytest.raises(HandspanError, match="uint8"):
        draw(np.zeros((9, 9, 3)), [HAND])
    with pytest.raises(HandspanError, match="3D"):
        draw(np.zeros((9, 9, 3), np.uint8), [HAND], mesh=True)


def test_a_jpeg_is_shrunk_and_keeps_its_colours():
    shown = PIL.Image.open(io.BytesIO(jpeg(np.full((200, 400, 3), (200, 90, 10), np.uint8), 100)))
    assert shown.size == (100, 50)
    assert shown.getpixel((5, 5)) == pytest.approx((200, 90, 10), abs=3)
