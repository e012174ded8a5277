"""Metric 3D from RGB, beside MediaPipe Hands. Needs HANDSPAN_DATA, and ffmpeg for `steadiness`.

PEER_PYTHON is the interpreter of an environment with mediapipe==0.10.21.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from measuring import DATA, HANDSPAN, cost, in_turn, workload

import handspan
from handspan.core.arrays import lengths
from handspan.core.camera import Camera
from handspan.core.rotations import nearest_rotation
from handspan.core.skeletons import DEXYCB
from handspan.datasets import freihand
from handspan.media.images import read_image
from handspan.media.writer import writing_video
from handspan.model.anatomy import FLEXIONS, HAND_ANGLES, SIZE_CHAIN, USUAL
from handspan.synth.raster import rasterise

RGB = DATA / "rgb"
# The photos of ge-realworld from this one on are held out from choices.
HELD_OUT = 150
# Curled or straight, from the index to the little finger.
_FINGERS = {
    **dict.fromkeys(("fist", "like", "dislike"), "cccc"),
    **dict.fromkeys(("one", "mute"), "sccc"),
    **dict.fromkeys(("peace", "peace_inverted", "two_up", "two_up_inverted", "three2"), "sscc"),
    **dict.fromkeys(("palm", "stop", "stop_inverted", "four"), "ssss"),
    **{"call": "cccs", "rock": "sccs", "three": "sssc"},
}


def peer_hands(python, paths):
    with tempfile.TemporaryDirectory() as scratch:
        cost(python, Path(__file__).with_name("peer_points.py"), f"{scratch}/hands.json", *paths)
        frames = json.loads(Path(f"{scratch}/hands.json").read_text())
    return [[{name: np.array(value) for name, value in hand.items()} for hand in hands] for hands in frames]


def placed(hand, camera):
    """The peer's world points, moved to where its pixels say they are."""
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    _, turn, shift = cv2.solvePnP(hand["world"], hand["points"][:, :2].copy(), matrix, None, flags=cv2.SOLVEPNP_SQPNP)
    return hand["world"] @ cv2.Rodrigues(turn)[0].T + shift.T


def centred(points):
    return points - points.mean(axis=-2, keepdims=True)


def aligned_errors(found, truth):
    """Millimetres (N, J) after the best scale, turn and shift, with no reflection."""
    found, truth = centred(np.array(found)), centred(np.array(truth))
    turned = found @ nearest_rotation(found.swapaxes(1, 2) @ truth)
    scale = (turned * truth).sum(axis=(1, 2)) / (turned**2).sum(axis=(1, 2))
    return 1000 * lengths(turned * scale[:, None, None] - truth)


def joints(python):
    """The hand size given is one figure for the person: the model's size when it is fitted to the labels.

    The labels' wrist is higher up the palm than handspan's, so the length along their own joints is shown too.
    """
    samples, detector = freihand.samples(RGB / "ge-realworld"), handspan.Detector(hands=1)
    truth = np.array([sample.hands[0].joints for sample in samples])
    size, along = (
        handspan.fit(truth, side="left").size.mean(),
        lengths(np.diff(truth[:, SIZE_CHAIN], axis=1)).sum(axis=1).mean(),
    )
    ours = [[hand.joints for hand in detector.detect(s.color(), camera=s.camera, hand_size=size)] for s in samples]
    theirs = peer_hands(python, [sample.color_path for sample in samples])
    world = [[placed(hand, s.camera) for hand in hands] for hands, s in zip(theirs, samples, strict=True)]
    shorter = [[points * along / size for points in hands] for hands in ours]
    for name, answers in (
        (f"size {size:.3f} m", ours),
        (f"size {along:.3f} m", shorter),
        ("peer's world points", world),
    ):
        seen = [index for index, hands in enumerate(answers) if hands]
        found = np.array([answers[index][0] for index in seen])
        errors = aligned_errors(found, truth[seen])
        print(
            f"ge-realworld, {name}: {len(seen)} found, aligned {errors.mean():.2f} mm "
            f"({errors[np.array(seen) >= HELD_OUT].mean():.2f} held out), "
            f"unaligned {1000 * lengths(found - truth[seen]).mean():.1f} mm"
        )


def finding(python):
    detector = handspan.Detector()
    for folder in ("freihand-200/evaluation/rgb", "photos/no-hands", "photos/gestures", "photos/hard"):
        paths, start = sorted((RGB / folder).iterdir()), time.perf_counter()
        ours = sum(bool(detector.detect(read_image(path))) for path in paths)
        each, theirs = (time.perf_counter() - start) / len(paths), sum(map(bool, peer_hands(python, paths)))
        print(f"{folder}: a hand in {ours} of {len(paths)}, at {each:.2f} s each; the peer {theirs}")


