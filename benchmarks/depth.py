"""The depth networks on real frames and unseen synthetic ones, and their speed. Needs HANDSPAN_DATA."""

import argparse
import os
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

import handspan
from handspan.core.arrays import lengths
from handspan.core.camera import Camera
from handspan.core.frame import Frame
from handspan.core.vocabulary import ACTIONS
from handspan.datasets.annotations import FRAME_RATE
from handspan.datasets.depth import DEPTH_SETS
from handspan.datasets.ipn import FRAME_SIZE, read_recordings
from handspan.depth.architecture import ACCURATE
from handspan.inference.graphs import Graph
from handspan.media.depth import metres, read_depth_png, read_nyu_png
from handspan.model.anatomy import DEFAULT_HAND_SIZE
from handspan.synth.frames import CLOSE_UP, Recipe, stream
from handspan.synth.raster import rasterise
from handspan.synth.sensors import simulate_sensor
from handspan.tracking.lifter import lift
from handspan.training.embedding.training_set import looks_left
from handspan.training.gestures.validation import detections

DEPTH = Path(os.environ["HANDSPAN_DATA"]) / "depth"
DEXYCB_CAMERA = Camera(621.797, 621.403, 302.414, 236.884)
KINECT2, KITCHEN = Camera(363.9, 363.9, 255.4, 206.3), Camera(585, 585, 320, 240)
EMPTY_ROOM = ("00000361", "00000371")
UNSEEN_SEED = 10**6
RENDERED_SIZE = (320, 240)


def errors(hands, truth, skeleton):
    """Millimetres (J,) of the most confident hand; infinite if there is none."""
    return 1000 * lengths(hands[0].fit.joints_in(skeleton) - truth) if hands else np.full(len(truth), np.inf)


def cvar_hands(tracker, stride, tracked=False):
    """By sequence, each frame's hands and labels. Unless `tracked`, each frame stands alone."""
    rows = {}
    for index, sample in enumerate(DEPTH_SETS["cvar"].samples(DEPTH / "CVAR", "all")[::stride]):
        if not (tracked and sample.sequence in rows):
            tracker.reset()
        hands = tracker.update(sample.depth(), sample.camera, index * stride / 30)
        rows.setdefault(sample.sequence, []).append((hands, sample.hands[0]))
    return rows


def finger_errors(rows):
    """(frames, 20). CVAR's first joint is in the palm, and not at the wrist."""
    return np.array([errors(hands, truth.joints, "cvar")[1:] for hands, truth in rows])


def cvar_errors(tracker, stride=1):
    return {name: finger_errors(rows) for name, rows in cvar_hands(tracker, stride).items()}


def dexycb_frames():
    images, labels = (sorted((DEPTH / "dexycb-clip" / name).iterdir()) for name in ("depth", "joints"))
    return [
        (read_depth_png(image), np.load(label)["joint_3d"].reshape(21, 3))
        for image, label in zip(images, labels, strict=True)
    ]


def cvar(tracker, stride, tracked=False):
    for name, rows in cvar_hands(tracker, stride, tracked).items():
        found, right = finger_errors(rows), np.mean([hands[0].side == "right" for hands, _ in rows if hands])
        seen, worst = np.isfinite(found[:, 0]), found.max(axis=1)
        print(
            f"CVAR {name}{', tracked' * tracked}: found {seen.mean():.1%}, side right {right:.1%}, "
            f"mean {found[seen].mean():.1f} mm; "
            f"worst joint under 50 mm {(worst < 50).mean():.1%}, under 100 mm {(worst < 100).mean():.1%}; "
            f"a second hand in {sum(len(hands) > 1 for hands, _ in rows)} of {len(rows)}"
        )


def tracked(tracker, stride):
    cvar(tracker, stride, tracked=True)


def real(tracker, stride):
    cvar(tracker, stride)
    for path in sorted(DEPTH.parent.glob("field/two-hands-in-depth/*.png")):
        hands = sorted(tracker.detect(read_depth_png(path), DEPTH_SETS["cvar"].camera), key=lambda h: h.pixels[9, 0])
        print(f"two hands, {path.stem}: from the left,", *(hand.side for hand in hands))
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


