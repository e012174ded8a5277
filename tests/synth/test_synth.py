from itertools import islice

import cv2
import numpy as np
import pytest
from support import assert_refused, mean_error, run

from handspan import Camera, HandspanError, default_model
from handspan.core.mesh import Mesh
from handspan.datasets import synthetic
from handspan.model.anatomy import BONES, angle_vector
from handspan.model.posture import Posture
from handspan.synth import shapes
from handspan.synth.build import skin_of_any_build
from handspan.synth.collisions import collides
from handspan.synth.frames import CLOSE_UP, Recipe, render_shard, stream
from handspan.synth.poses import PAPER_RANGES, random_postures
from handspan.synth.raster import rasterise
from handspan.synth.sensors import simulate_sensor
from handspan.synth.shards import on_processes, write_shards

MODEL, CAMERA = default_model(), Camera(100, 110, 31.5, 23.5)


@pytest.mark.parametrize("camera", [CAMERA, CAMERA.mirrored()])
def test_a_slanted_plane_has_exact_depths_and_values(camera):
    corners = np.array([[-1, -1, 0.5], [-1, 3, 0.5], [3, -1, 2.5]])
    raster = rasterise(Mesh(corners, np.array([[0, 1, 2]])), camera, (64, 48))
    points = camera.unproject(np.dstack(np.meshgrid(range(64), range(48))), raster.depth)
    np.testing.assert_allclose(points[..., 2], 1 + points[..., 0] / 2, atol=1e-5)
    np.testing.assert_allclose(raster.interpolate(corners), points, atol=1e-5)


def test_the_nearer_surface_wins_and_nothing_behind_the_camera_shows():
    boxes = [
        shapes.placed(shapes.BOX, np.eye(3) * half, np.array([0, 0, z])) for half, z in ((0.1, 1), (0.5, 3), (0.5, -2))
    ]
    depth = rasterise(shapes.joined(boxes), CAMERA, (64, 48)).depth
    assert depth[24, [32, 48, 63]].tolist() == pytest.approx([0.9, 2.5, np.inf])


def test_crossed_fingers_collide_and_an_open_hand_does_not():
    crossed = angle_vector(index_mcp_abduction=-20, middle_mcp_abduction=20)
    assert collides(MODEL.joints(MODEL.posture(np.array([crossed, 0 * crossed]), size=1))).tolist() == [True, False]


def test_the_papers_poses_fill_its_ranges():
    postures = random_postures(np.random.default_rng(0), 400, "paper")
    np.testing.assert_allclose([postures.angles.min(axis=0), postures.angles.max(axis=0)], PAPER_RANGES, atol=0.1)
    assert (postures.angles >= PAPER_RANGES[0]).all() and (postures.angles <= PAPER_RANGES[1]).all()
    joints = MODEL.joints(postures)
    assert not collides(joints).any()
    thumbs = np.linalg.norm(joints[:, 2] - joints[:, 1], axis=1)
    assert thumbs.max() / thumbs.min() == pytest.approx(1.5, abs=0.12)


def test_labels_agree_with_the_images():
    recipe = Recipe(sensor="none", parts=True, colour=True)
    rows = list(islice(stream(recipe, np.random.default_rng(0)), 60))
    assert {int(np.isfinite(row["size"]).sum()) for row in rows} == {0, 1, 2}
    tips = []
    for row in rows:
        for slot in np.flatnonzero(np.isfinite(row["size"])):
            joints, seen = row["joints"][slot], row["visible"][slot]
            posture = Posture(
                row["rotation"][slot], joints[0], *(row[name][slot] for name in ("angles", "shape", "size", "left"))
            )
            assert mean_error(MODEL.joints(posture), joints) < 1e-5
            x, y = np.rint(Camera(*row["camera"]).project(joints[seen])).astype(int).T
            depth = row["depth"][y, x] / 1000
            assert ((joints[seen, 2] - depth < 0.04) | (depth == 0)).all()
            if seen[8]:
                at = seen[:8].sum()
                tips.append(row["parts"][y[at], x[at]] == 1 + BONES.index("index_dip") + 32 * slot)
        assert row["colour"][row["parts"] > 0].all()
    assert np.mean(tips) > 0.6