def model_fit(_):
    truth, start = np.load(RGB / "dexycb-joints.npz")["xyz"], time.perf_counter()
    errors = 1000 * lengths(
        handspan.default_model().joints(handspan.fit(truth, skeleton=DEXYCB, side="left"), DEXYCB) - truth
    )
    each = 1000 * (time.perf_counter() - start) / len(truth)
    print(f"dexycb-joints: {errors.mean():.2f} mm, worst hand {errors.mean(axis=1).max():.1f} mm, {each:.1f} ms each")


def multiview(python):
    """Spread is each view's mean distance from the views' mean, over the hands that both methods find."""
    folder, detector = RGB / "multiview", handspan.Detector()
    views = json.loads((folder / "index.json").read_text())
    answers, overlaps, counts = {"left": [], "right": []}, [], np.zeros(2, int)
    for view, theirs in zip(views, peer_hands(python, [folder / view["image"] for view in views]), strict=True):
        (fx, _, cx), (_, fy, cy), _ = view["K"]
        camera, image = Camera(fx, fy, cx, cy), read_image(folder / view["image"])
        ours, to_world = detector.detect(image, camera=camera), np.linalg.inv(view["world_to_cam"])
        for hand in view["hands"]:
            pixels = camera.project(np.array(hand["xyz"]))
            pair = [
                _nearest(pixels, [(h.pixels, h.joints) for h in ours]),
                _nearest(pixels, [(h["points"][:, :2], placed(h, camera)) for h in theirs]),
            ]
            counts += [points is not None for points in pair]
            if all(points is not None for points in pair):
                answers[hand["side"]].append(np.array(pair) @ to_world[:3, :3].T + to_world[:3, 3])
        if len(ours) == 2:
            drawn = sum(rasterise(hand.mesh(), camera, image.shape[1::-1]).face >= 0 for hand in ours) > 0
            mask = read_image(folder / view["mask"])[..., 0] > 127
            overlaps.append(((drawn & mask).sum() / (drawn | mask).sum(), (drawn & mask).sum() / drawn.sum()))
    print(f"multiview: hands found {counts[0]}, the peer {counts[1]}; by both {sum(map(len, answers.values()))}")
    for name, frame in (("in space", lambda points: points), ("about the hand's centre", centred)):
        apart = [lengths(frame(np.array(seen)) - frame(np.array(seen)).mean(axis=0)) for seen in answers.values()]
        mine, peers = 1000 * np.concatenate(apart).mean(axis=(0, 2))
        print(f"  spread {name}: {mine:.1f} mm, the peer {peers:.1f} ({mine / peers:.2f})")
    print(
        "  {} views with both meshes: IoU {:.2f}, {:.0%} of the mesh inside".format(
            len(overlaps), *np.mean(overlaps, axis=0)
        )
    )


def angles(_):
    """How one instant's angles differ between views. Shrinking to one pose would help that, and harm the errors."""
    folder, detector, model = RGB / "multiview", handspan.Detector(), handspan.default_model()
    seen = {"left": [], "right": []}
    for view in json.loads((folder / "index.json").read_text()):
        (fx, _, cx), (_, fy, cy), _ = view["K"]
        ours = detector.detect(read_image(folder / view["image"]), camera=(camera := Camera(fx, fy, cx, cy)))
        for hand in view["hands"]:
            if found := _nearest(camera.project(np.array(hand["xyz"])), [(h.pixels, h) for h in ours]):
                seen[hand["side"]].append((np.degrees([*found.angles.values()]), found.joints, hand["xyz"]))
    apart, off, errors, usual = [], [], [], []
    for side, rows in seen.items():
        degrees, found, truth = map(np.array, zip(*rows, strict=True))
        apart += [*abs(degrees - degrees.mean(axis=0))]
        off += [*abs(degrees - np.degrees(handspan.fit(truth[0], side=side).angles[: len(HAND_ANGLES)]))]
        errors += [*aligned_errors(found, truth)]
        usual += [*aligned_errors([model.joints(model.posture(USUAL, left=side == "left"))] * len(truth), truth)]
    print(f"multiview, {len(apart)} hands: degrees for all angles, and for the fingers' flexions")
    for name, values in ("from the views' mean", np.array(apart)), ("from the triangulated hand's", np.array(off)):
        print(f"  {name}: {values.mean():.2f}, {values[:, FLEXIONS].mean():.2f}")
    print(f"  aligned to the triangulated joints: {np.mean(errors):.2f} mm; a mean pose {np.mean(usual):.2f}")


