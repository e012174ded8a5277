"""Tracking in ordinary rooms, beside MediaPipe Hands: dim, grey, far, close, two hands, and continuity.

python benchmarks/rooms.py PEER_PYTHON [PART...]    parts: gestures, far, signs, photos, visibility

The tracker was tuned on the files marked as seen: every other IPN clip, seven signs, and the washing.
"""

import argparse
import csv
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from measuring import DATA, cost, ffmpeg, row, table
from PIL import Image

import handspan
from handspan.core.arrays import lengths
from handspan.core.vocabulary import NO_GESTURE
from handspan.datasets.annotations import FRAME_RATE, read_annotations

CLIPS = sorted((DATA / "ipn/clips").glob("*.mp4"))
SIGNS = sorted((DATA / "video/signs").glob("*.mkv"))
SEEN = {*(clip.stem for clip in CLIPS[::2]), "book", "want", "milk", "night", "no", "sorry", "school"}
# The frames in which both hands are raised, model-labelled.
BOTH_RAISED = {"book": range(10, 97), "school": range(22, 72)}
Peer = Callable[[Path], np.ndarray]


def by_part(values: dict[str, np.ndarray], form: Callable[..., str]) -> list[str]:
    """`form` of the sums over the seen files, and over the others."""
    return [form(*sum(each for name, each in values.items() if (name in SEEN) == seen)) for seen in (True, False)]


def share(part: float, whole: float) -> str:
    return f"{part / whole:.1%}"


def dimmed(divisor: int) -> Callable[[np.ndarray], np.ndarray]:
    noise = np.random.default_rng(0).normal(0, 2, 480 * 640 * 3 + 1000).astype(np.float32)
    random = np.random.default_rng(1)

    def alter(image: np.ndarray) -> np.ndarray:
        grain = noise[random.integers(1000) :][: image.size].reshape(image.shape)
        return (image * np.float32(1 / divisor) + grain + 0.5).clip(0, 255).astype(np.uint8)

    return alter


def grey(image: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(image).convert("L").convert("RGB"))


def own_gestures() -> dict[str, str]:
    labels, gestures = read_annotations(DATA / "ipn/annotations/Annot_List.txt"), {}
    for clip in csv.DictReader((DATA / "ipn/clips/clips.csv").read_text().splitlines()):
        video, first, _, _ = clip["source_segment"].rsplit("_", 3)
        gestures[clip["file"]] = next(s.gesture for s in labels[video] if round(s.start * FRAME_RATE) + 1 == int(first))
    return gestures


def gestures(*_: object) -> None:
    table("IPN clips that give their own gesture", "seen", "not seen")
    truth = own_gestures()
    alterations = {"unaltered": np.asarray, "a quarter as bright": dimmed(4), "an eighth": dimmed(8), "grey": grey}
    for name, alter in alterations.items():
        right = {}
        for clip in (clip for clip in CLIPS if truth[clip.name] != NO_GESTURE):
            recognizer = handspan.Recognizer()
            frames = list(handspan.frames(clip))[::2]
            events = [event for frame in frames for event in recognizer.update(alter(frame.image), frame.time)]
            right[clip.stem] = np.array([truth[clip.name] in {e.gesture for e in events + recognizer.flush()}, 1])
        row(name, *by_part(right, "{} of {}".format))


