import numpy as np
import pytest
from support import mean_error, photo, shown

import handspan
from handspan.core.imaging import warp_affine
from handspan.synth.performance import CAMERA
from handspan.tracking.landmarks import read_region
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region
from handspan.tracking.template import Template

TRUTH = CAMERA.project(handspan.default_model().joints(shown()))


@pytest.fixture
def template():
    image = ImagePyramid(photo(shown()))
    return Template(image, read_region(handspan.default_backends("cpu")[-1], image, Region.around_joints(TRUTH)), 0)


def test_a_still_hand_keeps_its_reading_for_a_while(template):
    image, reading = ImagePyramid(photo(shown())), template.latest
    assert template.find(image, 0.1, reading.region) is reading
    assert template.find(image, 0.5, reading.region) is None


@pytest.mark.parametrize(("change", "shift"), [(1, 7 - 4j), (1.04, 0), (np.exp(0.05j), 2j)])
def test_the_joints_move_with_a_hand_that_keeps_its_shape(template, change, shift):
    reading, back = template.latest, 1 / complex(change)
    corner = reading.region.centre - back * (reading.region.centre + shift)
    matrix = np.array([[back.real, -back.imag, corner.real], [back.imag, back.real, corner.imag]])
    found = template.find(ImagePyramid(warp_affine(photo(shown()), matrix, (640, 480))), 0.1, reading.region)
    wanted = (reading.pixels @ (1, 1j) - corner) / back
    assert mean_error(found.pixels, np.column_stack([wanted.real, wanted.imag])) < 1


def test_a_hand_whose_finger_has_gone_is_read_again(template):
    image, (x, y) = photo(shown()).copy(), TRUTH[8].astype(int)
    image[y - 15 : y + 15, x - 15 : x + 15] = image[0, 0]
    assert template.find(ImagePyramid(image), 0.1, template.latest.region) is None
