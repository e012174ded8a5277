"""Each feature through each interface, on small and large inputs. Needs Linux, ffmpeg and HANDSPAN_DATA.

python benchmarks/everything.py PEER_PYTHON [PART...]    video, growth, stills, batch, pages; `huge` only if named
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pages
from speed import DATA, FFMPEG, timed

import handspan

HANDSPAN = [sys.executable, "-m", "handspan"]
# Sign language, whose two hands are the hardest case, at sizes and rates that nothing was tuned on.
VIDEOS = {"320x240": 10, "640x480": 30, "1280x720": 120, "3840x2160": 30}
CVAR_LENS = ("--intrinsics", "224.5,230.5,160,120")


class Cost(NamedTuple):
    first: float
    """Seconds to the first line of output."""
    seconds: float
    megabytes: float
    output: str


def cost(*command: object) -> Cost:
    # GNU time's figure is the program's own; a child of this process would start with this one's memory.
    with tempfile.NamedTemporaryFile("r") as memory:
        began, measured = time.perf_counter(), ["time", "-f", "%M", "-o", memory.name, *map(str, command)]
        with subprocess.Popen(measured, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
            line, first = process.stdout.readline(), time.perf_counter() - began
            output = line + process.stdout.read()
        assert not process.returncode, command
        return Cost(first, time.perf_counter() - began, int(memory.read()) / 1024, output)


def table(*columns: str) -> None:
    print("\n|", " | ".join(columns), f"|\n|{' --- |' * len(columns)}", flush=True)


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.{1 if cell < 20 else 0}f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def signs(work: Path, size: str = "640x480", rate: int = 30, seconds: int = 10) -> Path:
    if not (path := work / f"signs-{size}-{rate}-{seconds}.mp4").exists():
        (work / "signs.txt").write_text("".join(f"file '{clip}'\n" for clip in sorted(DATA.glob("video/signs/*"))))
        width, height = size.split("x")
        shape = f"scale={width}:{height}:force_original_aspect_ratio=decrease,pad={width}:{height}:-1:-1,fps={rate}"
        timed(
            [
                *FFMPEG,
                "-f",
                "concat",
                "-safe",
                0,
                "-i",
                work / "signs.txt",
                "-t",
                seconds,
                "-vf",
                shape,
                "-preset",
                "ultrafast",
                path,
            ]
        )
    return path


def looped(video: Path, times: int) -> Path:
    timed(
        [
            *FFMPEG,
            "-stream_loop",
            times - 1,
            "-i",
            video,
            "-c",
            "copy",
            path := video.with_stem(f"{video.stem}x{times}"),
        ]
    )
    return path


def worst_lags(video: Path) -> list[float]:
    """The 99th percentile of the library's milliseconds for a frame: `Recognizer`, then `Tracker`."""
    updates, lags = [handspan.Recognizer().update, handspan.Tracker().update], []
    for frame in handspan.frames(video):
        for update in updates:
            began = time.perf_counter()
            update(frame.image, frame.time)
            lags.append(time.perf_counter() - began)
    return np.percentile(1000 * np.reshape(lags[2:], (-1, 2)), 99, axis=0).tolist()


def video(work: Path, peer: list[object]) -> None:
    inputs = {
        f"{size} at {rate}": signs(work, size, rate, 5 if rate > 30 or size[:4] == "3840" else 10)
        for size, rate in VIDEOS.items()
    }
    inputs["three seconds"], inputs["no hands"] = signs(work, seconds=3), work / "people.mp4"
    timed([*FFMPEG, "-i", DATA / "video/people-no-gestures.mp4", "-t", 20, "-c", "copy", inputs["no hands"]])
    each = ("frames a second", "times the peer", "99% ms", "MB")
    table(
        "input",
        *(f"`gestures`: {each[0]}", *each[1:]),
        *(f"`track`: {each[0]}", *each[1:]),
        "start-up, s",
        "the peer's MB",
    )
    for name, path in inputs.items():
        fastest, ours = cost(*peer, path, "--lite", "--hands", 1), cost(*HANDSPAN, "gestures", path)
        default, tracked = cost(*peer, path), cost(*HANDSPAN, "track", path, "--json")
        frames, cells = json.loads(default.output)["frames"], []
        for own, theirs, lag in zip((ours, tracked), (fastest, default), worst_lags(path), strict=True):
            cells += [frames / own.seconds, theirs.seconds / own.seconds, lag, own.megabytes]
        row(name, *cells, tracked.first, default.megabytes)


def growth(work: Path, peer: list[object], times: tuple[int, ...] = (1, 10)) -> None:
    table("video", "`gestures`: s", "MB", "`track -o`: s", "MB")
    for count in times:
        path = looped(signs(work), count)
        costs = cost(*HANDSPAN, "gestures", path), cost(*HANDSPAN, "track", path, "-o", work / "track.jsonl")
        row(f"{10 * count} s", *(figure for each in costs for figure in (each.seconds, each.megabytes)))


def stills(work: Path, peer: list[object], counts: tuple[int, ...] = (1, 10, 100)) -> None:
    table("command", "files", "first line, s", "s", "MB")
    for command, pattern, options in (
        ("track", "rgb/freihand-200/**/*.jpg", ()),
        ("depth", "depth/CVAR/P4/*.png", CVAR_LENS),
    ):
        files = sorted(DATA.glob(pattern))
        for count in counts:
            (folder := work / f"{command}-{count}").mkdir()
            for number in range(count):
                (folder / f"{number}{files[0].suffix}").symlink_to(files[number % len(files)])
            row(f"`{command}`", count, *cost(*HANDSPAN, command, folder, "--json", *options)[:3])
    print(f"\n--help: {np.median([cost(*HANDSPAN, '--help').seconds for _ in range(7)]):.2f} s")


def batch(work: Path, peer: list[object]) -> None:
    """Each worker has one core, since a lone one would otherwise decode on the other."""
    (work / "in").mkdir()
    for number in range(8):
        shutil.copy(looped(signs(work), 2), work / f"in/{number}.mp4")
    cores, command = sorted(os.sched_getaffinity(0)), [*HANDSPAN, "batch", "gestures", work / "in", "-o"]
    one, two = (
        cost("taskset", "-c", ",".join(map(str, cores[:n])), *command, work / f"out{n}").seconds for n in (1, 2)
    )
    print(f"\nbatch: {one:.1f} s on one core and {two:.1f} s on two, or {one / two:.2f} times as fast")
    alone = [["taskset", "-c", core, *HANDSPAN, "gestures", work / "in/0.mp4", work / "in/1.mp4"] for core in cores[:2]]
    with ThreadPoolExecutor() as pool:
        single, together = cost(*alone[0]).seconds, max(each.seconds for each in pool.map(lambda c: cost(*c), alone))
    print(f"two unrelated processes on this machine: {2 * single / together:.2f} times one")


def huge(work: Path, peer: list[object]) -> None:
    growth(work, peer, (360,))
    stills(work, peer, (10_000,))


if __name__ == "__main__":
    parts = {
        "video": video,
        "growth": growth,
        "stills": stills,
        "batch": batch,
        "pages": lambda work, _: pages.main(work),
    }
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[2:] or parts:
            (parts | {"huge": huge})[part](Path(folder), [sys.argv[1], DATA.parent / "peers/mediapipe_hands.py"])
