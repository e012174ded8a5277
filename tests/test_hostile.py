"""Whatever comes in, the outcome is a result or one clear line, within a cap on memory and time."""

import io
import os
import re
import resource
import shutil
import struct
import subprocess
import sys
import zipfile
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import (
    COMMAND,
    SAMPLE,
    WAVE,
    assert_refused,
    encode,
    examples_of,
    json_lines,
    performed,
    run,
    save_landmarks,
    save_pair,
    shown,
    write,
)

import handspan
from handspan.control.bindings import DEFAULT, read_bindings
from handspan.datasets import freihand, labels
from handspan.datasets.annotations import IPN_CLASSES, read_annotations
from handspan.datasets.depth import DEPTH_SETS
from handspan.datasets.detections import read_detections
from handspan.gestures.taught import Taught
from handspan.media.depth_files import read_depths
from handspan.synth.performance import CAMERA

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
LENS = ("--intrinsics", str(CAMERA.values))
TOKENS = [
    b"nan",
    b"inf",
    b"-1",
    b"1e999",
    b"9" * 5000,
    b"[" * 3000,
    b'"',
    b",",
    b"\n",
    b"\0",
    b"\xff\xff\xff\x7f",
    b"null",
    b"{}",
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(TOKENS) | st.binary(max_size=4)),
    min_size=1,
    max_size=3,
)


def capped(*arguments, file_bytes=resource.RLIM_INFINITY):
    def cap():
        for kind, limit in (
            (resource.RLIMIT_DATA, 3 * 2**29),
            (resource.RLIMIT_CPU, 30),
            (resource.RLIMIT_FSIZE, file_bytes),
        ):
            resource.setrlimit(kind, (limit, limit))

    return run(*arguments, preexec_fn=cap)


def as_bytes(save, *arrays, **named):
    save(buffer := io.BytesIO(), *arrays, **named)
    return buffer.getvalue()


HAND = {"side": "left", "joints": [[0.1, 0.2, 0.5]] * 21, "visible": [True] * 21, "clicks": {"wrist": [1, 2]}}
PARSERS = {
    "list.txt": (b"video,label,id,t_start,t_end,frames\na,D0X,1,1,17,17\na,G11,14,18,55,38\n", read_annotations),
    "events.jsonl": (
        b'{"source":"a","phase":"begin","gesture":"zoom_in","time":1.5}\n' * 2,
        lambda path: read_detections(path, IPN_CLASSES, 30),
    ),
    "events.csv": (
        b"source,phase,gesture,time\na,begin,zoom_in,1.5\n",
        lambda path: read_detections(path, IPN_CLASSES, 30),
    ),
    "joints.txt": (b"2\n" + (b"a.png" + b" 100 120.5 600" * 16 + b"\n") * 2, DEPTH_SETS["icvl"].read_text),
    "pred.json": (str([[HAND["joints"]], [[]]]).encode(), freihand.read_predictions),
    "label.json": (labels.msgspec.json.encode(labels.Labels(camera=CAMERA.values, hands=[HAND])), labels.read_labels),
    "bindings.toml": (DEFAULT.read_bytes(), lambda path: read_bindings(path, handspan.GESTURES)),
    "msra.bin": (struct.pack("<6i4f", 8, 8, 1, 1, 3, 3, *[500] * 4), lambda path: list(read_depths(path, None))),
    "depth.npy": (as_bytes(np.save, np.full((4, 5), 0.5)), lambda path: list(read_depths(path, None))),
    "landmarks.npz": (
        as_bytes(np.savez, landmarks=np.linspace(0, 1, 63, dtype="f2").reshape(1, 21, 3)),
        lambda path: list(handspan.frames(path)),
    ),
}


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=int(os.environ.get("HANDSPAN_FUZZ", 150)), suppress_health_check=list(HealthCheck))
@given(edits=EDITS)
def test_fuzzed_files_are_read_or_refused(name, tmp_path, edits):
    content, read = PARSERS[name]
    for place, removed, added in edits:
        start = int(place * len(content))
        content = content[:start] + added + content[start + removed :]
    (tmp_path / name).write_bytes(content)
    try:
        read(tmp_path / name)
    except handspan.HandspanError as error:
        assert name in str(error)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_corrupt_video_gives_ordered_frames_or_a_refusal(tmp_path, suffix):
    random = np.random.default_rng(0)
    whole = encode(tmp_path / f"whole{suffix}", random.integers(256, size=(12, 32, 32, 3), dtype=np.uint8)).read_bytes()
    path, read, refused = tmp_path / f"bad{suffix}", 0, 0
    for _ in range(60):
        content = np.frombuffer(whole, np.uint8).copy()[: random.choice([len(whole), random.integers(1, len(whole))])]
        content[random.integers(len(content), size=20)] = random.integers(256, size=20)
        path.write_bytes(content.tobytes())
        times = []
        try:
            times.extend(frame.time for frame in handspan.frames(path))
        except handspan.HandspanError as error:
            assert str(error).startswith(str(path))
            refused += 1
        assert times == sorted(set(times))
        read += len(times) >= 3
    # Refusing everything would be no answer, and neither would noticing nothing.
    assert read >= 15 and refused >= 10, (read, refused)


