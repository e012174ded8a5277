from dataclasses import replace

import numpy as np
import pytest
from support import depth_of, mean_error, shown

import handspan
from handspan.core.arrays import unit
from handspan.core.rotations import from_vector
from handspan.depth.architecture import NETWORKS
from handspan.depth.networks import load_network, read_weights
from handspan.depth.windows import Windows, candidate_points
from handspan.media.depth import millimetres
from handspan.synth.performance import CAMERA

MODEL = handspan.default_model()


@pytest.fixture(scope="module")
def tracker():
    return handspan.DepthTracker()


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_windows_image_agrees_with_its_coordinates(mirrored):
    frame, centre = depth_of(wall=0.6), np.array([[0.1, -0.08, 0.6]])
    windows = Windows.facing(centre, 0.1, unit(np.array([1.0, -2, 0])), mirrored)
    image = windows.images(millimetres(frame)[None], np.array([CAMERA.values]), np.zeros(1, int), 8)[0, ..., 0]
    steps = np.linspace(-7 / 8, 7 / 8, 8)
    local = np.dstack([*np.meshgrid(steps, steps), 1 - image]).reshape(1, -1, 3)
    np.testing.assert_allclose(windows.to_camera(local)[..., 2], 0.6, atol=1e-5)
    np.testing.assert_allclose(windows.to_local(windows.to_camera(local)), local, atol=1e-9)


@pytest.mark.parametrize(
    ("camera", "size", "position", "roll", "left"),
    [
        (CAMERA, (640, 480), (0, 0.08, 0.42), 0, False),
        (handspan.Camera(224, 230, 160, 120), (320, 240), (-0.2, -0.1, 0.6), 2, True),
        (handspan.Camera(900, 900, 640, 360), (1280, 720), (0.5, 0.1, 1.3), -1, False),
    ],
)
def test_any_camera_place_and_side(tracker, camera, size, position, roll, left):
    truth = shown(position=np.array(position), left=np.array(left))
    truth = replace(truth, rotation=from_vector(np.array([0, 0, roll])) @ truth.rotation)
    [hand] = tracker.detect(depth_of(truth, camera=camera, size=size, wall=1.9), camera)
    assert (hand.side, hand.assumed) == ("left" if left else "right", ())
    assert hand.score > 0.7
    assert mean_error(hand.joints, MODEL.joints(truth)) < 0.014
    assert mean_error(hand.mesh().vertices, MODEL.skin(truth)) < 0.015
    np.testing.assert_allclose(hand.pixels, camera.project(hand.joints), atol=1e-3)


def test_a_mirror_image_gives_the_real_hand_and_a_known_side_is_kept():
    [hand] = handspan.DepthTracker(mirrored=True).detect(depth_of(shown())[:, ::-1], CAMERA)
    assert hand.side == "right"
    assert mean_error(hand.joints, MODEL.joints(shown())) < 0.014
    assert [hand.side for hand in handspan.DepthTracker(side="left").detect(depth_of(shown()), CAMERA)] == ["left"]


def test_two_hands_keep_their_ids_through_a_gap(tracker):
    tracker.reset()
    sides = {}
    for index in range(12):
        pair = [shown(position=np.array([x + 0.004 * index, 0.08, 0.6]), left=np.array(x > 0)) for x in (-0.2, 0.16)]
        hands = tracker.update(depth_of(*pair[: 1 if index in (5, 6) else 2]), CAMERA, index / 30)
        assert len(hands) == (1 if index in (5, 6) else 2)
        assert all(sides.setdefault(hand.id, hand.side) == hand.side for hand in hands)
    assert sorted(sides.values()) == ["left", "right"]
    assert all(mean_error(hand.joints, MODEL.joints(pair[hand.side == "left"])) < 0.014 for hand in hands)


@pytest.mark.parametrize("value", [0, np.nan, np.inf, 0.05, 0.5, 9])
def test_no_hand_is_an_empty_list(tracker, value):
    assert tracker.detect(np.full((480, 640), value, np.float32), CAMERA) == []


@pytest.mark.parametrize(
    ("depth", "words"),
    [
        (np.full((480, 640), 500.0), "metres"),
        (np.ones((480, 640), np.uint16), "floats"),
        (np.ones((240, 320)), "320x240"),
    ],
)
def test_bad_frames(tracker, depth, words):
    with pytest.raises(handspan.HandspanError, match=words):
        tracker.detect(depth, CAMERA)


def test_with_resets_and_times_must_be_seconds(tracker):
    empty = np.zeros((480, 640))
    with tracker:
        tracker.reset()
        tracker.update(depth_of(shown()), CAMERA, 50)
    with tracker:
        assert tracker.update(depth_of(shown(position=np.array([0.2, 0.08, 0.6]))), CAMERA, 0)[0].id == 0
        with pytest.raises(handspan.HandspanError, match="must be in seconds"):
            for milliseconds in range(33, 330, 33):
                tracker.update(empty, CAMERA, milliseconds)


@pytest.mark.parametrize("mirrored", [False, True])
def test_joints_outside_the_frame_or_behind_a_surface_have_low_visibility(mirrored):
    def visibility(depth):
        [hand] = handspan.DepthTracker(mirrored=mirrored).detect(depth[:, ::-1] if mirrored else depth, CAMERA)
        assert hand.image_size == (640, len(depth)) and np.allclose(hand.normalized[:, 0] * 640, hand.pixels[:, 0])
        return hand.visibility

    pixels = CAMERA.project(MODEL.joints(shown()))
    (x, y), covered, unread = pixels[20].astype(int), depth_of(shown()), depth_of(shown())
    covered[y - 25 : y + 20, x - 25 : x + 25], unread[y - 25 : y + 20, x - 25 : x + 25] = 0.25, np.nan
    assert visibility(depth_of(shown())).min() == visibility(unread).min() == 1
    assert visibility(covered)[20] < 0.3 and visibility(covered)[:13].min() == 1
    cut = visibility(depth_of(shown())[: int(pixels[0, 1]) - 25])
    assert cut[0] == 0 and cut[5:].min() == 1


