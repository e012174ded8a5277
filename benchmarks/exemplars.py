"""The volumetric exemplars: accuracy, frames with no hand, the bank's size, training set against test set, and speed.

Needs HANDSPAN_DATA. Errors are means over a frame's visible joints, and the hands are known to be right ones.
"""

import argparse
import time
from itertools import islice

import numpy as np
from depth import DEPTH, DEXYCB_CAMERA, EMPTY_ROOM, KINECT2, KITCHEN, UNSEEN_SEED, dexycb_frames
from depth_methods import stills

import handspan
from handspan.core.pose import Pose
from handspan.core.skeletons import CVAR, DEXYCB
from handspan.datasets.depth import DEPTH_SETS
from handspan.datasets.labels import stacked
from handspan.datasets.samples import Sample
from handspan.depth import voxels
from handspan.depth.exemplars import Exemplars
from handspan.depth.nearest_neighbour import Index, Queries
from handspan.depth.synthetic_bank import default_bank, synthetic_bank, with_negatives
from handspan.evaluation.pose_methods import depth_method
from handspan.media.depth import metres, millimetres, read_depth_png
from handspan.scoring.depth import score_depth
from handspan.synth.frames import Recipe, stream
from handspan.training.exemplars import build_bank

REAL = DEPTH_SETS["cvar"].samples(DEPTH / "CVAR", "all")
SEQUENCES = {name: [sample for sample in REAL if sample.sequence == name] for name in ("P1", "P4", "P5", "P7")}


def tracker_of(bank):
    return handspan.DepthTracker(hands=1, side="right", method=Exemplars(bank))


def mean_errors(tracker, samples):
    """Each frame's, in millimetres; infinite for a miss."""
    skeleton, (truth, visible) = samples[0].hands[0].skeleton, stacked(samples)
    found = [
        hands[0].joints if hands else np.full((21, 3), np.nan)
        for hands in map(depth_method(tracker, skeleton), samples)
    ]
    if skeleton == CVAR:
        # Its first joint is not a wrist.
        truth[:, :, 0] = np.nan
    return score_depth(truth, found, skeleton, visible).mean_errors


def report(name, errors):
    print(
        f"{name}: {len(errors)} frames, found {np.isfinite(errors).mean():.1%}, median {np.median(errors):.0f} mm, "
        f"under 50 mm {(errors < 50).mean():.1%}, under 100 mm {(errors < 100).mean():.1%}",
        flush=True,
    )


def rendered(_):
    tracker = tracker_of(default_bank())
    for name, clutter in (("plain", False), ("cluttered", True)):
        report(name, mean_errors(tracker, stills(clutter)))


def cvar(stride):
    tracker = tracker_of(default_bank())
    errors = {name: mean_errors(tracker, samples[::stride]) for name, samples in SEQUENCES.items()}
    for name, own in (*errors.items(), ("CVAR", np.concatenate(list(errors.values())))):
        report(name, own)


def no_hand(_):
    tracker, rows = tracker_of(default_bank()), stream(Recipe(), np.random.default_rng(UNSEEN_SEED))
    empty = ((metres(row["depth"]), row["camera"]) for row in rows if np.isnan(row["size"]).all())
    real = [(read_depth_png(path), KITCHEN) for path in DEPTH.glob("kitchen-nohands/*.png")]
    real += [(read_depth_png(DEPTH / f"kinect2-person/{name}.png"), KINECT2) for name in EMPTY_ROOM]
    for name, frames in (("rendered rooms", islice(empty, 100)), ("real rooms", real)):
        scores = np.array([max([0, *(hand.score for hand in tracker.detect(*frame))]) for frame in frames])
        print(
            f"{name}: a hand in {(scores > 0).sum()} of {len(scores)}, with a score over 0.5 in {(scores > 0.5).sum()}"
        )


def curve(_):
    whole, samples = default_bank(), stills(False)
    for count in (100, 1000, 10_000):
        report(f"plain, {count:,} exemplars", mean_errors(tracker_of(with_negatives(whole[:count])), samples))


def across_sets(_):
    dexycb = [
        Sample("", "dexycb", DEXYCB_CAMERA, [Pose(DEXYCB, joints.astype(float), "right")], read_depth=lambda d=depth: d)
        for depth, joints in dexycb_frames()
    ]
    sets = SEQUENCES | {"dexycb": dexycb}
    banks = {name: build_bank(samples[1::2], "right", None, 0) for name, samples in sets.items()}
    banks |= {poses: synthetic_bank(10_000, poses=poses) for poses in ("natural", "paper")}
    tests = {name: samples[:: 2 * max(1, len(samples) // 40)] for name, samples in sets.items()}
    tests["plain"] = stills(False)[:40]
    print("trained on \\ tested on", *(f"{name} ({len(samples)})" for name, samples in tests.items()), sep=" | ")
    for name, bank in banks.items():
        tracker = tracker_of(bank)
        print(name, *(f"{(mean_errors(tracker, samples) < 100).mean():.0%}" for samples in tests.values()), sep=" | ")


def cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def exhaustive(windows, exemplars):
    """A vectorised scan in 2D of every pair."""
    flat = exemplars.reshape(len(exemplars), -1).view(np.int8)
    for window in windows.reshape(len(windows), -1).view(np.int8):
        for part in range(0, len(flat), 500):
            np.abs(flat[part : part + 500] - window).sum(axis=1, dtype=np.int16).min()


def speed(_):
    bank, cluttered = default_bank(), stills(True)[:30]
    tracker = tracker_of(bank)
    for name, samples in (("plain", stills(False)[:30]), ("cluttered", cluttered)):
        seconds = [cpu_seconds(tracker.detect, sample.depth(), sample.camera) for sample in samples[:1] + samples]
        print(f"{name}: {1000 * np.mean(seconds[1:]):.0f} ms a frame")
    frames = [(millimetres(sample.depth()), sample.camera) for sample in cluttered[:10]]
    scans = [voxels.Windows.cut(*frame, voxels.surface_points(*frame, 0.03)).counts for frame in frames]
    for count in (1000, 10_000, len(bank)):
        index = Index(bank.counts[:count])
        ours = np.mean([cpu_seconds(index.nearest_pairs, Queries(windows), 1) for windows in scans])
        # Its cost is the same for each window, so one in 100 is timed.
        theirs = np.mean([100 * cpu_seconds(exhaustive, windows[50::100], bank.counts[:count]) for windows in scans])
        print(
            f"{count:,} exemplars, {np.mean([*map(len, scans)]):.0f} windows: "
            f"the nearest pair in {1000 * ours:.0f} ms, {theirs / ours:.0f}x an exhaustive scan"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rendered, cvar, no_hand, curve, across_sets, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stride", type=int, default=3, help="take every nth frame of CVAR")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.stride)
