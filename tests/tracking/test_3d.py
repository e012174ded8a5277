from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from support import centred, depth_of, mean_error, photo, save_landmarks, shown

import handspan
from handspan.core.arrays import lengths, unit
from handspan.core.skeleton import BONES
from handspan.synth.performance import CAMERA, VIDEO, postures
from handspan.tracking import calibration, lifter, temporal_fit

MODEL = handspan.default_model()


@pytest.fixture(scope="module")
def detector():
    return handspan.Detector()


@pytest.fixture(scope="module")
def demo():
    return [frame.hands for frame in handspan.track(VIDEO)]


@pytest.mark.parametrize("position", [(0, 0.08, 0.42), (0.17, 0.04, 0.45), (-0.3, 0.25, 0.8)])
@pytest.mark.parametrize("left", [False, True])
def test_a_photo_gives_metres_anywhere_in_the_picture(detector, position, left):
    truth = shown(position=np.array(position), left=np.array(left))
    [hand] = detector.detect(photo(truth), camera=CAMERA, hand_size=0.18)
    assert (hand.side, hand.assumed) == ("left" if left else "right", ())
    assert mean_error(centred(hand.joints), centred(MODEL.joints(truth))) < 0.022
    assert hand.joints[9, 2] == pytest.approx(MODEL.joints(truth)[9, 2], rel=0.09)
    assert mean_error(CAMERA.project(hand.joints), hand.pixels) < 4
    assert hand.angles["index_pip_flexion"] < 0.4


def test_what_is_known_scales_the_hand_and_the_rest_is_marked(detector):
    picture = photo(shown())
    [assumed], [large] = detector.detect(picture), detector.detect(picture, hand_size=0.2)
    assert (assumed.assumed, large.assumed) == (("intrinsics", "hand_size"), ("intrinsics",))
    np.testing.assert_allclose(large.joints, assumed.joints * 0.2 / 0.18)
    joints = detector.detect(picture, reference_bone=0.03)[0].fit.joints_in("freihand")
    assert lengths(joints[10] - joints[9]) == pytest.approx(0.03)


def test_a_mirror_image_gives_the_real_hand(detector):
    picture = photo(shown())
    [plain], [mirrored] = detector.detect(picture), handspan.Detector(mirrored=True).detect(picture[:, ::-1])
    assert mirrored.side == "right"
    assert mean_error(mirrored.joints, plain.joints) < 0.01
    assert mean_error(mirrored.fit.camera.project(mirrored.joints), mirrored.pixels) < 4


def test_a_tight_crop_and_a_small_hand_in_a_large_photo(detector):
    pixels, picture = CAMERA.project(MODEL.joints(shown())), photo(shown())
    (left, top), (right, bottom) = pixels.min(axis=0).astype(int) - 6, pixels.max(axis=0).astype(int) + 6
    [tight] = detector.detect(picture[top:bottom, left:right])
    assert mean_error(tight.pixels, pixels - (left, top)) < 10
    large = np.full((3000, 4000, 3), picture[0, 0])
    large[2100:2340, 500:820] = cv2.resize(picture, (320, 240), interpolation=cv2.INTER_AREA)
    [small] = detector.detect(large)
    assert mean_error(small.pixels - (500, 2100), pixels / 2) < 5


def test_boxes_choose_the_hands(detector):
    pair = [shown(position=np.array([x, 0.08, 0.55])) for x in (-0.17, 0.12)]
    pixels = [CAMERA.project(MODEL.joints(posture)) for posture in pair]
    hands = detector.detect(photo(*pair), boxes=[[*p.min(axis=0) - 10, *p.max(axis=0) + 10] for p in pixels[::-1]])
    assert len(hands) == 2
    assert all(mean_error(hand.pixels, pixels[1 - hand.id]) < 8 for hand in hands)
    assert detector.detect(photo(), boxes=[(10, 10, 90, 90)])[0].score < 0.5
    for box in [(0, 0, 1, 1), (700, 0, 800, 100), (0, 0, 50), (0, 0, np.nan, 50)]:
        with pytest.raises(handspan.HandspanError, match="box"):
            detector.detect(photo(), boxes=[box])


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (640, 480)])
def test_no_hand_is_an_empty_list(detector, size):
    assert detector.detect(photo(size=size)) == []