def far(peer: Peer, work: Path) -> None:
    """The frames that count are those in which the peer finds a hand in the unaltered clip."""
    ours, theirs, delays = {}, {}, []
    for number, clip in enumerate(CLIPS):
        shown = np.flatnonzero(np.isfinite(peer(clip)[:, 0, 0, 0]))
        place = f"scale=400:300,pad=1920:1080:{100 + 100 * number}:{60 + 110 * (number % 7)}:gray"
        video = ffmpeg("-i", clip, "-vf", place, "-preset", "ultrafast", "-crf", 18, work / f"far-{clip.name}")
        found = np.array([any(not hand.carried for hand in frame.hands) for frame in handspan.track(video)])[shown]
        ours[clip.stem] = np.array([found.sum(), len(shown)])
        theirs[clip.stem] = np.array([np.isfinite(peer(video)[shown, 0, 0, 0]).sum(), len(shown)])
        delays += [(shown[found.argmax()] - shown[0]) / 30 if found.any() else np.inf] * (len(shown) > 30)
    table("frames with a hand, at 400x300 in 1920x1080", "seen", "not seen")
    row("handspan", *by_part(ours, share))
    row("MediaPipe", *by_part(theirs, share))
    print(f"\nFound after {np.median(delays):.2f} s at the median, {max(delays):.2f} s at most.")
    photo = DATA / "field/close-up/pointing_up.jpg"
    video = ffmpeg("-loop", 1, "-i", photo, "-t", 1, "-r", 30, "-vf", "crop=960:962", work / "close.mp4")
    first = next((frame.time for frame in handspan.track(video) if frame.hands), np.inf)
    print(f"The close-up is found after {first:.2f} s; MediaPipe has it in {hand_counts(peer(video)).sum()} frames.")


def hand_counts(pixels: np.ndarray) -> np.ndarray:
    return np.isfinite(pixels[:, :, 0, 0]).sum(axis=1)


def peer_hands_found(ours: Iterable[list[handspan.Hand]], theirs: np.ndarray) -> Iterator[tuple[bool, bool]]:
    """For each of its hands, whether one of ours is within half its size, and whether a measured one is."""
    for hands, references in zip(ours, theirs, strict=True):
        for reference in references[np.isfinite(references[:, 0, 0])]:
            reach = np.ptp(reference, axis=0).max() / 2
            near = [hand for hand in hands if lengths(hand.pixels - reference).mean() < reach]
            yield bool(near), any(not hand.carried for hand in near)


def continuity(tracked: list[list[handspan.Hand]]) -> np.ndarray:
    """Steps between frames; those with a wrist rotation over 90 degrees or a leap of 15 cm in depth; changes of side;
    hands that go on under another id; and swaps, in which an id goes to where the other hand was."""
    counts, sides, last = np.zeros(5, int), defaultdict(set), {}
    for number, (before, after) in enumerate(pairwise([[], *tracked])):
        earlier, ids = {hand.id: hand for hand in before}, {hand.id for hand in after}
        recent = {id: centre for id, (seen, centre) in last.items() if number - seen <= 10}
        for hand in after:
            sides[hand.id].add(hand.side)
            centre, extent = hand.pixels.mean(axis=0), np.ptp(hand.pixels, axis=0).max()
            if old := earlier.get(hand.id):
                cosine = (np.trace(old.rotations["wrist"].T @ hand.rotations["wrist"]) - 1) / 2
                counts[:2] += 1, cosine < 0 or abs(hand.joints[:, 2].mean() - old.joints[:, 2].mean()) > 0.15
            else:
                counts[3] += any(
                    id not in ids and lengths(old.pixels.mean(axis=0) - centre) < extent / 2
                    for id, old in earlier.items()
                )
            if hand.id in recent and (own := lengths(recent[hand.id] - centre)) > extent:
                counts[4] += any(lengths(place - centre) < own / 2 for place in recent.values())
        last |= {hand.id: (number, hand.pixels.mean(axis=0)) for hand in after}
    counts[2] = sum(len(each) > 1 for each in sides.values())
    return counts


