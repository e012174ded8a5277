"""Each feature through each interface, on small and large inputs. Needs what `measuring` does, Chromium and Xvfb.

python benchmarks/everything.py PEER_PYTHON [PART...]

The parts are video, library, stills, growth, control, batch and pages; and `huge`, which runs only if named.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pages
from library import CVAR_LENS
from measuring import DATA, HANDSPAN, cost, distances, in_turn, linked, looped, nobody_gesturing, row, signs, table

from handspan.datasets import freihand
from handspan.media.images import images_in

HERE = Path(__file__).parent
PHOTOS, DEPTHS = "rgb/freihand-200/**/*.jpg", "depth/CVAR/P4/*.png"
LENS = ("--intrinsics", ",".join(map(str, CVAR_LENS)))


def videos(work: Path) -> dict[str, Path]:
    return {
        "320x240 at 10": signs(work, "320x240", 10),
        "640x480 at 30": signs(work),
        "the same for 3 s": signs(work, seconds=3),
        "1280x720 at 120": signs(work, "1280x720", 120, 5),
        "3840x2160 at 30": signs(work, "3840x2160", 30, 5),
        "no hands": nobody_gesturing(work),
    }


def video(work: Path, peer: str) -> None:
    each = ("times the peer", "MB")
    table(
        "input", "`gestures`: frames a second", *each, "`track`: frames a second", *each, "first line, s", "peer's MB"
    )
    for name, path in videos(work).items():
        theirs = [peer, DATA.parent / "peers/mediapipe_hands.py", path]
        fastest, gestures, default, track = in_turn(
            [
                [*theirs, "--lite", "--hands", 1],
                [*HANDSPAN, "gestures", path],
                theirs,
                [*HANDSPAN, "track", path, "--json"],
            ]
        )
        frames, cells = json.loads(default.output)["frames"], []
        for own, other in ((gestures, fastest), (track, default)):
            cells += [frames / own.seconds, other.seconds / own.seconds, own.megabytes]
        row(name, *cells, track.first, default.megabytes)


def library(work: Path, peer: str) -> None:
    table("object", "input", "first result, s", "frames a second", "99%, ms", "MB")
    uses = [(name, *video) for name in ("Recognizer", "Tracker") for video in videos(work).items()]
    uses += [("Detector", "100 photos", linked(work, PHOTOS, 100))]
    uses += [("DepthTracker", "300 frames", linked(work, DEPTHS, 300))]
    for name, label, source in uses:
        (found,) = in_turn([[sys.executable, HERE / "library.py", name, source]], 3)
        row(f"`{name}`", label, *json.loads(found.output), found.megabytes)


def stills(work: Path, peer: str) -> None:
    """Against the peer's still-image mode. rgb/poses has no joints, so their errors are measured on ge-realworld."""
    labelled = freihand.samples(DATA / "rgb/ge-realworld")
    truths = [[sample.camera.project(sample.hands[0].joints)] for sample in labelled]
    table("photos", "s", "times the peer", "hands; the peer's", "of those, found", "px from them", "px from the labels")
    for name, paths, labels, rounds in (
        ("rgb/poses", images_in(DATA / "rgb/poses"), None, 3),
        ("ge-realworld", [sample.color_path for sample in labelled], truths, 1),
    ):
        commands = [[*HANDSPAN, "track", *paths, "--json"], [peer, HERE / "peer_points.py", work / "peer.json", *paths]]
        own, other = in_turn(commands, rounds)
        ours = [[np.array(hand["pixels"]) for hand in json.loads(line)["hands"]] for line in own.output.splitlines()]
        answers = json.loads((work / "peer.json").read_text())
        theirs = [[np.array(hand["points"])[:, :2] for hand in hands] for hands in answers]
        apart, counts = distances(ours, theirs), "; ".join(str(sum(map(len, each))) for each in (ours, theirs))
        errors = "; ".join(f"{np.nanmean(distances(each, labels)):.1f}" for each in (ours, theirs)) if labels else ""
        found = f"{np.isfinite(apart).mean():.1%}"
        row(name, own.seconds, other.seconds / own.seconds, counts, found, float(np.nanmedian(apart)), errors)
    many_files(work, peer, (1, 10, 100), 3)


def many_files(work: Path, peer: str, counts: tuple[int, ...], rounds: int) -> None:
    table("files", "`track`: s", "times the peer", "MB", "peer's MB", "`depth`: s", "MB")
    for count in counts:
        photos = linked(work, PHOTOS, count)
        commands = [
            [*HANDSPAN, "track", photos, "--json"],
            [peer, HERE / "peer_points.py", work / "peer.json", *photos.iterdir()],
            [*HANDSPAN, "depth", linked(work, DEPTHS, count), "--json", *LENS],
        ]
        ours, theirs, depth = in_turn(commands, rounds)
        cells = ours.seconds, theirs.seconds / ours.seconds, ours.megabytes, theirs.megabytes
        row(f"{count:,}", *cells, depth.seconds, depth.megabytes)