def test_a_track_follows_the_truth_and_settles_on_one_shape(demo):
    assert all(len(hands) == 1 for hands in demo)
    joints, truth = np.array([hands[0].joints for hands in demo]), MODEL.joints(postures())
    errors = lengths(centred(joints) - centred(truth)).mean(axis=1)
    assert np.median(errors) < 0.012
    assert errors.max() < 0.03
    bones = np.array([lengths(joints[:, a] - joints[:, b]) for a, b in BONES if a])
    assert 0 < np.ptp(bones, axis=1).max() < 0.005
    assert np.ptp(bones[:, len(demo) // 2 :], axis=1).max() < 1e-9


def test_rotations_rebuild_the_joints(demo):
    hand = demo[20][0]
    flat = MODEL.joints(replace(hand.fit.posture, rotation=np.eye(3), angles=0 * hand.fit.posture.angles))
    turn = hand.rotations["wrist"] @ hand.rotations["index_mcp"] @ hand.rotations["index_pip"]
    np.testing.assert_allclose(hand.joints[7] - hand.joints[6], turn @ (flat[7] - flat[6]), atol=1e-9)


def test_own_frames_equal_the_whole_file(demo):
    tracker = handspan.Tracker()
    for frame, hands in zip(handspan.frames(VIDEO), demo[:20], strict=False):
        np.testing.assert_array_equal(tracker.update(frame.image, frame.time)[0].joints, hands[0].joints)


def test_photos_and_videos_are_lifted_with_all_that_the_network_said(monkeypatch):
    told = set()

    def lift(points, left, handedness, lite, world_depths):
        told.update(zip(map(bool, lite), map(np.shape, world_depths), strict=True))
        return lifter.lift(points, left, handedness, lite, world_depths)

    for module in calibration, temporal_fit:
        monkeypatch.setattr(module, "lift", lift)
    for lite, backend in enumerate(handspan.default_backends()):
        for find in (
            handspan.Detector(backend=backend).detect,
            partial(handspan.Tracker(backend=backend).update, time=0),
        ):
            told.clear()
            find(photo(shown()))
            assert told == {(lite, (21,))}


@pytest.mark.parametrize("left", [False, True])
def test_world_depths_move_joints_along_their_rays_unless_they_show_another_pose(left):
    truth = MODEL.joints(shown(left=np.array(left), position=np.array([0.1, 0.08, 0.5])))
    points = np.column_stack([truth[:, :2] / truth[:, 2:], truth[:, 2] / truth[0, 2] - 1])

    def lifted(world_depth):
        return lifter.lift(points[None], np.array([left]), *np.zeros((2, 1)), [world_depth])[0].joints[0]

    without, tip = lifted(None), np.arange(21) == 8
    world = 0.18 * without @ unit(unit(without).mean(axis=0))
    np.testing.assert_array_equal(lifted(np.full(21, np.nan)), without)
    assert mean_error(lifted(world), without) < 0.002
    pushed = lifted(world + 0.009 * tip)
    np.testing.assert_allclose(unit(pushed), unit(without), atol=1e-9)
    assert lengths(pushed[8]) - lengths(without[8]) == pytest.approx(0.025, rel=0.15)
    assert mean_error(lifted(world + 0.2 * (np.arange(21) > 8)), without) < 0.006


@pytest.mark.parametrize("left", [False, True])
def test_landmark_files_are_lifted_too(tmp_path, left):
    truth = MODEL.joints(replace(postures(), left=np.full(len(postures().size), left))[:30])
    points = np.dstack([CAMERA.project(truth), CAMERA.fx * (truth[..., 2] / truth[:, :1, 2] - 1)])
    found = [frame.hands[0].joints for frame in handspan.track(save_landmarks(tmp_path / "a.npz", points))]
    assert mean_error(centred(np.array(found)), centred(truth)) < 0.008


def test_aligned_depth_gives_the_true_size_and_distance(detector):
    truth = shown().scaled(1.25)
    [hand] = detector.detect(photo(truth), camera=CAMERA, depth=depth_of(truth))
    assert hand.assumed == ()
    assert hand.fit.size == pytest.approx(0.225, rel=0.07)
    assert mean_error(hand.joints, MODEL.joints(truth)) < 0.015
    assert "hand_size" in handspan.Tracker().update(photo(truth), 0, np.zeros((480, 640)))[0].assumed
    with pytest.raises(handspan.HandspanError, match="aligned"):
        detector.detect(photo(truth), depth=depth_of(truth)[::2])


def test_real_photos(data, detector):
    from metric import aligned_errors

    from handspan.datasets import freihand

    samples = freihand.samples(data / "rgb/ge-realworld")[1::6]
    found = [detector.detect(sample.color(), camera=sample.camera)[0].joints for sample in samples]
    assert aligned_errors(found, [sample.hands[0].joints for sample in samples]).mean() < 8
    assert not any(frame.hands for frame in handspan.track(data / "rgb/photos/no-hands"))
    assert [hand.side for hand in next(handspan.track(data / "rgb/mediapipe-reference/hands.jpg")).hands] == [
        "left"
    ] * 2
