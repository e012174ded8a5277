import numpy as np
import pytest
from PIL import Image
from support import mean_error, photo, shown

import handspan
from handspan.core.rotations import from_vector
from handspan.model.estimate import Estimate
from handspan.model.motion_prior import MotionPrior
from handspan.synth.performance import CAMERA

MODEL = handspan.default_model()
TRUTH = CAMERA.project(MODEL.joints(shown()))


def first_hands(image, frames):
    tracker = handspan.Tracker()
    return next((hands for index in range(frames) if (hands := tracker.update(image, index / 30))), [])


@pytest.mark.parametrize("grey", [False, True])
def test_a_hand_at_an_eighth_of_the_brightness(grey):
    image = np.asarray(Image.fromarray(photo(shown())).convert("L" if grey else "RGB").convert("RGB"))
    noise = np.random.default_rng(0).normal(0, 1.5, (*image.shape[:2], 1))
    [hand] = first_hands((image / 8 + noise).clip(0, 255).astype(np.uint8), 5)
    assert mean_error(hand.pixels, TRUTH) < 10


def test_a_far_hand_that_holds_still_is_found_within_a_second():
    image = np.full((1080, 1920, 3), photo()[0, 0])
    image[700:892, 1500:1756] = Image.fromarray(photo(shown())).resize((256, 192))
    [hand] = first_hands(image, 30)
    assert mean_error(hand.pixels - (1500, 700), 0.4 * TRUTH) < 5


def test_a_close_up_is_found_within_half_a_second(data):
    assert len(first_hands(next(handspan.frames(data / "field/close-up/pointing_up.jpg")).image, 15)) == 1


def test_a_lost_hand_is_carried_briefly_with_no_joint_visible():
    tracker, images = handspan.Tracker(), [photo(shown())] * 8 + [photo()] * 6
    found = [tracker.update(image, index / 30) for index, image in enumerate(images)]
    assert [[hand.carried for hand in hands] for hands in found[7:]] == [[False], [True], [True], [True], [], [], []]
    assert not found[8][0].visibility.any()


def test_joints_outside_the_image_or_behind_the_hand_are_not_visible():
    [whole] = first_hands(photo(shown()), 3)
    assert whole.visibility.min() > 0.6
    top = round(TRUTH[11, 1])
    [cut] = first_hands(photo(shown())[top:], 9)
    assert cut.visibility[12] < 0.3 < 0.6 < cut.visibility[0]


def test_low_visibility_goes_with_large_errors(data):
    from rooms import visibility_and_errors

    values, errors = visibility_and_errors(60)
    assert np.median(errors[values < 0.3]) > 1.3 * np.median(errors[values > 0.8])


def steps(rotations, depths):
    prior, joints = MotionPrior(), MODEL.joints(MODEL.posture(size=1))
    given = [
        Estimate(joints @ rotation.T + (0, 0, depth), rotation, np.zeros(3))
        for rotation, depth in zip(from_vector(np.outer(rotations, (0, 1, 0))), depths, strict=True)
    ]
    return given, [prior.update(estimate, index / 30, 1) for index, estimate in enumerate(given)]


def test_a_brisk_movement_passes_the_prior_unchanged():
    given, passed = steps(0.8 * np.arange(6), 4 + 0.4 * np.arange(6))
    assert all(one is other for one, other in zip(given, passed, strict=True))


def test_a_flip_or_leap_is_held_back_unless_it_lasts():
    given, passed = steps([0, 0, 3, 0, 0, *[3] * 8], [6, 6, 10, 6, 6, *[10] * 8])
    assert np.abs(passed[2].rotation - np.eye(3)).max() < 0.4
    assert abs(passed[2].joints[0, 2] - 6) < 0.3
    np.testing.assert_allclose(passed[-1].rotation, given[-1].rotation)


@pytest.mark.parametrize("name", ["book", "want"])
def test_signs_are_continuous(data, name):
    from rooms import BOTH_RAISED, continuity

    tracked = [frame.hands for frame in handspan.track(data / f"video/signs/{name}.mkv")]
    _, leaps, changes_of_side, _, swaps = continuity(tracked)
    assert (leaps, changes_of_side, swaps) == (0, 0, 0)
    assert np.mean([len(tracked[index]) == 2 for index in BOTH_RAISED.get(name, range(12, 28))]) > 0.7