def test_a_jump_of_days_and_a_change_of_size_are_followed(tmp_path):
    pictures = [frame.image for frame in handspan.frames(SAMPLE)][:40]
    parts = [
        encode(tmp_path / f"{n}.ts", [cv2.resize(each, size) for each in pictures])
        for n, size in enumerate([(640, 480), (320, 180)])
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    encode(tmp_path / "jump.mkv", pictures * 2, [n / 30 + 400_000 * (n >= 40) for n in range(80)])
    for name in ("joined.ts", "jump.mkv"):
        lines = json_lines(capped("track", tmp_path / name, "--json", "--overlay", tmp_path / ".seen.mkv").stdout)
        assert len(lines) == 80 and lines[35]["hands"] and lines[-1]["hands"]
        assert "point_one_finger" in capped("gestures", tmp_path / name).stdout
    assert_refused(capped("batch", "track", tmp_path, "-o", tmp_path / "out", "--format", "landmarks"), "jump.mkv")


def test_huge_declared_sizes_are_refused(tmp_path):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header, rows = struct.pack(">IIBBBBB", 30_000, 30_000, 1, 0, 0, 0, 0), zlib.compress(bytes(30_000 * 3751), 1)
    (tmp_path / "huge.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )
    write(tmp_path / "huge.y4m", "YUV4MPEG2 W16000 H16000 F30:1\nFRAME\n")
    claim = as_bytes(
        np.lib.format.write_array_header_1_0, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 21, 3)}
    )
    (tmp_path / "huge.npy").write_bytes(claim)
    with zipfile.ZipFile(tmp_path / "claims.npz", "w") as archive:
        archive.writestr("landmarks.npy", claim)
    with (
        zipfile.ZipFile(tmp_path / "bomb.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("landmarks.npy", "w") as entry,
    ):
        entry.writelines([bytes(2**24)] * 65)
    for command, name in [
        ("track", "huge.png"),
        ("depth", "huge.png"),
        ("depth", "huge.npy"),
        ("gestures", "huge.y4m"),
        ("gestures", "claims.npz"),
        ("gestures", "bomb.npz"),
    ]:
        assert_refused(capped(command, tmp_path / name, *LENS * (command == "depth")), name)


def test_nan_and_infinity(tmp_path):
    np.save(tmp_path / "void.npy", np.resize([np.nan, np.inf, -np.inf], (480, 640)))
    result = capped("depth", tmp_path / "void.npy", "--json", *LENS)
    assert (json_lines(result.stdout)[0]["hands"], result.stderr) == ([], "")
    assert_refused(capped("gestures", save_landmarks(tmp_path / "inf.npz", performed(WAVE) + np.inf)), "inf.npz")


def test_a_full_or_unwritable_disk_leaves_earlier_results(tmp_path):
    folder = tmp_path / "手 é"
    earlier = write(folder / "take.jsonl", "earlier")
    for option, output in (("-o", earlier), ("-o", folder / "take.npz"), ("--overlay", folder / "take.mp4")):
        assert_refused(
            capped("track", SAMPLE, "--json", option, output, file_bytes=3000), output.name, "cannot be written"
        )
    assert ([path.name for path in folder.iterdir()], earlier.read_text()) == (["take.jsonl"], "earlier")
    # Nobody can write there, not even root.
    assert_refused(run("batch", "gestures", SAMPLE.parent, "-o", "/sys/results"), "cannot be written")
    assert_refused(
        run("teach", "wave", *examples_of(WAVE, tmp_path, "wave"), "-o", "/sys/my.gestures"), "cannot be written"
    )


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_no_command_attempts_a_connection(tmp_path):
    (tmp_path / "in").mkdir()
    save_pair(tmp_path / "in", "a", shown())
    examples, truth = examples_of(WAVE, tmp_path, "wave"), write(tmp_path / "truth.txt", "a 2 1 30\n")
    for command in [
        ("teach", "wave", *examples, "-o", "my.gestures"),
        ("gestures", SAMPLE, "--taught", "my.gestures"),
        ("batch", "track", "in", "-o", "out"),
        ("depth", "in/a_depth.png", "--overlay", "seen.png", "-o", "hand.glb", *LENS),
        ("synth", "-o", "frames", "--count", 2),
        ("score", "ipn", truth, truth, "--report", "report.html"),
    ]:
        trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=socket", "-o", tmp_path / "trace"]
        subprocess.run([*trace, *COMMAND, *map(str, command)], cwd=tmp_path, check=True, capture_output=True)
        assert not re.search("AF_INET", (tmp_path / "trace").read_text()), command
    assert Taught.load(tmp_path / "my.gestures").names == ["wave"]
