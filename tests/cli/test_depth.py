import sys
from types import SimpleNamespace

import cv2
import numpy as np
import OpenEXR
import pytest
from support import assert_refused, depth_of, json_lines, mean_error, run, shown, write

import handspan
from handspan.synth.performance import CAMERA

DEPTH, TRUTH = depth_of(shown()), handspan.default_model().joints(shown())
MILLIMETRES = np.rint(1000 * DEPTH).astype(np.uint16)
INTRINSICS = ["--intrinsics", " ".join(map(str, CAMERA.values))]


def save(path, picture):
    cv2.imwrite(str(path), picture)
    return path


def test_every_format_gives_the_same_hand(tmp_path):
    save(tmp_path / "a.png", MILLIMETRES)
    save(tmp_path / "b.TIFF", MILLIMETRES)
    save(tmp_path / "float.tif", DEPTH)
    save(tmp_path / "nyu.png", np.dstack([MILLIMETRES % 256, MILLIMETRES // 256, 0 * MILLIMETRES]).astype(np.uint8))
    np.save(tmp_path / "c.npy", np.where(DEPTH > 1, np.nan, DEPTH).astype(float)[..., None])
    OpenEXR.File({}, {"Z": np.where(DEPTH > 1, np.float32(1e10), DEPTH)}).write(str(tmp_path / "z.exr"))
    OpenEXR.File({}, {"RGB": np.dstack([DEPTH] * 3)}).write(str(tmp_path / "grey.exr"))
    (tmp_path / "msra.bin").write_bytes(
        np.array([640, 480, 0, 0, 640, 480], "<u4").tobytes() + (1000 * DEPTH).tobytes()
    )
    lines = json_lines(run("depth", tmp_path, "--json", *INTRINSICS).stdout)
    assert len({line["source"] for line in lines}) == 8
    joints = np.array([line["hands"][0]["joints"] for line in lines])
    assert mean_error(joints, TRUTH) < 0.014
    assert np.abs(joints - joints[0]).max() < 0.003


def test_a_sequence_is_tracked_drawn_and_exported(tmp_path):
    np.save(tmp_path / "a.npy", [10 * MILLIMETRES] * 3)
    outputs = "-o", tmp_path / "a.glb", "--overlay", tmp_path / "a.mp4"
    lines = json_lines(
        run("depth", tmp_path / "a.npy", "--fps", 10, "--depth-scale", 1e-4, "--json", *INTRINSICS, *outputs).stdout
    )
    assert [(line["time"], line["hands"][0]["id"]) for line in lines] == [(0, 0), (0.1, 0), (0.2, 0)]
    assert len(list(handspan.frames(tmp_path / "a.mp4"))) == 3
    assert (tmp_path / "a.glb").read_bytes().startswith(b"glTF")


def test_each_mistake_says_what_to_supply(tmp_path):
    grey = (150 * DEPTH).astype(np.uint8)
    np.save(tmp_path / "mm.npy", 1000 * DEPTH)
    np.save(tmp_path / "code.npy", np.array([{}]))
    assert_refused(run("depth", save(tmp_path / "a.png", MILLIMETRES)), "a.png", "--intrinsics")
    cases = {
        save(tmp_path / "grey.png", grey): "8-bit",
        save(tmp_path / "jet.png", cv2.applyColorMap(grey, cv2.COLORMAP_JET)): "colour",
        save(tmp_path / "metres.png", np.rint(2 * DEPTH).astype(np.uint16)): "--depth-scale",
        tmp_path / "mm.npy": "--depth-scale",
        tmp_path / "code.npy": "NumPy",
        write(tmp_path / "a.exr", "text"): "OpenEXR",
        write(tmp_path / "a.bag", "text"): "RealSense",
        write(tmp_path / "a.mp4", "text"): "not a depth file",
        tmp_path / "absent.png": "cannot be read",
    }
    result = run("depth", *cases, *INTRINSICS)
    assert (result.returncode, result.stdout) == (1, "")
    for (path, word), line in zip(cases.items(), result.stderr.splitlines(), strict=True):
        assert path.name in line and word in line


def test_a_live_camera_and_its_missing_extra(monkeypatch):
    lens = SimpleNamespace(intrinsics=SimpleNamespace(fx=CAMERA.fx, fy=CAMERA.fy, ppx=CAMERA.cx, ppy=CAMERA.cy))
    frame = SimpleNamespace(
        get_data=lambda: 2 * MILLIMETRES,
        get_units=lambda: 0.0005,
        profile=SimpleNamespace(as_video_stream_profile=lambda: lens),
    )
    stopped, frames = [], SimpleNamespace(get_depth_frame=lambda: frame)
    library = SimpleNamespace(
        context=lambda: SimpleNamespace(query_devices=lambda: ["camera"]),
        pipeline=lambda: SimpleNamespace(start=id, stop=lambda: stopped.append(True), wait_for_frames=lambda: frames),
        config=lambda: SimpleNamespace(enable_stream=id),
        stream=SimpleNamespace(depth=0),
    )
    monkeypatch.setitem(sys.modules, "pyrealsense2", library)
    stream = handspan.track_depth("realsense")
    assert mean_error(next(stream).hands[0].joints, TRUTH) < 0.014
    stream.close()
    assert stopped
    monkeypatch.setitem(sys.modules, "pyrealsense2", None)
    with pytest.raises(handspan.HandspanError, match=r"pip install '\.\[realsense\]'"):
        next(handspan.track_depth("realsense"))


@pytest.fixture
def labelled(tmp_path):
    """Two sequences in CVAR's layout, each of two frames, the second with its hand missing."""
    camera, truth = handspan.Camera(224.5, 230.5, 160, 120), handspan.default_model().joints(shown(), "cvar")
    uvd = " ".join(map(str, np.column_stack([camera.project(truth), 1000 * truth[:, 2]]).ravel()))
    for part in "P1", "P2":
        write(tmp_path / f"set/{part}/joint.txt", f"2\n{part}/a.png {uvd}\n{part}/b.png {uvd}\n")
        for name, postures in (("a", [shown()]), ("b", [])):
            depth = depth_of(*postures, camera=camera, size=(320, 240))
            save(tmp_path / f"set/{part}/{name}.png", (1000 * depth).astype(np.uint16))
    return tmp_path / "set"


@pytest.mark.parametrize("method", ["network", "exemplars"])
def test_train_predict_and_score(tmp_path, labelled, method):
    if method == "network":
        pytest.importorskip("torch")
    model, answers = tmp_path / "model.npz", tmp_path / "answers.txt"
    result = run(
        "train", "depth", "--method", method, "--data", labelled, "--dataset", "cvar", "--steps", 2, "-o", model
    )
    assert result.returncode == 0, result.stderr
    run("predict", "cvar", labelled, "--method", method, "--model", model, "-o", answers)
    [figures] = json_lines(run("score", "cvar", labelled, answers, "--json").stdout)
    assert figures["mean_error_mm"] < 16
    assert figures["missed_hands"] == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["answers.txt", "model.npz", "set"]
