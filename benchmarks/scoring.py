"""`handspan score`, whole process: full-size FreiHAND beside the plain loop, and NYU. Needs Linux and HANDSPAN_DATA."""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from plain_freihand import made_up, write_files

SCORE = [sys.executable, "-m", "handspan", "score"]


def measured(command: list[object]) -> tuple[float, float, dict[str, float]]:
    """Seconds, peak megabytes and figures."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE)
    figures = json.load(process.stdout)
    usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, figures


def write_full_size(folder: Path) -> None:
    write_files(folder, *made_up(3960))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # In another process, or the commands would inherit its peak memory.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_full_size, folder).result()
        plain = measured([sys.executable, Path(__file__).with_name("plain_freihand.py"), folder, folder / "pred.json"])
        ours = measured([*SCORE, "freihand", folder, folder / "pred.json", "--json"])
    print(f"FreiHAND: {ours[0]:.1f} s and {ours[1]:.0f} MB; the plain loop {plain[0]:.1f} s and {plain[1]:.0f} MB")
    apart = max(abs(ours[2][name] - value) for name, value in plain[2].items())
    print(f"  {plain[0] / ours[0]:.1f}x, and the figures differ by at most {apart:.0e}")
    published = Path(os.environ["HANDSPAN_DATA"]) / "depth/published"
    files = "groundtruth/nyu/nyu_test_groundtruth_label.txt", "results/nyu/CVPR18_NYU_V2V_PoseNet.txt"
    print(f"NYU: {measured([*SCORE, 'nyu', *(published / name for name in files), '--json'])[0]:.2f} s")
