"""The depth networks on real frames and unseen synthetic ones, and their speed. Needs HANDSPAN_DATA."""

import argparse
import os
import time
from itertools import islice
from pathlib import Path

import numpy as np

import handspan
from handspan.core.arrays import lengths
from handspan.core.camera import Camera
from handspan.datasets.depth import DEPTH_SETS
from handspan.depth.architecture import ACCURATE
from handspan.inference.graphs import Graph
from handspan.media.depth import metres, read_depth_png, read_nyu_png
from handspan.synth.frames import CLOSE_UP, Recipe, stream

DEPTH = Path(os.environ["HANDSPAN_DATA"]) / "depth"
DEXYCB_CAMERA = Camera(621.797, 621.403, 302.414, 236.884)
KINECT2, KITCHEN = Camera(363.9, 363.9, 255.4, 206.3), Camera(585, 585, 320, 240)
EMPTY_ROOM = ("00000361", "00000371")
UNSEEN_SEED = 10**6


def errors(hands, truth, skeleton):
    """Millimetres (J,) of the most confident hand; infinite if there is none."""
    return 1000 * lengths(hands[0].fit.joints_in(skeleton) - truth) if hands else np.full(len(truth), np.inf)


def cvar_errors(tracker, stride=1):
    """By sequence, (frames, 20): the finger joints."""
    rows = {}
    for sample in DEPTH_SETS["cvar"].samples(DEPTH / "CVAR", "all")[::stride]:
        found = errors(tracker.detect(sample.depth(), sample.camera), sample.hands[0].joints, "cvar")
        rows.setdefault(sample.sequence, []).append(found[1:])
    return {name: np.array(found) for name, found in rows.items()}


def dexycb_frames():
    images, labels = (sorted((DEPTH / "dexycb-clip" / name).iterdir()) for name in ("depth", "joints"))
    return [
        (read_depth_png(image), np.load(label)["joint_3d"].reshape(21, 3))
        for image, label in zip(images, labels, strict=True)
    ]


def real(tracker, stride):
    for name, found in cvar_errors(tracker, stride).items():
        seen, worst = np.isfinite(found[:, 0]), found.max(axis=1)
        print(
            f"CVAR {name}: found {seen.mean():.1%}, mean {found[seen].mean():.1f} mm; "
            f"worst joint under 50 mm {(worst < 50).mean():.1%}, under 100 mm {(worst < 100).mean():.1%}"
        )
    frames = dexycb_frames()
    for name, find in (
        ("alone", lambda depth, _: tracker.detect(depth, DEXYCB_CAMERA)),
        ("tracked", lambda depth, t: tracker.update(depth, DEXYCB_CAMERA, t)),
    ):
        means = np.array(
            [errors(find(depth, index / 15), truth, "dexycb").mean() for index, (depth, truth) in enumerate(frames)]
        )
        print(
            f"dexycb-clip, {name}: mean under 50 mm in {(means < 50).sum()} of {len(means)}, "
            f"missed {np.isinf(means).sum()}"
        )
    camera, uvd = DEPTH_SETS["nyu"].camera, np.loadtxt(DEPTH / "nyu-frame/joints_uvd.txt").reshape(-1, 3)
    hands = tracker.detect(read_nyu_png(DEPTH / "nyu-frame/depth_1_0000001.png"), camera)
    print(
        f"nyu-frame: {len(hands)} found, "
        f"mean {errors(hands, camera.unproject(uvd[:, :2], uvd[:, 2] / 1000), 'nyu').mean():.1f} mm"
    )
    counts = {
        path.stem: len(tracker.detect(read_depth_png(path), KINECT2))
        for path in sorted(DEPTH.glob("kinect2-person/*.png"))
    }
    empty = [counts.pop(name) for name in EMPTY_ROOM]
    kitchen = [len(tracker.detect(read_depth_png(path), KITCHEN)) for path in DEPTH.glob("kitchen-nohands/*.png")]
    bag = [len(frame.hands) for frame in handspan.track_depth(next(DEPTH.glob("realsense-bag/*.bag")))]
    print(f"kinect2-person: a hand in {np.count_nonzero(list(counts.values()))} of {len(counts)}")
    print(f"hands in the empty room {sum(empty)}, the kitchen {sum(kitchen)}, the bag {sum(bag)}")


