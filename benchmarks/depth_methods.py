"""Every depth method, trained on the same rendered frames and scored by one protocol.

python benchmarks/depth_methods.py WORK [NAME...]    trains what WORK lacks; writes WORK/curves.svg
"""

import os
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

import handspan
from handspan.baselines.depth.methods import load_method, train_method
from handspan.baselines.depth.trainer import training_set_of
from handspan.core.arrays import lengths
from handspan.core.camera import Camera
from handspan.core.pose import Pose
from handspan.core.rotations import at_random, from_vector
from handspan.core.settings import LEARNED_BASELINES, READY_BASELINES
from handspan.core.skeletons import CVAR, HANDSPAN
from handspan.datasets.depth import DEPTH_SETS
from handspan.datasets.labels import stacked
from handspan.datasets.samples import Sample
from handspan.evaluation.pose_methods import depth_method
from handspan.media.depth import metres
from handspan.scoring.depth import THRESHOLDS_MM, DepthScore, score_depth
from handspan.synth.frames import Recipe, stream
from handspan.synth.poses import random_postures
from handspan.synth.raster import rasterise
from handspan.synth.sensors import simulate_sensor
from handspan.training.depth.sources import DepthRun

UNSEEN_SEED, FRAMES = 10**6, 150
TRACKERS = ("pso", "dynamics")


def stills(clutter: bool) -> list[Sample]:
    """Unrelated frames whose hands, one or two, are right ones and show at least half their joints."""
    rows = (row for row in stream(Recipe(clutter=clutter), np.random.default_rng(UNSEEN_SEED)) if not row["left"].any())
    shown = (
        row
        for row in rows
        if (there := np.isfinite(row["size"])).any() and (row["visible"].sum(axis=1) > 10)[there].all()
    )
    return [
        Sample("", "", Camera(*row["camera"].tolist()), hands, read_depth=lambda row=row: metres(row["depth"]))
        for row in islice(shown, FRAMES)
        for hands in [
            [Pose(HANDSPAN, j, None, v) for j, v in zip(row["joints"], row["visible"], strict=True) if v.any()]
        ]
    ]


def sequences(count: int = 5, length: int = 30) -> Iterator[Sample]:
    """Seconds in which a hand goes 15 cm, rotates by a radian and takes another pose, before a wall."""
    random, model, camera = np.random.default_rng(UNSEEN_SEED), handspan.default_model(), Camera.usual((320, 240))
    for number in range(count):
        ends, start, axis = random_postures(random, 2, "natural"), at_random(random, 1)[0], at_random(random, 1)[0]
        for share in np.linspace(0, 1, length):
            angles = ends.angles[0] + share * (ends.angles[1] - ends.angles[0])
            rotation = from_vector(share * axis[0]) @ start
            position = (0, 0, 0.55) - 0.08 * rotation[:, 1] + 0.15 * (share - 0.5) * axis[1]
            posture = replace(ends[0], angles=angles, rotation=rotation, position=position, size=np.array(0.18))
            drawn = np.minimum(rasterise(model.mesh(posture, forearm=True), camera, (320, 240)).depth, 1.2)
            depth = simulate_sensor(
                drawn, camera.fx, 0.55, "time-of-flight" if number % 2 else "structured-light", random
            )
            truth = Pose(HANDSPAN, model.joints(posture), "right", np.ones(21, bool))
            yield Sample("", str(number), camera, [truth], read_depth=lambda depth=depth: depth)


def real(consecutive: bool) -> list[Sample]:
    """Every tenth frame of CVAR or, for the trackers, the first 40 of each of its sequences."""
    samples = list(DEPTH_SETS["cvar"].samples(Path(os.environ["HANDSPAN_DATA"]) / "depth/CVAR", "all"))
    names = dict.fromkeys(sample.sequence for sample in samples)
    return (
        [s for name in names for s in [s for s in samples if s.sequence == name][:40]] if consecutive else samples[::10]
    )


def scored(tracker: handspan.DepthTracker, samples: list[Sample]) -> tuple[DepthScore, float]:
    skeleton = samples[0].hands[0].skeleton
    method, seconds, found = depth_method(tracker, skeleton), [], np.full((len(samples), 21, 3), np.nan)
    for row, sample in enumerate(samples):
        began, hands = time.perf_counter(), method(sample)
        seconds.append(time.perf_counter() - began)
        found[row] = hands[0].joints if hands else np.nan
    truth, visible = stacked(samples)
    if skeleton == CVAR:
        # Its first joint is not a wrist.
        truth[:, :, 0] = np.nan
    return score_depth(truth, found, skeleton, visible), 1 / np.median(seconds)


def mean_pose_error(samples: list[Sample]) -> float:
    joints = np.array([sample.hands[0].joints for sample in samples])
    joints -= joints.mean(axis=1, keepdims=True)
    return 1000 * lengths(joints - joints.mean(axis=0)).mean()


def plot(curves: dict[str, dict[str, np.ndarray]], path: Path) -> None:
    from matplotlib import colormaps, figure, rcParams

    rcParams["svg.fonttype"] = "none"
    page = figure.Figure((12, 3.8), layout="constrained")
    names = list(dict.fromkeys(n for own in curves.values() for n in own))
    for axes, (title, own) in zip(page.subplots(1, len(curves), sharey=True), curves.items(), strict=True):
        for name, curve in own.items():
            axes.plot(THRESHOLDS_MM[::4], curve[::4], label=name, color=colormaps["tab20"](names.index(name)))
        axes.set(title=title, xlabel="worst visible joint, mm", xlim=(0, 200), ylim=(0, 100))
    page.axes[0].set_ylabel("frames within it, %")
    page.legend(*page.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    page.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main(work: Path, names: list[str]) -> None:
    if missing := [name for name in names if name in LEARNED_BASELINES and not (work / f"{name}.npz").exists()]:
        training_set = training_set_of(work, DepthRun(None, "right", None, None, 0, 1, lambda *_: None))
        for name in missing:
            began = time.perf_counter()
            train_method(name, training_set, work / f"{name}.npz")
            print(f"trained {name} in {time.perf_counter() - began:.0f} s", flush=True)
    sets = {"plain": stills(False), "cluttered": stills(True), "CVAR": real(False)}
    moving, curves = {"plain": list(sequences()), "CVAR": real(True)}, {title: {} for title in sets}
    print(
        "a mean pose at the true centre, mm:",
        *(f"{mean_pose_error(s):.1f}" for s in (sets["plain"], sets["cluttered"], moving["plain"])),
    )
    print("| method |", " | ".join(f"{title}: found, mean, median" for title in sets), "| frames a second |")
    for name in names:
        model = work / f"{name}.npz" if name in LEARNED_BASELINES else None
        method, cells = name if name in ("network", "exemplars") else load_method(name, model), dict.fromkeys(sets, "")
        for title, samples in (moving if name in TRACKERS else sets).items():
            score, rate = scored(handspan.DepthTracker(hands=1, side="right", method=method), samples)
            found, median = 1 - score.counts["missed_hands"] / len(samples), np.median(score.mean_errors)
            cells[title] = f"{found:.0%}, {score['mean_error_mm'] or np.nan:.0f}, {median:.0f}"
            curves[title][name] = score.curves()["max_error"]
        print(f"| `{name}` |", " | ".join(cells.values()), f"| {rate:.0f} |", flush=True)
    plot(curves, work / "curves.svg")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["network", "exemplars", *LEARNED_BASELINES, *READY_BASELINES])