@pytest.mark.parametrize("sensor", ["time-of-flight", "structured-light"])
def test_sensors_add_noise_and_lose_edges(sensor):
    depth, random = np.full((100, 100), 0.9, np.float32), np.random.default_rng(0)
    depth[30:70, 30:70] = 0.5
    images = np.array([simulate_sensor(depth, 300, 0.5, sensor, random) for _ in range(30)])
    inner = np.ma.masked_equal(images[:, 40:60, 40:60], 0)
    assert inner.mean() == pytest.approx(0.5, abs=0.002)
    assert 0.0005 < inner.std() < 0.006
    assert (images[:, 40:60, 26:32] == 0).mean() > 0.05 > inner.mask.mean()


def test_a_users_background_stays_behind_the_hand():
    recipe = Recipe(
        CLOSE_UP,
        sensor="none",
        clutter=False,
        close_up=True,
        parts=True,
        backgrounds=[np.full((50, 60), 0.3, np.float32)],
    )
    shard = render_shard(recipe, 0, 0, 10)
    assert shard["depth"].all()
    assert (shard["depth"][shard["parts"] == 0].reshape(-1).min() > 250) and (shard["parts"] > 0).any(axis=(1, 2)).all()
    assert all(
        d[p == 0].min() / 1000 > j[0, :, 2].max()
        for d, p, j in zip(shard["depth"], shard["parts"], shard["joints"], strict=True)
    )


def test_shards_are_seeded_resumable_and_readable(tmp_path):
    def make(folder, count, *more):
        return run("synth", "-o", tmp_path / folder, "--count", count, "--size", "1400x1200", "--no-clutter", *more)

    assert make("a", 21, "--workers", 2).returncode == make("b", 3, "--workers", 1).returncode == 0
    kept = (tmp_path / "a/shard-000000-19.npz").stat().st_mtime_ns
    (tmp_path / "a/shard-000001-2.npz").unlink()
    make("a", 22)
    assert (tmp_path / "a/shard-000000-19.npz").stat().st_mtime_ns == kept
    many, few = synthetic.samples(tmp_path / "a"), synthetic.samples(tmp_path / "b")
    assert (len(many), len(few)) == (22, 3)
    np.testing.assert_array_equal(many[2].depth(), few[2].depth())
    assert_refused(make("a", 22, "--seed", 1), "other settings")
    assert_refused(make("a", 5), "more than 5")


def test_a_shorter_shard_left_by_a_stopped_run_is_not_read_twice(tmp_path):
    def make(count):
        return write_shards(tmp_path, Recipe((32, 32), clutter=False), count, seed=0, mapper=on_processes(1))

    (shorter,) = make(2)
    content = shorter.read_bytes()
    make(3)
    shorter.write_bytes(content)
    make(3)
    assert len(synthetic.samples(tmp_path)) == 3


def test_a_shard_of_another_version_is_refused(tmp_path):
    np.savez(tmp_path / "shard-000000-1.npz", version=2)
    with pytest.raises(HandspanError, match="format version 2, and this handspan reads 1"):
        synthetic.samples(tmp_path)[0]


def test_backgrounds_from_files(tmp_path):
    cv2.imwrite(str(tmp_path / "wall.png"), np.full((480, 640), 2500, np.uint16))
    run(
        "synth",
        "-o",
        tmp_path / "a",
        "--count",
        2,
        "--backgrounds",
        tmp_path / "wall.png",
        "--no-clutter",
        "--sensor",
        "none",
    )
    assert 1.9 < np.median(synthetic.samples(tmp_path / "a")[0].depth()) < 3.2


def test_time_of_flight_sometimes_reads_speckle_in_front_of_an_empty_background():
    depth, random = np.full((100, 100), np.inf, np.float32), np.random.default_rng(0)
    speckled = [simulate_sensor(depth, 300, 0.5, "time-of-flight", random).any() for _ in range(60)]
    assert 0.15 < np.mean(speckled) < 0.45


def test_signs_hold_out_a_straight_thumb_from_a_fist():
    postures = random_postures(np.random.default_rng(0), 300, "signs")
    joints = MODEL.joints(postures)
    fists = (np.linalg.norm(joints[:, 8::4], axis=2) < 0.55).all(axis=1)
    assert (fists & (np.linalg.norm(joints[:, 4] - joints[:, 10], axis=1) > 0.4)).mean() > 0.1
    assert not collides(joints).any()


def test_builds_differ_around_the_same_joints():
    postures = MODEL.posture(np.zeros((40, len(angle_vector()))))
    vertices = skin_of_any_build(postures, np.random.default_rng(0))
    moved = np.linalg.norm(vertices - MODEL.skin(postures, forearm=True), axis=2)
    assert 0.0005 < moved.mean() < 0.003 and 0.004 < moved.max() < 0.015