def rendered_gesture(poses, left, random):
    """Depth frames of the hand model playing IPN Hand's landmarks before a wall, through one random sensor."""
    model, camera = handspan.default_model(), Camera.usual(RENDERED_SIZE)
    seen, sensor = np.isfinite(poses[:, 0, 0]), random.choice(["time-of-flight", "structured-light", "blurred"])
    postures = played(poses[seen], left)
    for shown, row in zip(seen, np.cumsum(seen) - 1, strict=True):
        depth = np.full(RENDERED_SIZE[::-1], 2.0, np.float32)
        if shown:
            depth = np.minimum(depth, rasterise(model.mesh(postures[row], forearm=True), camera, RENDERED_SIZE).depth)
        yield simulate_sensor(depth, camera.fx, float(postures.position[max(row, 0), 2]), sensor, random), camera


def played(poses, left):
    """The hand model's postures for IPN Hand's landmarks (T, 21, 3)."""
    camera, unknown = Camera.usual(FRAME_SIZE), np.zeros(len(poses))
    lifted = lift((poses - (camera.cx, camera.cy, 0)) / camera.fx, np.full(len(poses), left), unknown, unknown)[0]
    postures = handspan.default_model().posture(lifted.angles, left=left)
    return replace(postures, rotation=lifted.rotation, position=DEFAULT_HAND_SIZE * lifted.joints[:, 0])


def gestures_in_depth(tracker, poses, left, random):
    """The gestures that begin in landmarks at 15 frames a second, once they are rendered to depth."""
    recognizer, events = handspan.Recognizer(), []
    with tracker:
        for index, (depth, camera) in enumerate(rendered_gesture(poses, left, random)):
            frame = Frame(None, RENDERED_SIZE, index / 15, index)
            frame.hands = tracker.update(depth, camera, frame.time)
            events += recognizer.update_frame(frame)
    return [event.gesture for event in events + recognizer.flush() if event.phase == "begin"]


def ipn_actions():
    """The validation fold's actions with a second before and half after: video, gesture and landmarks."""
    return [
        (
            video,
            each.gesture,
            video.poses[max(0, round((each.start - 1) * FRAME_RATE)) : round((each.end + 0.5) * FRAME_RATE)],
        )
        for video in read_recordings(DEPTH.parent / "ipn", "validation")
        for each in video.aligned_segments()
        if each.gesture in ACTIONS
    ]


def gestures(tracker, stride):
    """The actions that give their own event and no other: from depth, and from the landmarks themselves."""
    random, right = np.random.default_rng(UNSEEN_SEED), []
    for video, gesture, poses in ipn_actions()[:: 4 * stride]:
        found = (
            gestures_in_depth(tracker, poses[::2], looks_left(video.poses), random),
            [each.gesture for each in detections(handspan.Recognizer(), replace(video, poses=poses), 2)],
        )
        right.append([[name for name in names if name in ACTIONS] == [gesture] for names in found])
    in_depth, in_landmarks = np.sum(right, axis=0)
    print(f"of {len(right)} actions, {in_depth} are right in rendered depth, and {in_landmarks} in landmarks")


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
        # ResNet-50 empties the processor's caches between the frames above.
        start = time.perf_counter()
        for frame in frames:
            tracker.detect(*frame)
        print(f"  one after another: {len(frames) / (time.perf_counter() - start):.0f} frames a second")


def rendering(*_):
    from handspan.core.parallel import forked_map
    from handspan.synth.frames import render_shard

    for name, recipe, count in (("close-ups", Recipe(CLOSE_UP, close_up=True), 4000), ("whole frames", Recipe(), 1000)):
        render_shard(recipe, 0, 0, 20)
        start = time.perf_counter()
        forked_map(lambda shard, r=recipe, n=count: len(render_shard(r, 0, shard, n)), range(2), 2)
        print(f"synth, two processes: {2 * count / (time.perf_counter() - start):.0f} {name} a second")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, tracked, synthetic, gestures, speed, rendering)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--side", choices=("left", "right"))
    parser.add_argument("--stride", type=int, default=1, help="take every nth frame")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](handspan.DepthTracker(weights=arguments.model, side=arguments.side), arguments.stride)