def growth(work: Path, peer: str) -> None:
    def of_video(command: str, *options: object) -> Callable[[int], list[object]]:
        return lambda times: [command, looped(signs(work), times), *options]

    def ipn(times: int) -> Path:
        if not (folder := work / f"ipn-{times}").exists():
            shutil.copytree(DATA / "ipn/annotations", folder / "annotations")
            (folder / "landmarks").mkdir()
            for path in recordings[:times]:
                shutil.copy(path, folder / "landmarks")
        return folder

    recordings, clips = sorted(DATA.glob("ipn/landmarks/*")), sorted(DATA.glob("video/signs/*"))
    features = {
        "`gestures`, 10 s of video": of_video("gestures"),
        "with `--overlay`": of_video("gestures", "--overlay", work / "seen.mp4"),
        "`track`, the same, to JSON lines": of_video("track", "-o", work / "take.jsonl"),
        "to npz": of_video("track", "-o", work / "take.npz"),
        "to glTF": of_video("track", "-o", work / "take.glb"),
        "with `--overlay` ": of_video("track", "--overlay", work / "seen.mp4"),
        "`gestures`, a landmark file": lambda times: ["gestures", *recordings[:times]],
        "`predict ipn`, the same": lambda times: ["predict", "ipn", ipn(times), "-o", work / f"{times}.jsonl"],
        "`score ipn`, of that": lambda times: ["score", "ipn", ipn(times), work / f"{times}.jsonl"],
        "`teach`, from a video": lambda times: ["teach", "sign", *clips[:times], "-o", work / f"{times}.gestures"],
        "`synth`, 1,000 frames": lambda times: ["synth", "--count", 1000 * times, "-o", work / f"synth-{times}"],
    }
    # Numba compiles on first use.
    cost(*HANDSPAN, "synth", "--count", 50, "-o", work / "synth-first")
    demo, help = in_turn([[*HANDSPAN, "demo", "--overlay", work / "seen.mp4"], [*HANDSPAN, "--help"]])
    table("command", "s", "MB", "ten times the input: s", "MB")
    for name, arguments in features.items():
        small, large = (cost(*HANDSPAN, *arguments(times)) for times in (1, 10))
        row(name, small.seconds, small.megabytes, large.seconds, large.megabytes)
    row("`demo`", demo.seconds, demo.megabytes, "", "")
    row("`--help`", help.seconds, help.megabytes, "", "")


def control(work: Path, peer: str) -> None:
    """It plays a file in real time, so what counts is how far behind it ends, and its share of a core."""
    table("`control`", "s beyond the video's length", "share of a core", "MB")
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as screen:
        desktop = ["env", f"DISPLAY=:{screen.stdout.readline().strip()}", "WAYLAND_DISPLAY="]
        try:
            for size, rate, seconds in (
                ("320x240", 10, 10),
                ("640x480", 30, 10),
                ("1280x720", 120, 5),
                ("3840x2160", 30, 5),
            ):
                path, before = signs(work, size, rate, seconds), sum(os.times()[2:4])
                run = cost(*desktop, *HANDSPAN, "control", path)
                share = (sum(os.times()[2:4]) - before) / run.seconds
                row(f"{size} at {rate}", run.seconds - seconds, f"{share:.0%}", run.megabytes)
        finally:
            screen.terminate()


def batch(work: Path, peer: str) -> None:
    """Each worker has one core, since a lone one would otherwise decode on the other."""
    (work / "in").mkdir()
    for number in range(8):
        shutil.copy(looped(signs(work), 2), work / f"in/{number}.mp4")
    cores = [str(core) for core in sorted(os.sched_getaffinity(0))[:2]]
    afresh = ["sh", "-c", 'rm -rf "$0" && "$@" -o "$0"', work / "out"]
    one, two = in_turn(
        [[*afresh, "taskset", "-c", ",".join(cores[:n]), *HANDSPAN, "batch", "gestures", work / "in"] for n in (1, 2)],
        3,
    )
    print(
        f"\nbatch: {one.seconds:.1f} s on one core and {two.seconds:.1f} on two: {one.seconds / two.seconds:.2f} times"
    )
    alone = [["taskset", "-c", core, *HANDSPAN, "gestures", work / "in/0.mp4", work / "in/1.mp4"] for core in cores]
    with ThreadPoolExecutor() as pool:
        single, together = cost(*alone[0]).seconds, max(pool.map(lambda command: cost(*command).seconds, alone))
    print(f"two unrelated processes on this machine: {2 * single / together:.2f} times one")


def huge(work: Path, peer: str) -> None:
    table("an hour of video", "s", "MB")
    for command in ("gestures", "track"):
        run = cost(*HANDSPAN, command, looped(signs(work), 360), "-o", work / "hour.jsonl")
        row(f"`{command}`", run.seconds, run.megabytes)
    many_files(work, peer, (10_000,), 1)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (video, library, stills, growth, control, batch)}
    parts["pages"] = lambda work, _: pages.main(work)
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[2:] or parts:
            (parts | {"huge": huge})[part](Path(folder), sys.argv[1])
