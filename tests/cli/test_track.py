import csv
import json
import struct

import cv2
import numpy as np
import pytest
import trimesh
from support import assert_refused, depth_of, encode, json_lines, mean_error, photo, run, shown

import handspan
from handspan.synth import performance
from handspan.synth.performance import CAMERA, GESTURES, VIDEO

MODEL = handspan.default_model()
INTRINSICS = ",".join(map(str, CAMERA.values))


def save(path, picture):
    path.write_bytes(cv2.imencode(path.suffix, picture)[1])
    return path


@pytest.fixture
def hand(tmp_path):
    return save(tmp_path / "hand.png", photo(shown())[..., ::-1])


@pytest.fixture
def clip(tmp_path):
    return encode(tmp_path / "clip.mp4", [photo(shown())] * 3 + [photo()])


def test_the_demo_prints_its_gestures_and_saves_the_overlay(tmp_path):
    result = run("demo", cwd=tmp_path)
    assert tuple(line.split()[2] for line in result.stdout.splitlines()) == GESTURES
    assert "synthetic" in result.stderr
    assert VIDEO.stat().st_size < 10**6
    picture = next(frame.image for frame in handspan.frames(tmp_path / "handspan-demo.mp4") if frame.index == 140)
    x, y = CAMERA.project(MODEL.joints(shown())[[0, 1, 5, 9, 17]].mean(axis=0)).astype(int)
    red, _, blue = np.median(picture[y - 15 : y + 15, x - 15 : x + 15], axis=(0, 1))
    assert blue > red + 30


def test_the_bundled_video_is_the_performance():
    assert np.abs(next(performance.images()).astype(int) - next(handspan.frames(VIDEO)).image).mean() < 3


def test_photos_as_they_are_really_saved(tmp_path, hand):
    picture = cv2.imread(str(hand))
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, 6, 0)
    turned = cv2.imencode(".jpg", cv2.rotate(picture, cv2.ROTATE_90_COUNTERCLOCKWISE))[1].tobytes()
    (tmp_path / "turned é.JPG").write_bytes(
        turned[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + turned[2:]
    )
    save(tmp_path / "grey.png", cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))
    save(tmp_path / "alpha.png", cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA))
    save(tmp_path / "deep.tiff", picture.astype(np.uint16) * 257)
    lines = json_lines(run("track", tmp_path, "--json", "--intrinsics", INTRINSICS, "--hand-size", 0.18).stdout)
    assert len({line["source"] for line in lines}) == 5
    for line in lines:
        [found] = line["hands"]
        assert (line["frame"], line["time"], found["side"], found["assumed"]) == (0, 0, "right", [])
        assert mean_error(np.array(found["joints"]), MODEL.joints(shown())) < 0.035
        assert mean_error(np.array(found["pixels"]), CAMERA.project(MODEL.joints(shown()))) < 9


def test_tables_and_arrays_hold_what_json_does(tmp_path, clip):
    lines = json_lines(run("track", clip, "--json", "-o", tmp_path / "a.csv", "--overlay", tmp_path / "a.mp4").stdout)
    assert [len(line["hands"]) for line in lines] == [1, 1, 1, 0]
    assert len(list(handspan.frames(tmp_path / "a.mp4"))) == 4
    rows, second = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines())), lines[1]["hands"][0]
    assert [row["side"] for row in rows] == ["right", "right", "right", ""]
    assert [float(rows[1][name]) for name in ("index_tip_z", "thumb_ip_v", "ring_pip_flexion", "wrist_qw")] == [
        second["joints"][8][2],
        second["pixels"][3][1],
        second["angles"]["ring_pip_flexion"],
        second["rotations"]["wrist"][3],
    ]
    assert (rows[1]["pose"], float(rows[1]["pinch"])) == ("open_palm", second["pinch"])
    assert float(rows[1]["thumb_tip_visibility"]) == second["visibility"][4] > 0.5
    assert "hands in 3 of 4 frames" in run("track", clip, "-o", tmp_path / "a.npz").stdout
    arrays = np.load(tmp_path / "a.npz")
    assert (arrays["version"], arrays["row"].tolist(), arrays["frame"].tolist()) == (1, [0, 1, 2], [0, 1, 2, 3])
    np.testing.assert_allclose(arrays["joints"][1], second["joints"], atol=1e-6)
    np.testing.assert_allclose(arrays["visibility"][1], second["visibility"], atol=1e-6)
    assert (arrays["pose"][1], arrays["pinch"][1]) == (second["pose"], pytest.approx(second["pinch"]))
    assert [len(frame.hands) for frame in handspan.frames(tmp_path / "a.npz")] == [1, 1, 1, 0]


