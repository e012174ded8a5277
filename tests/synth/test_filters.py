import numpy as np
import pytest
from scipy import ndimage

from handspan.synth.filters import dilate, disc, enlarge, erode, gaussian_blur, sample_nearest, warp_perspective
from handspan.synth.raster import draw_line

IMAGE = np.random.default_rng(0).random((23, 31, 3), np.float32)
GREY = IMAGE[..., 0]


@pytest.mark.parametrize("image", [GREY, IMAGE, GREY[:3, :2]])
@pytest.mark.parametrize("sigma", [0.5, 1.3, 3.5])
def test_the_blur_is_scipys(image, sigma):
    expected = ndimage.gaussian_filter(image, sigma, mode="mirror", axes=(0, 1))
    np.testing.assert_allclose(gaussian_blur(image, sigma), expected, atol=1e-4)


@pytest.mark.parametrize("footprint", [np.ones((2, 2), bool), *map(disc, (1, 2, 3, 6, 9, 40))], ids=len)
def test_erosion_and_dilation_are_scipys(footprint):
    for ours, theirs, outside in ((erode, ndimage.minimum_filter, 9), (dilate, ndimage.maximum_filter, -9)):
        assert np.array_equal(ours(GREY, footprint), theirs(GREY, footprint=footprint, mode="constant", cval=outside))


def test_sampling_reflects_at_the_border():
    xs, ys = np.random.default_rng(1).uniform(-80, 80, (2, 20, 20))
    assert np.array_equal(sample_nearest(GREY, xs, ys), ndimage.map_coordinates(GREY, [ys, xs], None, 0, "reflect"))


def test_a_perspective_warp_is_bilinear():
    image, homography = (255 * IMAGE).astype(np.uint8), np.array([[1.1, 0.3, -4.1], [-0.2, 0.9, 3.3], [0.01, -0.02, 1]])
    x, y, w = np.tensordot(homography, [*np.indices((24, 24))[::-1], np.ones((24, 24))], 1)
    expected = ndimage.map_coordinates(image[..., 1], [y / w, x / w], float, order=1)
    np.testing.assert_allclose(warp_perspective(image, homography, 24)[..., 1], expected, atol=0.51)


def test_enlarging_is_bilinear():
    expected = ndimage.zoom(IMAGE, (3, 2, 1), order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(enlarge(IMAGE, (62, 69)), expected, atol=1e-5)


@pytest.mark.parametrize("ends", [[[8, 9], [25, 14]], [[40, 5], [-9, 5]], [[9, 30], [11, -4]], [[7, 7], [7, 7]]])
def test_a_line_covers_the_pixels_near_its_segment(ends):
    image, pixels = np.zeros((23, 31, 1)), np.dstack(np.meshgrid(range(31), range(23)))
    draw_line(image, np.array(ends), np.ones(1), 6)
    distances = np.linalg.norm(pixels[:, :, None] - np.linspace(*ends, 2000), axis=-1).min(axis=2)
    assert np.array_equal(image[..., 0] > 0, distances < 3.5)
