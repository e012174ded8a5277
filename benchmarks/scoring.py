"""`handspan score`, whole process: full-size FreiHAND beside the plain loop, and NYU. Needs Linux and HANDSPAN_DATA."""

import json
import sys
import tempfile
from pathlib import Path

from measuring import DATA, HANDSPAN, cost
from plain_freihand import made_up, write_files

SCORE = [*HANDSPAN, "score"]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_files(folder := Path(scratch), *made_up(3960))
        plain = cost(sys.executable, Path(__file__).with_name("plain_freihand.py"), folder, folder / "pred.json")
        ours = cost(*SCORE, "freihand", folder, folder / "pred.json", "--json")
    for name, run in (("FreiHAND", ours), ("the plain loop", plain)):
        print(f"{name}: {run.seconds:.1f} s and {run.megabytes:.0f} MB")
    figures = json.loads(ours.output)
    apart = max(abs(figures[name] - value) for name, value in json.loads(plain.output).items())
    print(f"  {plain.seconds / ours.seconds:.1f}x, and the figures differ by at most {apart:.0e}")
    files = "groundtruth/nyu/nyu_test_groundtruth_label.txt", "results/nyu/CVPR18_NYU_V2V_PoseNet.txt"
    print(f"NYU: {cost(*SCORE, 'nyu', *(DATA / 'depth/published' / name for name in files), '--json').seconds:.2f} s")