@pytest.mark.parametrize("suffix", [".obj", ".PLY"])
def test_meshes(tmp_path, hand, clip, suffix):
    result = run("track", hand, "-o", tmp_path / f"a{suffix}", "--overlay", tmp_path / "a.jpg")
    assert "--intrinsics and --hand-size" in result.stderr
    mesh = trimesh.load(tmp_path / f"a{suffix}", process=False)
    np.testing.assert_allclose(mesh.vertices, next(handspan.track(hand)).hands[0].mesh().vertices, atol=1e-6)
    assert mesh.is_watertight and mesh.volume > 0
    assert cv2.imread(str(tmp_path / "a.jpg")).shape == (480, 640, 3)
    assert run("track", clip, "-o", tmp_path / f"b{suffix}").returncode == 0
    assert sorted(path.stem for path in tmp_path.glob("b-*")) == [f"b-00000{index}" for index in range(4)]


def test_numbered_outputs_never_replace_inputs(tmp_path, hand):
    hand.rename(tmp_path / "frame-000000.png")
    assert_refused(
        run("track", tmp_path, "--fps", 30, "--overlay", tmp_path / "frame.png"), "frame-000000.png", "input"
    )


def test_aligned_depth(tmp_path, hand):
    depth = save(tmp_path / "d.png", (1200 * depth_of(shown())).astype(np.uint16))
    [line] = json_lines(run("track", hand, "--depth", depth, "--json").stdout)
    assert mean_error(np.array(line["hands"][0]["joints"]), 1.2 * MODEL.joints(shown())) < 0.015


def test_a_bad_file_stops_no_other(tmp_path, hand):
    (tmp_path / "bad.jpg").write_text("text")
    result = run("track", tmp_path / "bad.jpg", hand, "--json", "-o", tmp_path / "a.json")
    assert_refused(result, "bad.jpg")
    assert len(json.loads((tmp_path / "a.json").read_text())) == 1


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["--intrinsics", "600,600,320"], "fx,fy,cx,cy"),
        (["--intrinsics", "0.9,1.2,0.5,0.5"], "pixels"),
        (["--intrinsics", "600,nan,320,240"], "intrinsics"),
        (["--hand-size", "18"], "metres"),
        (["--hand-size", "0.18", "--reference-bone", "0.03"], "not both"),
        (["--box", "900,0,1000,100"], "hand.png"),
        (["-o", "a.fbx"], ".glb"),
        (["--raw", "-o", "a.csv"], "--raw"),
        (["-o", "missing/a.obj"], "a.obj"),
        (["hand.png", "-o", "a.glb"], "one source"),
        (["--overlay", "hand.png"], "input"),
        (["--mano", "hand.png"], "MANO"),
    ],
)
def test_refusals(tmp_path, hand, arguments, word):
    assert_refused(run("track", hand, *arguments, cwd=tmp_path), word)


@pytest.mark.parametrize("skeleton", ["freihand", "handspan"])
def test_predict_freihand_answers_every_image_in_the_sets_own_convention(tmp_path, skeleton):
    truth = MODEL.joints(shown(), skeleton)
    (tmp_path / "evaluation/rgb").mkdir(parents=True)
    for index, picture in enumerate([photo(shown()), photo()]):
        save(tmp_path / f"evaluation/rgb/{index:08}.jpg", picture[..., ::-1])
    matrix, bone = (
        [[CAMERA.fx, 0, CAMERA.cx], [0, CAMERA.fy, CAMERA.cy], [0, 0, 1]],
        np.linalg.norm(truth[10] - truth[9]),
    )
    for name, entry in (("K", matrix), ("scale", bone), ("xyz", truth.tolist())):
        (tmp_path / f"evaluation_{name}.json").write_text(json.dumps([entry] * 2))
    assert run("predict", "freihand", tmp_path, "-o", tmp_path / "pred.json").returncode == 0
    joints, meshes = map(np.array, json.loads((tmp_path / "pred.json").read_text()))
    assert (joints.shape, meshes.shape[::2]) == ((2, 21, 3), (2, 3))
    assert np.linalg.norm(joints[0, 10] - joints[0, 9]) == pytest.approx(bone, rel=1e-3)
    assert mean_error(joints[0], truth) < 0.06
    assert run("score", "freihand", tmp_path, tmp_path / "pred.json").returncode == 0
