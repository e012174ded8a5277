"""Timing whole processes, making their inputs, and printing tables. Needs Linux, GNU time, ffmpeg and HANDSPAN_DATA."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

DATA = Path(os.environ["HANDSPAN_DATA"])
HANDSPAN = [sys.executable, "-m", "handspan"]
# Without bytecode, every start would include compiling, which costs the peer's many imports most.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


class Cost(NamedTuple):
    seconds: float
    first: float
    """Seconds to the first line of output."""
    megabytes: float
    output: str


def cost(*command: object) -> Cost:
    # GNU time's figure is the program's own; a child of this process would start with this one's memory.
    with tempfile.NamedTemporaryFile("r") as memory, tempfile.TemporaryFile("w+") as messages:
        began, measured = time.perf_counter(), ["time", "-f", "%M", "-o", memory.name, *map(str, command)]
        with subprocess.Popen(measured, stdout=subprocess.PIPE, stderr=messages, text=True) as process:
            line, first = process.stdout.readline(), time.perf_counter() - began
            output = line + process.stdout.read()
        if process.returncode:
            messages.seek(0)
            sys.exit(f"{command}: {messages.read()}")
        return Cost(time.perf_counter() - began, first, int(memory.read()) / 1024, output)


def in_turn(commands: Sequence[Sequence[object]], rounds: int = 3) -> list[Cost]:
    """Each command's median run. They alternate, so that a slow spell hits them all."""
    runs = [[cost(*command) for command in commands] for _ in range(rounds)]
    return [sorted(each)[rounds // 2] for each in zip(*runs, strict=True)]


def ffmpeg(*arguments: object) -> Path:
    """The last argument is the output, which is made unless it is there."""
    if not (output := Path(str(arguments[-1]))).exists():
        cost("ffmpeg", "-nostdin", "-loglevel", "fatal", *arguments)
    return output


def joined(pattern: str, *arguments: object) -> Path:
    """The data's videos that match, one after another, through ffmpeg's `arguments`."""
    with tempfile.NamedTemporaryFile("w") as listing:
        print(*(f"file '{path}'" for path in sorted(DATA.glob(pattern))), sep="\n", file=listing, flush=True)
        return ffmpeg("-f", "concat", "-safe", 0, "-i", listing.name, *arguments)


def workload(work: Path) -> Path:
    """The 14 IPN Hand clips."""
    return joined("ipn/clips/*.mp4", "-r", 30, "-c:v", "libx264", "-crf", 20, work / "workload.mp4")


def signs(work: Path, size: str = "640x480", rate: int = 30, seconds: float = 10) -> Path:
    """Sign language, whose two hands often come and go."""
    sides, path = size.replace("x", ":"), work / f"signs-{size}-{rate}-{seconds}.mp4"
    shape = f"scale={sides}:force_original_aspect_ratio=decrease,pad={sides}:-1:-1,fps={rate}"
    return joined("video/signs/*", "-t", seconds, "-vf", shape, "-preset", "ultrafast", path)


def nobody_gesturing(work: Path) -> Path:
    return ffmpeg("-i", DATA / "video/people-no-gestures.mp4", "-t", 20, "-c", "copy", work / "people.mp4")


def looped(video: Path, times: int) -> Path:
    return ffmpeg("-stream_loop", times - 1, "-i", video, "-c", "copy", video.with_stem(f"{video.stem}x{times}"))


def linked(work: Path, pattern: str, count: int) -> Path:
    """A folder of `count` links to the data's files that match."""
    files, folder = sorted(DATA.glob(pattern)), Path(tempfile.mkdtemp(dir=work))
    for number in range(count):
        (folder / f"{number}{files[0].suffix}").symlink_to(files[number % len(files)])
    return folder


def distances(found: Iterable[Sequence[np.ndarray]], references: Iterable[Sequence[np.ndarray]]) -> np.ndarray:
    """From each frame's reference hands to the nearest found, by mean joint distance. NaN if over half their size."""
    results = []
    for hands, wanted in zip(found, references, strict=True):
        for reference in wanted:
            nearest = min((np.linalg.norm(hand - reference, axis=1).mean() for hand in hands), default=np.inf)
            results.append(nearest if nearest < np.ptp(reference, axis=0).max() / 2 else np.nan)
    return np.array(results)


def table(*columns: str) -> None:
    print("\n|", " | ".join(columns), f"|\n|{' --- |' * len(columns)}", flush=True)


def row(*cells: object) -> None:
    texts = (
        f"{cell:.{2 if cell < 1 else 1 if cell < 20 else 0}f}" if isinstance(cell, float) else str(cell)
        for cell in cells
    )
    print("|", " | ".join(texts), "|", flush=True)
