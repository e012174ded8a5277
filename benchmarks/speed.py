"""handspan beside MediaPipe Hands, in one run on a quiet machine. Needs Linux, ffmpeg and HANDSPAN_DATA.

PEER_PYTHON is the interpreter of an environment with mediapipe==0.10.21.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from measuring import DATA, HANDSPAN, cost, distances, signs, workload

import handspan

GESTURES = [*HANDSPAN, "gestures"]


def throughput(peer: list[object], video: Path, rounds: int) -> float:
    """Alternates the programs, so that a slow spell hits both. Returns the peer's CPU time a frame."""
    rows = []
    for _ in range(rounds):
        lite, ours = cost(*peer, video, "--lite", "--hands", 1), cost(*GESTURES, video)
        default = json.loads(cost(*peer, video, "--save", video.with_suffix(".npy")).output)
        start = time.perf_counter()
        hands = [frame.hands for frame in handspan.track(video)]
        tracking = len(hands) / (time.perf_counter() - start)
        loop = json.loads(lite.output)["frames_per_second"]
        rates = (len(hands) / ours.seconds, loop, len(hands) / lite.seconds, tracking, default["frames_per_second"])
        rows.append((*rates, default["cpu_ms_per_frame"]))
    ours, loop, process, tracking, default_rate, cpu = np.median(rows, axis=0)
    print(f"gestures, whole process: {ours:.0f} fps")
    print(
        f"  {ours / loop:.2f}x the peer's fastest loop ({loop:.0f}), {ours / process:.2f}x its process ({process:.0f})"
    )
    print(
        f"landmarks on every frame: {tracking:.0f} fps, {tracking / default_rate:.2f}x its default ({default_rate:.0f})"
    )
    agreement(hands, np.load(video.with_suffix(".npy")))
    return cpu


def agreement(ours: list[list[handspan.Hand]], theirs: np.ndarray) -> None:
    present = (hands[np.isfinite(hands[:, 0, 0])] for hands in theirs)
    apart = distances(([hand.pixels for hand in hands] for hands in ours), present)
    print(f"  finds {np.isfinite(apart).mean():.1%} of its hands, at a median {np.nanmedian(apart):.1f} px")


def two_hands(peer: list[object], video: Path) -> None:
    cost(*peer, video, "--save", video.with_suffix(".npy"))
    print("on sign language:")
    agreement([frame.hands for frame in handspan.track(video)], np.load(video.with_suffix(".npy")))


def second_hand() -> None:
    """Two clips side by side; the second is frozen on a frame with no hand, then cuts to one with a hand."""
    first, second, empty = (
        [frame.image for frame in handspan.frames(DATA / "ipn/clips" / name)]
        for name in ("swipe_left_ref_03.mp4", "click_2f_ref_01.mp4", "no_gesture_ref_01.mp4")
    )
    delays = []
    for arrival in range(20, 44, 2):
        tracker = handspan.Tracker()
        beside = [empty[30]] * arrival + second
        for index, pair in enumerate(zip(first, beside, strict=False)):
            hands = tracker.update(np.hstack([image[:, :400] for image in pair]), index / 30)
            if index >= arrival and any(hand.pixels[0, 0] > 400 for hand in hands):
                break
        delays.append((index - arrival) / 30)
    print(f"second hand picked up after: median {median(delays):.2f} s, at most {max(delays):.2f} s")


def live(video: Path, peer_cpu: float) -> None:
    replay = [sys.executable, Path(__file__).with_name("replay_camera.py")]
    runs = (subprocess.run(command, capture_output=True) for command in ([*replay, video], replay))
    busy, empty = (float(run.stderr.split()[-1]) for run in runs)
    print(f"live at 30 fps: {busy:.1f} ms of CPU a frame, {busy / peer_cpu:.2f} of the peer's default ({peer_cpu:.1f})")
    print(f"  still, empty scene: {empty:.2f} ms a frame, {3 * empty:.1f}% of a core")


def start_up(video: Path) -> None:
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        with subprocess.Popen([*GESTURES, video, "--pointer"], stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            seconds.append(time.perf_counter() - start)
            process.terminate()
    print(f"first frame's result: {median(seconds):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python")
    parser.add_argument("--peer-script", default=DATA.parent / "peers/mediapipe_hands.py")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        video, peer = workload(Path(scratch)), [arguments.peer_python, arguments.peer_script]
        live(video, throughput(peer, video, arguments.rounds))
        two_hands(peer, signs(Path(scratch), seconds=30))
        second_hand()
        start_up(video)
