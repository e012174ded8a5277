"""The recogniser on SHREC 2021. Every third sequence is measured; the design was chosen on the others.

python benchmarks/shrec.py filler [MODEL]    the built-in gestures' events in the movement between SHREC's gestures
python benchmarks/shrec.py teaching          all 17 gestures, each taught from five examples
python benchmarks/shrec.py training FOLDER   all 17, by `handspan train gestures` on the other sequences
"""

import os
import resource
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import handspan
from handspan.core.vocabulary import ACTIONS, NO_GESTURE, Segment
from handspan.datasets.annotations import FRAME_RATE
from handspan.datasets.ipn import FRAME_SIZE, read_recordings
from handspan.gestures.examples import example_of
from handspan.gestures.few_shot import TaughtGesture, looks_static
from handspan.gestures.taught import Taught
from handspan.media.landmarks import pose_frames
from handspan.training.gestures.own_classes import with_rest
from handspan.training.gestures.validation import detections, tally

FOLDER = Path(os.environ["HANDSPAN_DATA"]) / "shrec21"
VIDEOS = read_recordings(FOLDER, warn=lambda message: None)
MEASURED = [video for video in VIDEOS if int(video.name) % 3 == 0]
TEACHERS = [video for video in VIDEOS if int(video.name) % 3 == 1]
EXAMPLES, DRAWS, MARGIN = 5, 3, 0.3
# The labels are tight: a hand gets ready before one, and is still letting go after it.
BEFORE, AFTER = 1, 2


def filler(model: str | None = None) -> None:
    recognizer = handspan.Recognizer(model=model)
    for name, videos in (("measured", MEASURED), ("other", [video for video in VIDEOS if video not in MEASURED])):
        events, frames = [], 0
        for video in videos:
            idle = np.ones(len(video.poses), bool)
            for segment in video.segments:
                idle[rows(segment, BEFORE, AFTER)] = False
            found = detections(recognizer, video)
            events += [each.gesture for each in found if idle[round(each.time * FRAME_RATE)]]
            frames += idle.sum()
        actions, minutes = sum(gesture in ACTIONS for gesture in events), frames / FRAME_RATE / 60
        print(f"{name}: {actions} actions in {minutes:.1f} minutes, {actions / minutes:.2f} a minute", end="; ")
        print(f"pointing {len(events) - actions} times")


def rows(segment: Segment, before: float, after: float) -> slice:
    return slice(max(0, round((segment.start - before) * FRAME_RATE)), round((segment.end + after) * FRAME_RATE))


def report(name: str, recognizers: list[handspan.Recognizer]) -> None:
    found, wrong = np.mean([tally(recognizer, MEASURED) for recognizer in recognizers], axis=0)
    true = sum(len(video.segments) for video in MEASURED)
    print(f"{name}: {found / true:.1%} of {true} gestures found, {wrong / true:.2f} wrong events for each", flush=True)


def example(poses: np.ndarray) -> np.ndarray:
    return example_of(pose_frames(poses, FRAME_RATE, FRAME_SIZE), False, "example")


def teaching() -> None:
    clips = defaultdict(list)
    for video in TEACHERS:
        for segment in with_rest(video).segments:
            margin = 0 if segment.gesture == NO_GESTURE else MARGIN
            if segment.end - segment.start > (1 if segment.gesture == NO_GESTURE else 0.1):
                clips[segment.gesture].append(video.poses[rows(segment, margin, margin)])
    resting, plain, with_negatives = clips.pop(NO_GESTURE), [], []
    for seed in range(DRAWS):
        random, lessons = np.random.default_rng(seed), []
        for name, own in sorted(clips.items()):
            examples = [example(own[index]) for index in random.permutation(len(own))[:EXAMPLES]]
            lessons.append(TaughtGesture(name, examples, looks_static(examples)))
        negatives = [example(resting[index]) for index in random.permutation(len(resting))[:55]]
        plain.append(handspan.Recognizer(taught=Taught.of(lessons), only_taught=True))
        with_negatives.append(handspan.Recognizer(taught=Taught.of(lessons, negatives=negatives), only_taught=True))
    report("five examples of each", plain)
    report(f"and {sum(map(len, negatives)) / FRAME_RATE / 60:.1f} minutes of no_gesture", with_negatives)


def training(work: str) -> None:
    folder, model = Path(work) / "shrec", Path(work) / "shrec.npz"
    if not model.exists():
        (folder / "landmarks").mkdir(parents=True, exist_ok=True)
        for name in ["labels.csv", *(f"landmarks/{video.name}.npz" for video in VIDEOS if video not in MEASURED)]:
            (folder / name).write_bytes((FOLDER / name).read_bytes())
        command = ["handspan", "train", "gestures", folder, "-o", model, "--hold-out", "0", *sys.argv[3:]]
        subprocess.run([sys.executable, "-m", *command], check=True)
        print(f"training took {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) / 60:.1f} minutes of CPU time")
    report("trained", [handspan.Recognizer(model=model)])


if __name__ == "__main__":
    {"filler": filler, "teaching": teaching, "training": training}[sys.argv[1]](*sys.argv[2:3])
