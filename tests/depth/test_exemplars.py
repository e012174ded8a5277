from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import centred, depth_of, mean_error, shown

import handspan
from handspan.depth import voxels
from handspan.depth.bank import Bank
from handspan.depth.exemplars import Exemplars
from handspan.depth.nearest_neighbour import Index
from handspan.depth.synthetic_bank import synthetic_bank
from handspan.media.depth import millimetres
from handspan.synth.frames import empty_labels
from handspan.synth.performance import CAMERA

MODEL = handspan.default_model()


def volume(frame, camera):
    """The paper's grid with a margin of a half window: a voxel is filled if it has a reading or is behind one."""
    v, u = np.nonzero(frame)
    points = camera.unproject(np.column_stack([u, v]), frame[v, u] / 10) + np.array([100, 100, 0])
    x, y, z = points[((points >= 0) & (points < 200)).all(axis=1)].astype(int).T
    grid = np.zeros((230, 230, 260), bool)
    grid[y + 15, x + 15, z + 30] = True
    return np.logical_or.accumulate(grid, axis=2)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 150))
def test_the_search_equals_a_brute_force_scan_in_3d(seed, count):
    random, camera = np.random.default_rng(seed), handspan.Camera(40, 40, 3, 3)
    frame = (random.integers(60, 2000) + random.integers(0, 200, (6, 6))).astype(np.uint16) * (
        random.random((6, 6)) < 0.8
    )
    surface, grid = voxels.surface(frame, camera), volume(frame, camera)
    positions = voxels.occupied_windows(surface, handspan.Camera(40, 40, 500, 500), (1000, 1000))
    if not len(positions):
        assert not grid.any()
        return
    windows = np.array([grid[y : y + 30, x : x + 30, z + 15 : z + 45] for x, y, z in positions])
    noise = random.integers(-9, 10, (count, 30, 30)) * (random.random((count, 30, 30)) < 0.02)
    exemplars = (windows.sum(axis=3)[random.integers(len(windows), size=count)] + noise).clip(0, 30).astype(np.uint8)
    solids = np.packbits((np.arange(30) >= 30 - exemplars[..., None].astype(int)).reshape(count, -1), axis=1)
    distances = np.bitwise_count(np.packbits(windows.reshape(len(windows), 1, -1), axis=2) ^ solids).sum(axis=2)
    distance, window, exemplar = Index(exemplars).nearest(surface, positions)
    assert distance == distances.min() == distances[window, exemplar]
    assert Index(exemplars).nearest(surface, positions, bound=distance) is None


def test_rotated_exemplars_keep_their_joints_on_their_voxels():
    bank = synthetic_bank(400, distinct=False)
    x, y = np.floor(bank.joints[..., :2].astype(float) / voxels.VOXEL + 15).astype(int).clip(0, 29).transpose(2, 0, 1)
    assert ((bank.counts[np.arange(400)[:, None], y, x] > 0).reshape(50, 8, 21).mean(axis=(0, 2)) > 0.9).all()
    for index in range(8):
        posture = MODEL.posture(bank.angles[index], size=float(bank.size[index]), left=bank.left[index])
        expected = MODEL.joints(posture) @ bank.rotation[index].T
        assert mean_error(bank.joints[index] - bank.joints[index, 0], expected) < 0.012


def labelled_frame(posture):
    frame = empty_labels()
    frame["joints"][0], frame["visible"][0] = MODEL.joints(posture), True
    for name in ("rotation", "angles", "size"):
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
    bank = Bank.of(labelled_frame(shown(index)) for index in range(0, 290, 4)).augmented()
    postures = [shown(index) for index in (21, 61, 101, 141, 171, 201, 241, 281)]
    postures = [replace(each, position=each.position + np.array([0.033, -0.024, 0.155])) for each in postures]
    assert errors_against_the_mean_pose(bank, postures).max() < 0.5


def test_a_synthetic_bank_gives_back_its_own_poses_rendered_anew():
    bank, postures = synthetic_bank(400), []
    for row in range(0, 400, 41):
        posture = MODEL.posture(bank.angles[row].astype(float), size=float(bank.size[row]), left=bank.left[row])
        posture = replace(posture, rotation=bank.rotation[row].astype(float))
        postures.append(replace(posture, position=(0.013, -0.024, 0.6) - MODEL.joints(posture).mean(axis=0)))
    assert np.median(errors_against_the_mean_pose(bank, postures)) < 0.4
