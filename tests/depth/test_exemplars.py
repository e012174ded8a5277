from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import centred, depth_of, mean_error, shown

import handspan
from handspan.core.npz import MAX_ARCHIVE_BYTES, read_arrays
from handspan.core.rotations import from_vector
from handspan.depth import synthetic_bank as rendering
from handspan.depth import voxels
from handspan.depth.bank import Bank
from handspan.depth.exemplars import Exemplars
from handspan.depth.nearest_neighbour import WEIGHTS, Index, Queries
from handspan.depth.voxels import UNSEEN, Windows
from handspan.media.depth import millimetres
from handspan.synth.frames import empty_labels
from handspan.synth.performance import CAMERA

MODEL = handspan.default_model()
# Saved by 0.5.0 from the frames of `placed(index, roll)`, for each of these pairs.
RELEASED, RELEASED_POSES = Path(__file__).with_name("bank_version_1.npz"), ((0, 0), (101, 2), (201, -1))


@pytest.fixture(scope="module")
def rendered():
    return rendering.synthetic_bank(2000)


def placed(index, roll, centre=(0.16, 0.05, 0.55)):
    posture = shown(index, rotation=from_vector(np.array([0, 0, roll])) @ shown(index).rotation)
    return replace(posture, position=posture.position + centre - MODEL.joints(posture).mean(axis=0))


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(3, 100))
def test_the_search_equals_a_brute_force_scan_in_3d(seed, count):
    random = np.random.default_rng(seed)
    windows = random.integers(0, 31, (4, 5, 5)).repeat(6, axis=1).repeat(6, axis=2).astype(np.uint8)
    noise = random.integers(-9, 10, (count, 30, 30)) * (random.random((count, 30, 30)) < 0.02)
    exemplars = (windows[random.integers(4, size=count)] + noise).clip(0, 30).astype(np.uint8)
    windows[:2, : random.integers(20)] = UNSEEN
    solid_windows, solid_exemplars = (np.arange(30) < each.reshape(-1, 900, 1) for each in (windows, exemplars))
    differing = (solid_windows[:, None] ^ solid_exemplars) & (windows != UNSEEN).reshape(4, 1, 900, 1)
    distances = (differing * np.diff(WEIGHTS)).sum(axis=(2, 3), dtype=int)

    index, queries = Index(exemplars), Queries(windows)
    found, rows = index.nearest_to_each(queries, 3)
    assert (found == np.sort(distances)[:, :3]).all() and (found == np.take_along_axis(distances, rows, 1)).all()
    allowed = random.random(count) < 0.5
    found, where, rows = index.nearest_pairs(queries, 10, allowed)
    assert found.tolist() == np.sort(distances[:, allowed].ravel())[:10].tolist() == distances[where, rows].tolist()


def test_a_shadow_is_filled_and_what_is_out_of_the_frame_is_unseen():
    frame, camera = np.full((200, 200), 1500, np.uint16), handspan.Camera(200, 200, 99.5, 99.5)
    frame[:, 100:] = 400
    beside, at_the_edge = Windows.cut(frame, camera, np.array([[0, 0, 1.5], [-0.75, 0, 1.5]]), facing=False).counts
    assert (beside[:15] == 30).all() and (beside[15:] == 15).all()
    assert (at_the_edge[:15] == UNSEEN).all() and (at_the_edge[15:] == 15).all()


def test_a_window_is_the_same_at_any_roll_and_across_a_coarse_frame():
    def window(roll, camera, size):
        frame = millimetres(depth_of(placed(140, roll, (0, 0, 0.8)), camera=camera, size=size))
        return Windows.cut(frame, camera, np.array([[0, 0, 0.8]])).counts.astype(int)

    fine, coarse = window(0, CAMERA, (640, 480)), window(2, handspan.Camera(150, 150, 39.5, 39.5), (80, 80))
    assert np.abs(fine - coarse).sum() < 0.25 * fine.sum()


def test_exemplars_and_their_mirror_images_keep_their_joints_on_their_voxels(rendered):
    bank = rendered[:400]
    x, y = np.floor(bank.joints[..., :2].astype(float) / voxels.VOXEL + 15).astype(int).clip(0, 29).transpose(2, 0, 1)
    assert ((bank.counts[np.arange(400)[:, None], y, x] > 0).reshape(200, 2, 21).mean(axis=(0, 2)) > 0.85).all()
    for index in range(8):
        posture = MODEL.posture(bank.angles[index], size=float(bank.size[index]), left=bank.left[index])
        expected = MODEL.joints(posture) @ bank.rotation[index].T
        assert mean_error(bank.joints[index] - bank.joints[index, 0], expected) < 0.012


def labelled_frame(posture):
    frame = empty_labels()
    frame["joints"][0], frame["visible"][0] = MODEL.joints(posture), True
    for name in ("rotation", "angles", "size", "left"):
        frame[name][0] = getattr(posture, name)
    return frame | {"depth": millimetres(depth_of(posture)), "camera": np.array(CAMERA.values)}


