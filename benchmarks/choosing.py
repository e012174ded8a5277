"""Swipes, the pinch and held poses as events, and the effect of `sensitivity`.

python benchmarks/choosing.py shrec          swipes and held poses in SHREC 2021's even-numbered sequences
python benchmarks/choosing.py unmeant        their events in sign language, and while IPN Hand's people rest or point
python benchmarks/choosing.py pinch          its lag and the pointer's shift, in rendered video through the tracker
python benchmarks/choosing.py sensitivity [MODEL]    the 13 on a third of IPN Hand's validation fold
"""

import csv
import os
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import handspan
from handspan.core.vocabulary import NO_GESTURE, POINTING, POSES, SWIPES, Detection, Segment
from handspan.datasets.ipn import FRAME_SIZE, read_recordings
from handspan.gestures.streams import events_by_frame
from handspan.media.landmarks import pose_frames, read_landmarks
from handspan.model.hand_model import default_model
from handspan.scoring.gestures import match
from handspan.synth import performance
from handspan.synth.gesture_keys import Key, pose

DATA = Path(os.environ["HANDSPAN_DATA"])
NEW = "swipes,pinch,poses"
# SHREC's names for the gestures that handspan has too.
SHREC = {"left": "swipe_left", "right": "swipe_right", "two": "victory", "menu": "open_palm"}
# Its people count from the thumb.
SHREC |= {"one": "thumbs_up", "three": "three", "four": "four", "ok": "ok"}
# Skin touches skin when the tips' centres are this many metres apart.
CONTACT = 0.02


def events_in(poses: np.ndarray, **options: object) -> list[handspan.Event]:
    """At 15 frames a second, as video is tracked."""
    results = events_by_frame(handspan.Recognizer(**options), pose_frames(poses[::2], 15, FRAME_SIZE))
    return [event for _, events in results for event in events]


def tally(segments: list[Segment], events: Iterable[handspan.Event]) -> np.ndarray:
    """Right events, true gestures and wrong events."""
    found = [Detection(event.gesture, event.time) for event in events if event.phase == "begin"]
    right = sum(segment is not None for segment in match(segments, found))
    return np.array([right, len(segments), len(found) - right])


def show(name: str, counts: np.ndarray, minutes: float) -> None:
    right, true, wrong = counts
    print(f"{name}: {right} of {true} ({right / true:.1%}); {wrong} wrong, {wrong / minutes:.2f} a minute", flush=True)


def shrec() -> None:
    """The swipe rules were worked out on the odd-numbered sequences."""
    with (DATA / "shrec21" / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["video"]) % 2 == 0]
    labels: dict[str, list[Segment]] = {row["video"]: [] for row in rows}
    for row in (row for row in rows if row["gesture"] in SHREC):
        frames = int(row["start_frame"]) - 1, int(row["end_frame"])
        labels[row["video"]].append(Segment(SHREC[row["gesture"]], frames[0] / 30, frames[1] / 30))
    videos = {name: read_landmarks(DATA / "shrec21" / "landmarks" / f"{name}.npz", FRAME_SIZE) for name in labels}
    minutes = sum(map(len, videos.values())) / 1800
    print(f"{len(videos)} sequences, {minutes:.1f} minutes")
    for names, sensitivity in ((SWIPES, 0.5), (SWIPES, 0.25), (SWIPES, 0.75), (POSES, 0.5)):
        counts = sum(
            tally(
                [segment for segment in labels[name] if segment.gesture in names],
                events_in(poses, gestures=names, sensitivity=sensitivity),
            )
            for name, poses in videos.items()
        )
        show(f"{'swipes' if names == SWIPES else 'poses'} at {sensitivity}", counts, minutes)


