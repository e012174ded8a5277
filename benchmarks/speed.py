"""handspan beside MediaPipe Hands, in one run on a quiet machine. Needs Linux, ffmpeg and HANDSPAN_DATA.

PEER_PYTHON is the interpreter of an environment with mediapipe==0.10.21.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

import handspan

DATA = Path(os.environ["HANDSPAN_DATA"])
GESTURES = [sys.executable, "-m", "handspan", "gestures"]
FFMPEG = ["ffmpeg", "-loglevel", "fatal", "-y"]


def timed(command: list[object]) -> tuple[float, subprocess.CompletedProcess[str]]:
    start = time.perf_counter()
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode not in (0, 130):
        sys.exit(result.stderr)
    return time.perf_counter() - start, result


def make_workload(folder: Path) -> Path:
    """The 14 IPN Hand clips, joined."""
    (folder / "clips.txt").write_text("".join(f"file '{path}'\n" for path in sorted(DATA.glob("ipn/clips/*.mp4"))))
    joining = ["-f", "concat", "-safe", 0, "-i", folder / "clips.txt", "-r", 30, "-c:v", "libx264", "-crf", 20]
    timed([*FFMPEG, *joining, folder / "workload.mp4"])
    return folder / "workload.mp4"


def throughput(peer: list[object], video: Path, rounds: int) -> float:
    """Alternates the programs, so that a slow spell hits both. Returns the peer's CPU time a frame."""
    rows = []
    for _ in range(rounds):
        lite_seconds, lite = timed([*peer, video, "--lite", "--hands", 1])
        our_seconds, _ = timed([*GESTURES, video])
        default = json.loads(timed([*peer, video, "--save", video.with_suffix(".npy")])[1].stdout)
        start = time.perf_counter()
        hands = [frame.hands for frame in handspan.track(video)]
        tracking = len(hands) / (time.perf_counter() - start)
        loop = json.loads(lite.stdout)["frames_per_second"]
        rates = (len(hands) / our_seconds, loop, len(hands) / lite_seconds, tracking, default["frames_per_second"])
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
    """A hand is found if one of ours is within half its size of it, by mean joint distance."""
    distances, total = [], 0
    for hands, references in zip(ours, theirs, strict=True):
        for reference in references[np.isfinite(references[:, 0, 0])]:
            total += 1
            nearest = min((np.linalg.norm(h.pixels - reference, axis=1).mean() for h in hands), default=np.inf)
            distances += [nearest] * int(nearest < np.ptp(reference, axis=0).max() / 2)
    print(f"  finds {len(distances) / total:.1%} of its hands, at a median {median(distances):.1f} px")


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
    busy, empty = (float(timed(command)[1].stderr.split()[-1]) for command in ([*replay, video], replay))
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
    print(f"first frame's result: {median(seconds):.2f} s; --help: {timed([*GESTURES, '--help'])[0]:.2f} s")


def other_inputs(peer: list[object], video: Path) -> None:
    """Inputs that nothing was tuned on: two hands, no hands, and larger frames."""
    signs = video.with_name("signs.mp4")
    inputs = [part for path in sorted(DATA.glob("video/signs/*")) for part in ("-i", path)]
    timed([*FFMPEG, *inputs, "-filter_complex", f"concat=n={len(inputs) // 2}", "-r", 30, signs])
    large = video.with_name("signs-1080p.mp4")
    timed([*FFMPEG, "-i", signs, "-vf", "scale=-2:1080", "-preset", "veryfast", large])
    for path in (signs, large, DATA / "video/people-no-gestures.mp4"):
        theirs, ours = timed([*peer, path, "--lite", "--hands", 1])[0], timed([*GESTURES, path])[0]
        print(f"{path.name}: {ours:.1f} s, {theirs / ours:.2f}x the peer's fastest process ({theirs:.1f} s)")


def an_hour(video: Path) -> None:
    long = video.with_name("hour.mp4")
    timed([*FFMPEG, "-stream_loop", 79, "-i", video, "-c", "copy", long])
    megabytes = []
    with subprocess.Popen([*GESTURES, long], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            megabytes.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
            time.sleep(1)
    early, late = megabytes[len(megabytes) // 10], megabytes[-3]
    print(f"an hour of video: {early:.0f} MB after a tenth, {late:.0f} at the end, {max(megabytes):.0f} at most")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python")
    parser.add_argument("--peer-script", default=DATA.parent / "peers/mediapipe_hands.py")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--hour", action="store_true", help="only measure memory, over an hour of video")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        workload = make_workload(Path(scratch))
        if arguments.hour:
            an_hour(workload)
        else:
            peer_command = [arguments.peer_python, arguments.peer_script]
            live(workload, throughput(peer_command, workload, arguments.rounds))
            second_hand()
            start_up(workload)
            other_inputs(peer_command, workload)