def errors_against_the_mean_pose(bank, postures):
    """Each hand's error, as a share of that of these hands' mean pose placed at the true centre."""
    tracker, truth = handspan.DepthTracker(hands=1, method=Exemplars(bank)), np.array([*map(MODEL.joints, postures)])
    found = [tracker.detect(depth_of(posture), CAMERA)[0].joints for posture in postures]
    return np.array([*map(mean_error, found, truth)]) / mean_error(centred(truth), centred(truth).mean(axis=0))


def test_a_labelled_hand_is_found_elsewhere_and_its_bank_is_stored_whole(tmp_path):
    posture = shown()
    Bank.of([labelled_frame(posture)]).save(tmp_path / "a.npz")
    tracker = handspan.DepthTracker(method="exemplars", weights=tmp_path / "a.npz")
    moved = shown(position=posture.position + np.array([0.07, 0, 0.2]))
    [hand] = tracker.detect(depth_of(moved), CAMERA)
    assert mean_error(hand.joints, MODEL.joints(moved)) < 0.012
    assert tracker.detect(depth_of(), CAMERA) == tracker.detect(np.zeros((480, 640)), CAMERA) == []
    with pytest.raises(handspan.HandspanError, match="is not a file from `handspan train depth`"):
        handspan.DepthTracker(weights=tmp_path / "a.npz")


def test_the_nearest_exemplar_beats_the_mean_pose_on_frames_that_are_not_in_the_bank():
    bank = Bank.of(labelled_frame(shown(index)) for index in range(0, 290, 4)).with_mirror_images()
    postures = [shown(index) for index in (21, 61, 101, 141, 171, 201, 241, 281)]
    postures = [replace(each, position=each.position + np.array([0.033, -0.024, 0.155])) for each in postures]
    assert errors_against_the_mean_pose(bank, postures).max() < 0.5


def test_a_rendered_bank_finds_the_hand_and_not_the_elbow(rendered):
    tracker = handspan.DepthTracker(hands=1, side="right", method=Exemplars(rendered))
    for index in range(21, 290, 30):
        posture = placed(index, index / 10, (0.03, -0.02, 1))
        [hand] = tracker.detect(depth_of(posture), CAMERA)
        assert hand.side == "right" and mean_error(hand.joints, MODEL.joints(posture)) < 0.06
    assert tracker.detect(depth_of(), CAMERA) == []


def test_both_hands_are_found_with_their_sides_and_a_side_that_the_bank_lacks_is_not():
    right = placed(140, 0, (0.15, 0, 0.6))
    left = replace(placed(140, 0, (-0.15, 0, 0.6)), left=~right.left)
    bank, frame = Bank.of(map(labelled_frame, (right, left))), depth_of(right, left)
    hands = sorted(handspan.DepthTracker(method=Exemplars(bank)).detect(frame, CAMERA), key=lambda hand: hand.side)
    assert [hand.side for hand in hands] == ["left", "right"]
    assert max(map(mean_error, (hand.joints for hand in hands), map(MODEL.joints, (left, right)))) < 0.012
    assert handspan.DepthTracker(side="left", method=Exemplars(bank[~bank.left])).detect(frame, CAMERA) == []


def test_version_1_as_released_opens_whole_and_works(tmp_path):
    bank, stored = Bank.load(RELEASED), read_arrays(RELEASED)
    assert all(np.array_equal(getattr(bank, key), stored[key]) for key in ("angles", "size", "left"))
    bank.save(tmp_path / "again.npz")
    assert all(map(np.array_equal, vars(Bank.load(tmp_path / "again.npz")).values(), vars(bank).values()))
    tracker = handspan.DepthTracker(hands=1, method="exemplars", weights=RELEASED)
    postures = [placed(*pose) for pose in RELEASED_POSES]
    errors = [mean_error(tracker.detect(depth_of(each), CAMERA)[0].joints, MODEL.joints(each)) for each in postures]
    assert np.median(errors) < 0.015 and max(errors) < 0.03
    assert tracker.detect(depth_of(), CAMERA) == []


@pytest.mark.parametrize(
    ("key", "value"),
    [("negatives", None), ("negatives", np.full((1, 30, 30), 99, np.uint8)), ("facing", np.zeros(2)), ("size", None)],
)
def test_a_damaged_bank_is_refused(tmp_path, rendered, key, value):
    replace(rendered[:5], negatives=rendered.negatives[:5]).save(path := tmp_path / "a.npz")
    np.savez(path, **{name: part for name, part in (read_arrays(path) | {key: value}).items() if part is not None})
    with pytest.raises(handspan.HandspanError, match=f"a.npz: its {key} is missing or damaged"):
        Bank.load(path)


def test_the_largest_bank_that_can_be_rendered_can_be_read(rendered):
    row = sum(part.nbytes for key, part in vars(rendered[:1]).items() if key not in ("negatives", "facing"))
    assert row * rendering.MAX_COUNT + voxels.SIDE**2 * rendering._MAX_NEGATIVES < MAX_ARCHIVE_BYTES
