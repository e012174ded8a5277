"""Every depth method, trained on the same rendered frames and scored by one protocol. Needs HANDSPAN_DATA.

It trains the methods whose files WORK lacks, prints the tables, and writes WORK/curves.svg. Times are CPU time.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from depth import DEPTH, EMPTY_ROOM, KINECT2, KITCHEN

import handspan
from handspan.baselines.depth.methods import load_method, train_method
from handspan.baselines.depth.on_detections import OnDetections, default_method
from handspan.baselines.depth.trainer import training_set_of
from handspan.baselines.depth.two_stage import TwoStageMethod
from handspan.core.arrays import lengths
from handspan.core.camera import Camera
from handspan.core.pose import Pose
from handspan.core.rotations import at_random, from_vector
from handspan.core.settings import LEARNED_BASELINES, READY_BASELINES
from handspan.core.skeletons import CVAR, HANDSPAN
from handspan.datasets.depth import DEPTH_SETS
from handspan.datasets.labels import stacked
from handspan.datasets.samples import Sample
from handspan.depth.detection import Method
from handspan.evaluation.pose_methods import depth_method
from handspan.media.depth import metres, read_depth_png
from handspan.media.depth_source import depth_frames
from handspan.scoring.depth import THRESHOLDS_MM, DepthScore, score_depth
from handspan.synth.frames import Recipe, stream
from handspan.synth.poses import random_postures
from handspan.synth.raster import rasterise
from handspan.synth.sensors import simulate_sensor
from handspan.training.depth.sources import DepthRun

UNSEEN_SEED, FRAMES = 10**6, 150
TRACKERS = ("pso", "dynamics")
# No choice in the learned baselines was made on these sequences of CVAR.
HELD_OUT = ("P4", "P5")
# The slow methods get every nth of the default's detections.
STRIDES = {"pso": 5, "exemplars": 2}


def stills(clutter: bool, hands: bool = True) -> list[Sample]:
    """Unrelated frames whose hands, one or two, are right ones and show at least half their joints; or with none."""
    rows = (row for row in stream(Recipe(clutter=clutter), np.random.default_rng(UNSEEN_SEED)) if not row["left"].any())
    shown = (
        row
        for row in rows
        if (there := np.isfinite(row["size"])).any() == hands and (row["visible"].sum(axis=1) > 10)[there].all()
    )
    return [
        Sample("", "", Camera(*row["camera"].tolist()), poses, read_depth=partial(metres, row["depth"]))
        for row in islice(shown, FRAMES)
        for poses in [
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


def cvar(consecutive: bool) -> list[Sample]:
    """Every tenth frame of CVAR or, for the trackers, the first 40 of each of its sequences."""
    samples = list(DEPTH_SETS["cvar"].samples(DEPTH / "CVAR", "all"))
    names = dict.fromkeys(sample.sequence for sample in samples)
    return (
        [s for name in names for s in [s for s in samples if s.sequence == name][:40]] if consecutive else samples[::10]
    )


def real_without_hands() -> list[Sample]:
    """An empty room, a kitchen and a RealSense recording."""
    frames = [(read_depth_png(DEPTH / f"kinect2-person/{name}.png"), KINECT2) for name in EMPTY_ROOM]
    frames += [(read_depth_png(path), KITCHEN) for path in sorted(DEPTH.glob("kitchen-nohands/*.png"))]
    frames += [(f.depth, f.camera) for f in depth_frames(next(DEPTH.glob("realsense-bag/*.bag")), None, None, None)]
    return [Sample("", "", camera, [], read_depth=depth.copy) for depth, camera in frames]


def once_a_frame(function: Callable, answers: dict, frame_of: Callable) -> Callable:
    """`function`, with its `answers` remembered by the frame in its first argument, for methods that share it."""

    def remembered(first, *rest):
        if (key := hash(frame_of(first).tobytes())) not in answers:
            answers[key] = function(first, *rest)
        return answers[key]

    return remembered


def predictions(method: Method, samples: list[Sample], skeleton=HANDSPAN) -> np.ndarray:
    answer = depth_method(handspan.DepthTracker(hands=1, side="right", method=method), skeleton)
    return np.array([hands[0].joints if (hands := answer(s)) else np.full((21, 3), np.nan) for s in samples])


def scored(method: Method, samples: list[Sample]) -> DepthScore:
    skeleton, (truth, visible) = samples[0].hands[0].skeleton, stacked(samples)
    if skeleton == CVAR:
        # Its first joint is not a wrist.
        truth[:, :, 0] = np.nan
    return score_depth(truth, predictions(method, samples, skeleton), skeleton, visible)


def errors(score: DepthScore) -> str:
    found = np.isfinite(score.mean_errors).mean()
    return f"{score['mean_error_mm'] or np.nan:.1f}, {np.median(score.mean_errors):.0f} ({found:.0%})"


def detected(score: DepthScore, samples: list[Sample]) -> list[str]:
    """The share of frames whose mean error is under 100 mm: of all, of those looked at, and of those held out."""
    within, held_out = score.mean_errors < 100, np.array([s.sequence.startswith(HELD_OUT) for s in samples])
    return [f"{within[rows].mean():.0%}" for rows in (slice(None), ~held_out, held_out)]


def milliseconds(method: Method, samples: list[Sample]) -> str:
    predictions(method, samples[:1])
    began = time.process_time()
    predictions(method, samples)
    return f"{1000 * (time.process_time() - began) / len(samples):.0f}"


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


def train(work: Path, names: list[str]) -> None:
    if missing := [name for name in names if name in LEARNED_BASELINES and not (work / f"{name}.npz").exists()]:
        training_set = training_set_of(work, DepthRun(None, "right", None, None, 0, 1, lambda *_: None))
        for name in missing:
            began = time.process_time()
            train_method(name, training_set, work / f"{name}.npz")
            print(f"trained {name} in {time.process_time() - began:.0f} s", flush=True)


def evaluate(work: Path, names: list[str]) -> None:
    sets = {"plain": stills(False), "cluttered": stills(True), "CVAR": cvar(False)}
    moving = {"plain": list(sequences()), "CVAR": cvar(True)}
    empty = {"rendered": stills(True, hands=False), "real": real_without_hands()}
    default, hough_answers = once_a_frame(default_method(), {}, np.asarray), {}
    curves, tables = {title: {} for title in sets}, {"own": [], "given": [], "tracked": []}
    for name in names:
        if name in ("network", "exemplars"):
            method = handspan.DepthTracker(method=name).method
        else:
            method = load_method(name, work / f"{name}.npz" if name in LEARNED_BASELINES else None)
        speed = milliseconds(method, moving["CVAR"][:8] if name in TRACKERS else sets["CVAR"][::10])
        if isinstance(method, TwoStageMethod):
            method.detector.find = once_a_frame(method.detector.find, hough_answers, lambda view: view.depth_mm)
        own = {title: scored(method, samples) for title, samples in (moving if name in TRACKERS else sets).items()}
        for title, score in own.items():
            curves[title][name] = score.curves()["max_error"]
        if name in TRACKERS:
            rows = {"tracked": [*map(errors, own.values()), speed]}
        else:
            false = [f"{np.isfinite(predictions(method, s)[:, 0, 0]).sum()} of {len(s)}" for s in empty.values()]
            rows = {"own": [*map(errors, own.values()), *detected(own["CVAR"], sets["CVAR"]), *false, speed]}
        if name != "network":
            given = OnDetections(method, default)
            rows["given"] = [errors(scored(given, samples[:: STRIDES.get(name, 1)])) for samples in sets.values()]
        for table, cells in rows.items():
            tables[table].append(f"| `{name}` | {' | '.join(cells)} |")
            print(table, tables[table][-1], file=sys.stderr, flush=True)
    headings = {
        "own": [*sets, "CVAR under 100 mm", "P1, P7", "P4, P5", *(f"false hands, {each}" for each in empty), "ms"],
        "given": list(sets),
        "tracked": [*moving, "ms"],
    }
    for table, lines in tables.items():
        print(f"| {table} | {' | '.join(headings[table])} |", *lines, "", sep="\n")
    means = (f"{mean_pose_error(samples):.1f}" for samples in (sets["plain"], sets["cluttered"], moving["plain"]))
    print("a mean pose at the true centre, on plain and cluttered frames and the sequences, mm:", *means)
    plot(curves, work / "curves.svg")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="*", default=["network", "exemplars", *LEARNED_BASELINES, *READY_BASELINES])
    parser.add_argument("--train-only", action="store_true")
    arguments = parser.parse_args()
    train(arguments.work, arguments.names)
    if not arguments.train_only:
        evaluate(arguments.work, arguments.names)