def signs(peer: Peer, _: Path) -> None:
    tracked = {path.stem: [frame.hands for frame in handspan.track(path)] for path in SIGNS}
    theirs = {path.stem: peer(path) for path in SIGNS}
    found = {name: np.array([(*each, 1) for each in peer_hands_found(tracked[name], theirs[name])]) for name in tracked}
    counts = {name: continuity(hands) for name, hands in tracked.items()}
    table("sign language", "seen", "not seen")
    row("the peer's hands found", *by_part({name: each.sum(axis=0)[::2] for name, each in found.items()}, share))
    row("without carried hands", *by_part({name: each.sum(axis=0)[1:] for name, each in found.items()}, share))
    totals = {name: np.array([sum(map(len, tracked[name])), len(found[name])]) for name in tracked}
    row("hands reported; the peer's", *by_part(totals, "{}; {}".format))
    row("flips and leaps", *by_part(counts, "{1} in {0} steps".format))
    row("changes of side; of id; swaps", *by_part(counts, "{2}; {3}; {4}".format))

    table("frames with both hands", "handspan", "without carried hands", "MediaPipe")
    washing = DATA / "field/washing.mp4"
    tracked["washing"], theirs["washing"] = [frame.hands for frame in handspan.track(washing)], peer(washing)
    for name, frames in [*BOTH_RAISED.items(), ("washing", range(240))]:
        ours = [tracked[name][index] for index in frames]
        both = sum(len(hands) == 2 for hands in ours), sum(sum(not h.carried for h in hands) == 2 for hands in ours)
        cells = (share(count, len(frames)) for count in (*both, (hand_counts(theirs[name][frames]) == 2).sum()))
        row(f"{name}, frames {frames[0]} to {frames[-1]}", *cells)


def photos(*_: object) -> None:
    table("photos", "with a hand", "hands")
    for name in (
        "field/feet.jpg",
        "field/gloves",
        "rgb/photos/no-hands",
        "rgb/poses",
        "rgb/freihand-200/evaluation/rgb",
    ):
        counts = [len(frame.hands) for frame in handspan.track(DATA / name)]
        row(name, f"{np.count_nonzero(counts)} of {len(counts)}", sum(counts))


def visibility_and_errors(count: int) -> tuple[np.ndarray, np.ndarray]:
    """For the joints of rendered hands that are seen from any side, some at the edge: errors in millimetres."""
    from handspan.core.rotations import at_random
    from handspan.synth.colour import Look, draw_hand, random_background
    from handspan.synth.poses import random_postures

    random, model, camera = np.random.default_rng(0), handspan.default_model(), handspan.Camera(300, 300, 160, 120)
    postures = replace(random_postures(random, count, "natural").scaled(0.18), rotation=at_random(random, count))
    places = random.uniform((-0.2, -0.15, 0.4), (0.2, 0.15, 0.5), (count, 3))
    postures = replace(postures, position=postures.position + places - model.joints(postures).mean(axis=1))
    visibility, errors = [], []
    for index, truth in enumerate(model.joints(postures)):
        image = random_background(random, (320, 240))
        draw_hand(image, model, postures[index], camera, Look.at_random(random))
        for hand in handspan.Tracker(camera=camera).update(image, 0)[:1]:
            visibility.append(hand.visibility)
            errors.append(1000 * lengths(hand.pixels - camera.project(truth)) * truth[:, 2] / camera.fx)
    return np.ravel(visibility), np.ravel(errors)


def visibility(*_: object) -> None:
    values, errors = visibility_and_errors(300)
    table("visibility", "joints", "median error across the image, mm")
    for low, high in pairwise((0, 0.25, 0.5, 0.75, 0.9, 1.001)):
        within = (values >= low) & (values < high)
        row(f"{low} to {high:.2g}", within.sum(), float(np.median(errors[within])))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (gestures, far, signs, photos, visibility)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peer_python")
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--work", type=Path, help="a folder in which to keep the videos and the peer's results")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.work or Path(scratch)

        def peer(video: Path) -> np.ndarray:
            if not (saved := work / f"peer_{video.stem}.npy").exists():
                cost(arguments.peer_python, DATA.parent / "peers/mediapipe_hands.py", video, "--save", saved)
            return np.load(saved)

        for name in arguments.parts:
            parts[name](peer, work)
