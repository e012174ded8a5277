"""The volumetric exemplar search: its speed, its accuracy against the bank's size, and training set against test set.

Needs HANDSPAN_DATA. A frame counts if the mean joint error is under 100 mm.
"""

import argparse
import time
from itertools import islice

import numpy as np
from depth import DEPTH, DEXYCB_CAMERA, UNSEEN_SEED, cvar_errors, dexycb_frames, errors

import handspan
from handspan.core.camera import Camera
from handspan.core.pose import Pose
from handspan.core.skeletons import DEXYCB, HANDSPAN
from handspan.datasets.depth import DEPTH_SETS
from handspan.datasets.samples import Sample
from handspan.depth import voxels
from handspan.depth.exemplars import Exemplars, Search
from handspan.depth.synthetic_bank import default_bank, synthetic_bank
from handspan.media.depth import metres, millimetres
from handspan.synth.frames import Recipe, stream
from handspan.training.exemplars import build_bank

CVAR = DEPTH_SETS["cvar"].samples(DEPTH / "CVAR", "all")


def exhaustive_seconds(surface, positions, exemplars, share=200):
    """A vectorised scan in 2D of every pair. Its cost is the same for each window, so one in `share` is timed."""
    start, flat, some = time.perf_counter(), exemplars.reshape(len(exemplars), -1).view(np.int8), positions[::share]
    for window in voxels.counts(surface, some).reshape(len(some), -1).view(np.int8):
        for part in range(0, len(flat), 500):
            np.abs(flat[part : part + 500] - window).sum(axis=1, dtype=np.int16).min()
    return (time.perf_counter() - start) * len(positions) / len(some)


def default(stride, _):
    found = np.concatenate(list(cvar_errors(handspan.DepthTracker(hands=1, method="exemplars"), stride).values()))
    print(f"the default bank on CVAR: {(found.mean(axis=1) < 100).mean():.1%} of {len(found)} frames")


def curve(stride, _):
    whole, samples = default_bank(), CVAR[:: 2 * stride]
    for count in (100, 1000, 10_000, len(whole)):
        tracker = handspan.DepthTracker(hands=1, method=Exemplars(whole[:count]))
        means = np.array(
            [errors(tracker.detect(s.depth(), s.camera), s.hands[0].joints, "cvar").mean() for s in samples]
        )
        print(f"{count:>9,} of the default bank: {(means < 100).mean():.0%} of {len(means)} frames")


def growth(_, largest):
    """With unselected exemplars, which are quicker to make, and lead to fewer windows being pruned."""
    whole, frames = synthetic_bank(largest, distinct=False), [(millimetres(s.depth()), s.camera) for s in CVAR[::140]]
    for count in (10**power for power in range(3, 7) if 10**power <= largest):
        search, rows = Search(whole[:count]), []
        for frame in frames[:1] + frames:
            start = time.perf_counter()
            search.index.nearest(*(windows := search.windows(*frame)))
            ours = time.perf_counter() - start
            rows.append(
                (ours, exhaustive_seconds(*windows, search.bank.counts) if count == 10**4 else 0, len(windows[1]))
            )
        ours, theirs, windows = np.mean(rows[1:], axis=0)
        ratio = f", {theirs / ours:.0f}x an exhaustive scan ({theirs:.1f} s)" if theirs else ""
        print(f"{count:>9,}: {1000 * ours:.0f} ms for {windows:.0f} windows{ratio}")


def across_sets(stride, _):
    sets = {name: [sample for sample in CVAR if sample.sequence == name] for name in ("P1", "P4", "P5", "P7")}
    sets["dexycb"] = [
        Sample("", "dexycb", DEXYCB_CAMERA, [Pose(DEXYCB, joints.astype(float), "right")], read_depth=lambda d=depth: d)
        for depth, joints in dexycb_frames()
    ]
    banks = {name: build_bank(samples[1::2], "right", None, 0) for name, samples in sets.items()}
    banks |= {"natural": default_bank()[:10_000], "paper": synthetic_bank(10_000, poses="paper")}
    tests = {name: samples[:: 2 * max(1, stride * len(samples) // 700)] for name, samples in sets.items()}
    tests["synthetic"] = [
        Sample(
            "",
            "",
            Camera(*row["camera"]),
            [Pose(HANDSPAN, row["joints"][0])],
            read_depth=lambda r=row: metres(r["depth"]),
        )
        for row in islice(stream(Recipe(clutter=False), np.random.default_rng(UNSEEN_SEED)), 400 // stride)
    ]
    print("trained on \\ tested on", *tests, sep=" | ")
    for name, bank in banks.items():
        tracker = handspan.DepthTracker(hands=1, method=Exemplars(bank))
        shares = [
            np.mean(
                [
                    errors(tracker.detect(s.depth(), s.camera), s.hands[0].joints, s.hands[0].skeleton).mean() < 100
                    for s in samples
                ]
            )
            for samples in tests.values()
        ]
        print(name, *(f"{share:.0%}" for share in shares), sep=" | ")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (default, curve, growth, across_sets)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stride", type=int, default=10, help="take about every nth frame")
    parser.add_argument("--largest", type=int, default=10**6)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.stride, arguments.largest)