def test_a_window_that_leaves_the_frame_is_empty_there():
    frame, intrinsics = np.full((1, 60, 80), 500, np.uint16), np.array([[60.0, 60, 40, 30]])
    corners = handspan.Camera(*intrinsics[0]).unproject(np.array([[-0.5, -0.5], [79.5, 59.5]]), np.full(2, 0.5))
    images = Windows.facing(corners, 0.1, np.array([0.0, -1, 0])).images(frame, intrinsics, np.zeros(2, int), 16)
    assert np.allclose((images > 0).mean(axis=(1, 2, 3)), 0.25, atol=0.07)
    assert images[0, 12, 12] and images[1, 3, 3] and not images[0, 3, 12] and not images[1, 3, 12]


def test_real_frames(data, tracker):
    from depth import KITCHEN, cvar_errors

    for name, errors in cvar_errors(tracker, 12).items():
        assert np.median(errors.mean(axis=1)) < {"P1": 25, "P7": 25}.get(name, 15), name
    assert not any(frame.hands for frame in handspan.track_depth(data / "depth/kitchen-nohands", camera=KITCHEN))
    frames = list(handspan.track_depth(next(data.glob("depth/realsense-bag/*.bag"))))
    assert [(frame.size, frame.hands) for frame in frames] == [((640, 480), [])] * 2


def test_a_frame_with_too_long_a_side_is_refused():
    with pytest.raises(handspan.HandspanError, match="32,766 a side"):
        handspan.DepthTracker().detect(np.full((40, 40_000), 0.5), (300, 300, 20, 20))


def test_windows_of_several_frames_each_show_their_own():
    frames, intrinsics = np.full((2, 60, 80), [[[500]], [[450]]], np.uint16), np.tile([60.0, 60, 40, 30], (2, 1))
    which = np.repeat([1, 0, 1], [150, 1, 3])
    windows = Windows.facing(np.tile([0, 0, 0.5], (len(which), 1)), 0.1, np.array([0.0, -1, 0]))
    assert np.allclose(windows.images(frames, intrinsics, which, 16), 1 + 0.5 * which[:, None, None, None], atol=1e-4)


def test_candidate_points_are_the_centroids_of_occupied_cells():
    frame = np.zeros((100, 100), np.uint16)
    frame[51:58, 51:58], frame[10, 10], frame[80:, 80:] = 550, 550, 3000
    assert candidate_points(frame, np.array([100.0, 100, 50, 50])) == pytest.approx(np.array([[0.022, 0.022, 0.55]]))


@pytest.mark.parametrize("architecture", NETWORKS, ids=lambda each: each.name)
def test_8_bits_stay_close_and_no_image_affects_another(architecture):
    frame, hand, weights = millimetres(depth_of(shown())), MODEL.joints(shown()), read_weights()
    windows = Windows.facing(hand[[9, 5, 13]], 0.18 * architecture.half_side, hand[9] - hand[0])
    images = windows.images(frame[None], np.array([CAMERA.values]), np.zeros(3, int), architecture.input_size)
    exact, int8 = (load_network(architecture, weights, int8) for int8 in (False, True))
    together = int8(images)
    assert together == pytest.approx(exact(images), rel=0.1, abs=0.1)
    int8(9 * images)
    assert np.array_equal(int8(images[2:]), together[2:])


def test_a_hand_beside_speckle_is_found(tracker):
    depth, random = depth_of(shown(), wall=np.inf), np.random.default_rng(0)
    x, y = CAMERA.project(MODEL.joints(shown())[17]).astype(int)
    patch = depth[y - 110 : y + 90, x - 130 : x + 130]
    speckle = np.isinf(patch) & (random.random(patch.shape) < 0.4)
    patch[speckle] = random.normal(0.4, 0.08, speckle.sum())
    [hand] = tracker.detect(depth, CAMERA)
    assert hand.side == "right" and mean_error(hand.joints, MODEL.joints(shown())) < 0.014


def test_a_hand_that_vanishes_is_not_tracked_on(tracker):
    frames = depth_of(shown()), depth_of(shown()), depth_of(), depth_of()
    with tracker:
        tracker.reset()
        assert [len(tracker.update(depth, CAMERA, index / 30)) for index, depth in enumerate(frames)] == [1, 1, 0, 0]


def test_both_hands_are_found_in_real_frames(data, tracker):
    frames = list(handspan.track_depth(data / "field/two-hands-in-depth", camera=(224.5, 230.5, 160, 120)))
    assert [len(frame.hands) for frame in frames] == [2] * 4


def test_real_gestures_are_recognised_in_rendered_depth(data, tracker):
    from depth import gestures_in_depth, ipn_actions, looks_left

    random, wanted = np.random.default_rng(0), ["throw_left", "throw_up", "open_twice", "zoom_in"]
    first = {gesture: (video, poses) for video, gesture, poses in reversed(ipn_actions())}
    tracker.reset()
    found = [
        gestures_in_depth(tracker, first[name][1][::2], looks_left(first[name][0].poses), random) for name in wanted
    ]
    assert sum(name in events for name, events in zip(wanted, found, strict=True)) >= 3
