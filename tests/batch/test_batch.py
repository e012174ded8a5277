import os
import shutil
import signal
import subprocess
import sysconfig
import time

import numpy as np
import pytest
from support import COMMAND, SAMPLE, SAMPLE_GESTURES, assert_refused, json_lines, run, save_pair, shown, write

import handspan
from handspan.batch.workers import CRASHED, on_cores
from handspan.synth.performance import CAMERA


def results(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def videos(folder, count):
    folder.mkdir(parents=True)
    return [shutil.copy(SAMPLE, folder / f"{number}.mp4") for number in range(count)]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_structure_is_kept_a_bad_file_stops_nothing_and_only_changes_are_redone(tmp_path):
    (video,), out = videos(tmp_path / "in/día 1", 1), tmp_path / "in/out"
    bad, command = write(tmp_path / "in/día 1/0.MOV", "no video"), ("batch", "gestures", tmp_path / "in", "-o", out)
    result = run(*command)
    assert_refused(result, "0.MOV")
    assert (result.stdout[:32], list(results(out))) == ("1 done, 0 already done, 1 failed", ["día 1/0.mp4.jsonl"])
    lines = json_lines((out / "día 1/0.mp4.jsonl").read_text())
    assert [(line["source"], line["gesture"]) for line in lines[::2]] == [("día 1/0.mp4", g) for g in SAMPLE_GESTURES]
    assert run(*command).stdout.startswith("0 done, 1 already done")
    bad.unlink()
    for change in (lambda: None, lambda: os.utime(video, (1, 1)), lambda: write(out / "día 1/0.jsonl", "{")):
        change()
        assert run(*command).stdout.startswith("1 done, 0 already done, 0 failed")
    assert run(*command, "--mirrored").stdout.startswith("1 done")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_goes_on_with_what_is_left(tmp_path, stop):
    videos(tmp_path / "in", 4)
    command = ["batch", "gestures", tmp_path / "in", "-o", out := tmp_path / "out"]
    with subprocess.Popen([*COMMAND, *command, "--workers", "1"], stderr=subprocess.PIPE, text=True) as first:
        wait_for(
            lambda: (
                (out / "0.jsonl").exists() and (out / ".handspan-batch").stat().st_size and any(out.glob(".*.part*"))
            )
        )
        first.send_signal(stop)
        # This ends only when the workers have too.
        assert "Traceback" not in first.stderr.read()
    done, _, earlier, *_ = run(*command).stdout.split()
    assert int(earlier) >= 1 and int(done) == 4 - int(earlier) > 0
    assert len(results(out)) == 4 and not any(out.glob(".*.part*"))


def test_photos_and_depth_give_what_their_commands_give(tmp_path):
    (tmp_path / "in").mkdir()
    save_pair(tmp_path / "in", "a", shown())
    lens = ("--intrinsics", str(CAMERA.values))
    for task, name in (("track", "a_rgb"), ("depth", "a_depth")):
        assert run("batch", task, tmp_path / "in", "-o", tmp_path / task, *lens).returncode == 0
        alone = json_lines(run(task, tmp_path / f"in/{name}.png", "--json", *lens).stdout)
        assert json_lines((tmp_path / task / f"{name}.jsonl").read_text())[0]["hands"] == alone[0]["hands"] != []


def test_extracted_landmarks_hold_the_videos_gestures(tmp_path):
    videos(tmp_path / "in", 1)
    run("batch", "track", tmp_path / "in", "-o", tmp_path / "landmarks", "--format", "landmarks")
    assert [event.gesture for event in handspan.recognize(tmp_path / "landmarks/0.npz")] == SAMPLE_GESTURES


def test_a_crash_loses_only_its_own_item():
    assert dict(on_cores(signal.raise_signal, [signal.SIGKILL, signal.SIGINT], 1)) == {
        signal.SIGKILL: CRASHED,
        signal.SIGINT: None,
    }


def test_ray_gives_the_same_though_a_node_dies_midway(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    cluster = pytest.importorskip("ray.cluster_utils").Cluster()
    small = {"num_cpus": 1, "object_store_memory": 2**27, "node_ip_address": "127.0.0.1"}
    try:
        cluster.add_node(
            include_dashboard=False,
            _system_config={"health_check_initial_delay_ms": 0, "health_check_period_ms": 500},
            **small,
        )
        doomed = cluster.add_node(**small)
        assert run("synth", "-o", tmp_path / "far", "--count", 5, "--ray", cluster.address).returncode == 0
        videos(tmp_path / "in", 5)
        with subprocess.Popen(
            [*COMMAND, "batch", "gestures", tmp_path / "in", "-o", tmp_path / "ray", "--ray", cluster.address]
        ) as work:
            wait_for(lambda: len(list(tmp_path.glob("ray/.*.part*"))) == 2)
            cluster.remove_node(doomed, allow_graceful=False)
        assert work.returncode == 0
    finally:
        cluster.shutdown()
    run("batch", "gestures", tmp_path / "in", "-o", tmp_path / "local")
    run("synth", "-o", tmp_path / "near", "--count", 5)
    assert results(tmp_path / "ray") == results(tmp_path / "local") != {}
    far, near = (np.load(next((tmp_path / name).glob("*.npz")))["depth"] for name in ("far", "near"))
    assert np.array_equal(far, near)


@pytest.mark.parametrize(
    "arguments",
    [
        ("gestures", "--intrinsics", "600,600,320,240"),
        ("track", "--only-taught"),
        ("track", "--taught", "my.gestures"),
        ("track", "--model", "mine.npz"),
        ("track", "--hand-size", 0.2, "--format", "landmarks"),
        ("track", "--depth-scale", 0.001),
        ("depth", "--hand-size", 0.2),
        ("depth", "--workers", 2, "--ray", "auto"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(tmp_path, arguments):
    task, option, *rest = arguments
    assert_refused(run("batch", task, SAMPLE.parent, "-o", tmp_path / "out", option, *rest), option, "no effect")
    assert not (tmp_path / "out").exists()


def test_workers_run_no_code_from_the_working_folder(tmp_path):
    videos(tmp_path / "in", 1)
    for name in ("numpy", "signal", "cv2"):
        write(tmp_path / f"{name}.py", "open('ran', 'w')")
    command = shutil.which("handspan", path=sysconfig.get_path("scripts"))
    subprocess.run([command, "batch", "gestures", "in", "-o", "out"], cwd=tmp_path, check=True)
    assert list(results(tmp_path / "out")) == ["0.jsonl"] and not (tmp_path / "ran").exists()