def synthetic(tracker, stride):
    """Hands with at least half their joints visible count; a hand is false if it is 100 mm from every true one."""
    scored, wanted, found, false, frames = [], 0, 0, 0, 1500 // stride
    for row in islice(stream(Recipe(), np.random.default_rng(UNSEEN_SEED)), frames):
        hands = tracker.detect(metres(row["depth"]), row["camera"])
        apart = np.array(
            [np.nan_to_num(lengths(row["joints"] - hand.joints).mean(axis=1), nan=1) for hand in hands]
        ).reshape(-1, 2)
        scored += [(hand.score, error) for hand, error in zip(hands, apart.min(axis=1), strict=True)]
        shown = row["visible"].sum(axis=1) > 10
        wanted, found = wanted + shown.sum(), found + ((apart < 0.1).any(axis=0) & shown).sum()
        false += (apart.min(axis=1) > 0.1).sum()
    scores, means = np.transpose(scored)
    print(
        f"synthetic: found {found / wanted:.1%}, {false / frames:.3f} false a frame, "
        f"median {1000 * np.median(means):.1f} mm"
    )
    for low in (0, 0.2, 0.4, 0.6, 0.8):
        chosen = (scores >= low) & (scores < low + 0.2)
        print(
            f"  score {scores[chosen].mean():.2f}: {(means[chosen] < ACCURATE).mean():.2f} accurate, of {chosen.sum()}"
        )


def resnet50():
    """With random weights and no head, for one image of 176x176."""
    graph, random = Graph([1, 176, 176, 3]), np.random.default_rng(0)

    def convolve(source, inputs, outputs, side, stride=1, relu=True):
        kernel = random.normal(0, (side**2 * inputs) ** -0.5, (outputs, side, side, inputs))
        return graph.convolve(source, kernel, np.zeros(outputs), stride, relu)

    state, channels = graph.max_pool(convolve(graph.input, 3, 64, 7, 2), 3, 2), 64
    for width, blocks, first_stride in ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)):
        for block in range(blocks):
            stride = 1 if block else first_stride
            inner = convolve(
                convolve(convolve(state, channels, width, 1), width, width, 3, stride), width, 4 * width, 1, relu=False
            )
            shortcut = state if block else convolve(state, channels, 4 * width, 1, stride, relu=False)
            state, channels = graph.add_and_rectify(inner, shortcut), 4 * width
    return graph.network(state)


def speed(tracker, _):
    samples, backbone = DEPTH_SETS["cvar"].samples(DEPTH / "CVAR", "all")[::10], resnet50()
    cluttered = [
        (metres(row["depth"]), row["camera"])
        for row in islice(stream(Recipe(), np.random.default_rng(UNSEEN_SEED)), 140)
    ]
    image = np.random.default_rng(0).random((1, 176, 176, 3), np.float32)
    for name, frames in (("CVAR", [(s.depth(), s.camera) for s in samples]), ("synthetic rooms", cluttered)):
        seconds = []
        for frame in frames:
            start, _, middle, _ = time.perf_counter(), tracker.detect(*frame), time.perf_counter(), backbone(image)
            seconds.append((middle - start, time.perf_counter() - middle))
        ours, theirs = 1000 * np.mean(seconds[3:], axis=0)
        print(f"{name}: {ours:.1f} ms a frame with the fit, {theirs / ours:.1f}x ResNet-50 ({theirs:.1f} ms)")


def rendering(*_):
    from handspan.core.parallel import forked_map
    from handspan.synth.frames import render_shard

    for name, recipe, count in (("close-ups", Recipe(CLOSE_UP, close_up=True), 4000), ("whole frames", Recipe(), 1000)):
        render_shard(recipe, 0, 0, 20)
        start = time.perf_counter()
        forked_map(lambda shard, r=recipe, n=count: len(render_shard(r, 0, shard, n)), range(2), 2)
        print(f"synth, two processes: {2 * count / (time.perf_counter() - start):.0f} {name} a second")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, synthetic, speed, rendering)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--side", choices=("left", "right"))
    parser.add_argument("--stride", type=int, default=1, help="take every nth frame")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](handspan.DepthTracker(weights=arguments.model, side=arguments.side), arguments.stride)
