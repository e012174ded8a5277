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
from handspan.depth.exemplars import Exemplars
from handspan.depth.nearest import Index
from handspan.depth.synthetic_bank import synthetic_bank
from handspan.media.depth import metres, millimetres
from handspan.synth.frames import Recipe, stream
from handspan.training.exemplars import build_bank

CVAR = DEPTH_SETS["cvar"].samples(DEPTH / "CVAR")


def exhaustive_seconds(surface, middles, exemplars, share=200):
    """A vectorised scan in 2D of every pair. Its cost is the same for each window, so one in `share` is timed."""
    start, flat, some = time.perf_counter(), exemplars.reshape(len(exemplars), -1).view(np.int8), middles[::share]
    for window in voxels.counts(surface, some).reshape(len(some), -1).view(np.int8):
        for part in range(0, len(flat), 500):
            np.abs(flat[part : part + 500] - window).sum(axis=1, dtype=np.int16).min()
    return (time.perf_counter() - start) * len(middles) / len(some)


def default(stride, _):
    found = np.concatenate(list(cvar_errors(handspan.DepthTracker(hands=1, method="exemplars"), stride).values()))
    print(f"the default bank on CVAR: {(found.mean(axis=1) < 100).mean():.1%} of {len(found)} frames")


def growth(stride, largest):
    whole, samples = synthetic_bank(largest), CVAR[:: max(stride, 30)]
    for count in (10**power for power in range(2, 7) if 10**power <= largest):
        bank, seconds = whole[:count], []
        index, tracker = Index(bank.counts), handspan.DepthTracker(hands=1, method=Exemplars(bank))
        means = np.array(
            [errors(tracker.detect(s.depth(), s.camera), s.hands[0].joints, "cvar").mean() for s in samples]
        )
        for sample in samples[::3]:
            frame, start = millimetres(sample.depth()), time.perf_counter()
            surface = voxels.surface(frame, sample.camera)
            index.nearest(surface, middles := voxels.occupied_windows(surface, sample.camera, frame.shape[::-1]))
            seconds.append(
                (
                    time.perf_counter() - start,
                    exhaustive_seconds(surface, middles, bank.counts) if count == 10**4 else 0,
                    len(middles),
                )
            )
        ours, theirs, windows = np.mean(seconds, axis=0)
        ratio = f", {theirs / ours:.0f}x an exhaustive scan ({theirs:.1f} s)" if theirs else ""
        print(
            f"{count:>9,}: {(means < 100).mean():.0%}, median {np.median(means):.0f} mm; "
            f"{1000 * ours:.0f} ms for {windows:.0f} windows{ratio}"
        )


def across_sets(stride, _):
    sets = {name: [sample for sample in CVAR if sample.sequence == name] for name in ("P1", "P4", "P5", "P7")}
    sets["dexycb"] = [
        Sample("", "dexycb", DEXYCB_CAMERA, [Pose(DEXYCB, joints.astype(float), "left")], read_depth=lambda d=depth: d)
        for depth, joints in dexycb_frames()
    ]
    banks = {name: build_bank(samples[1::2], "right", None, 0) for name, samples in sets.items()}
    banks |= {poses: synthetic_bank(10_000, poses=poses) for poses in ("natural", "paper")}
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
    parts = {part.__name__: part for part in (default, growth, across_sets)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stride", type=int, default=10, help="take about every nth frame")
    parser.add_argument("--largest", type=int, default=10**6)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.stride, arguments.largest)