def curls(_):
    """Whether the fingers that a photo's class curls come out curled, and those that it stretches, straight."""
    detector, fingers = handspan.Detector(hands=1), {"c": [], "s": []}
    for name, states in _FINGERS.items():
        for path in sorted((RGB / "poses").glob(f"{name}-*")):
            for hand in detector.detect(read_image(path)):
                for state, flexions in zip(states, np.degrees(hand.fit.posture.angles[FLEXIONS]), strict=True):
                    fingers[state].append(flexions)
    curled, straight = np.array(fingers["c"]), np.array(fingers["s"])
    print(
        f"poses: {len(curled)} curled fingers at {curled.mean(axis=0).round()} degrees, "
        f"{(curled[:, :2].sum(axis=1) < 130).mean():.1%} under 130 at the first two joints; "
        f"{len(straight)} straight ones at {straight.mean(axis=0).round()}"
    )


def _nearest(pixels, hands):
    """The 3D points of the hand whose pixels are nearest, if they are within a quarter of the hand's extent."""
    distances = [lengths(found - pixels).mean() for found, _ in hands]
    return hands[np.argmin(distances)][1] if min(distances, default=np.inf) < np.ptp(pixels, axis=0).max() / 4 else None


def _both_tracks(python, video):
    """For each method, on the frames where both see one hand: their indices, and points (2, T, 21, 3) and pixels."""
    rows = []
    for frame, theirs in zip(handspan.track(video, hands=1), peer_hands(python, [video]), strict=True):
        if frame.hands:
            hand = frame.hands[0]
            if (peer := _nearest(hand.pixels, [(h["points"][:, :2], h) for h in theirs])) is not None:
                points = hand.joints, placed(peer, hand.fit.camera)
                rows.append((frame.index, points, (hand.fit.camera.project(hand.joints), peer["points"][:, :2])))
    return [np.array(column) for column in zip(*rows, strict=True)]


def steadiness(python):
    """Jitter in videos of a still photo with a sensor's noise, and lag in real gestures."""
    random, jitters = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as scratch:
        for path in sorted((RGB / "photos/gestures").iterdir()):
            image, video = read_image(path), Path(scratch) / "still.mp4"
            with writing_video(video) as add:
                for index in range(90):
                    add(
                        np.clip(image + 5 * random.standard_normal(image.shape, np.float32), 0, 255).astype(np.uint8),
                        index / 30,
                    )
            if len(columns := _both_tracks(python, video)) and len(columns[0]) > 80:
                points, pixels = columns[1][15:], columns[2][15:]
                series = 1000 * points, 1000 * centred(points), pixels
                moves = [(np.diff(x, axis=0), x - x.mean(axis=0)) for x in series]
                jitters.append([[lengths(move).mean(axis=(0, 2)) for move in pair] for pair in moves])
        print(f"{len(jitters)} still hands: movement from frame to frame, and distance from the mean")
        for name, pair in zip(("mm in space", "mm about the centre", "px"), np.mean(jitters, axis=0), strict=True):
            print(
                f"  {name}:",
                "; ".join(f"{mine:.2f}, the peer {peers:.2f} ({mine / peers:.2f})" for mine, peers in pair),
            )
        frames, points, pixels = _both_tracks(python, workload(Path(scratch)))
    print(f"lag behind the peer's unfiltered points: {_lag(frames, pixels):.2f} frames in the image", end=", ")
    print(f"{_lag(frames, np.log(points[..., 2:].mean(axis=2))):.2f} in distance")


def _lag(frames, pairs):
    """The delay, in frames, at which the peer's movement over four frames best matches ours."""
    ours, theirs = pairs[:, 0], pairs[:, 1]
    rows = np.flatnonzero(frames[8:] - frames[:-8] == 8) + 3

    def mismatch(delay):
        whole, part = divmod(delay, 1)
        late = [(1 - part) * theirs[at - int(whole)] + part * theirs[at - int(whole) - 1] for at in (rows, rows + 4)]
        return lengths(ours[rows + 4] - ours[rows] - late[1] + late[0]).mean()

    return min(np.arange(-1, 2.99, 0.05), key=mismatch)


def speed(python):
    with tempfile.TemporaryDirectory() as scratch:
        video, script = workload(Path(scratch)), DATA.parent / "peers/mediapipe_hands.py"
        own, peer = in_turn([[*HANDSPAN, "track", video, "--json"], [python, script, video]])
    ours, theirs = len(own.output.splitlines()) / own.seconds, json.loads(peer.output)["frames_per_second"]
    print(f"track --json, whole process: {ours:.0f} fps, {ours / theirs:.2f}x the peer's default loop ({theirs:.0f})")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (joints, finding, model_fit, multiview, angles, curls, steadiness, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.peer_python)