def unmeant() -> None:
    signs = sorted((DATA / "video" / "signs").iterdir())
    found = Counter(event.gesture for path in signs for event in handspan.recognize(path, gestures=NEW))
    print(f"{len(signs)} signs: {dict(found)}")
    counts, minutes, repeats = Counter(), Counter(), Counter()
    for video in [video for video in read_recordings(DATA / "ipn", "validation") if not video.drifts][::2]:
        events, ended = events_in(video.poses, gestures=NEW), {}
        for segment in video.segments:
            kind = "pointing" if segment.gesture in POINTING else "resting" if segment.gesture == NO_GESTURE else None
            minutes[kind] += (segment.end - segment.start) / 60
            within = [event for event in events if event.phase == "begin" and segment.start <= event.time < segment.end]
            counts.update((kind, group_of(event.gesture)) for event in within)
        for event in events:
            if event.phase == "end":
                ended[event.gesture] = event.time
            else:
                repeats[group_of(event.gesture), event.time - ended.get(event.gesture, -1) < 0.5] += 1
    for kind in ("resting", "pointing"):
        rates = (f"{group} {counts[kind, group] / minutes[kind]:.2f}" for group in NEW.split(","))
        print(f"IPN Hand, {minutes[kind]:.1f} minutes of {kind}, events a minute: {', '.join(rates)}")
    for group in ("pinch", "poses"):
        print(f"{group}: {repeats[group, True]} of {repeats[group, True] + repeats[group, False]} begin again in 0.5 s")


def group_of(gesture: str) -> str:
    return "swipes" if gesture in SWIPES else "poses" if gesture in POSES else gesture


def pinch() -> None:
    parts = [f"index_{joint}_flexion" for joint in ("mcp", "pip", "dip")]
    parts += ["thumb_cmc_flexion", "thumb_cmc_abduction", "thumb_mcp_flexion", "thumb_ip_flexion"]
    for straight in ((), ("middle", "ring", "little")):
        for seconds, lean, bow in ((0.13, 0, 0), (0.25, -0.4, 0.3), (0.5, 0.4, -0.2)):
            apart, closed = (
                Key(seconds, pose(straight, **dict(zip(parts, degrees, strict=True))), lean=lean, bow=bow)
                for degrees in ((20, 25, 12, 5, 25, 5, 5), (50, 48, 22, 28, 20, 10, 8))
            )
            rest, hold = apart._replace(seconds=0.4), closed._replace(seconds=0.4)
            keys = [rest, apart, closed, hold, apart, rest]
            joints = default_model().joints(performance.postures(keys))
            touching = np.flatnonzero(np.linalg.norm(joints[:, 4] - joints[:, 8], axis=1) < CONTACT) / 30
            recognizer, events, places = handspan.Recognizer(gestures="pinch"), [], []
            for index, image in enumerate(performance.images(keys)):
                events += recognizer.update(image, index / 30)
                places += [(pointer.x * 640, pointer.y * 480) for pointer in recognizer.pointers]
            lags = [round(1000 * (event.time - touching[-(event.phase == "end")])) for event in events]
            shift = np.linalg.norm(np.subtract(places, places[8]), axis=1)[8:].max()
            tip = np.linalg.norm(np.ptp(performance.CAMERA.project(joints[:, 8]), axis=0))
            print(f"closing in {seconds} s: ms after contact and release {lags}; pointer {shift:.0f} px, tip {tip:.0f}")


def sensitivity(model: str | None = None) -> None:
    videos = [video for video in read_recordings(DATA / "ipn", "validation") if not video.drifts][::3]
    minutes = sum(len(video.poses) for video in videos) / 1800
    print(f"{len(videos)} videos, {minutes:.1f} minutes")
    for value in (0, 0.25, 0.5, 0.75, 1):
        counts = sum(
            tally(
                [segment for segment in video.segments if segment.gesture != NO_GESTURE],
                events_in(video.poses, sensitivity=value, model=model),
            )
            for video in videos
        )
        show(f"sensitivity {value}", counts, minutes)


if __name__ == "__main__":
    {each.__name__: each for each in (shrec, unmeant, pinch, sensitivity)}[sys.argv[1]](*sys.argv[2:])
