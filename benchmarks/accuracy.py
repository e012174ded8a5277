"""The recogniser's accuracy: from landmarks on the validation fold, and from pixels on real clips.

python benchmarks/accuracy.py landmarks MODEL    MODEL must be trained with --fold fit
python benchmarks/accuracy.py altered MODEL      likewise
python benchmarks/accuracy.py pixels [MODEL]
"""

import csv
import json
import os
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import handspan
from handspan.core.rotations import from_vector
from handspan.core.vocabulary import ACTIONS, IN_A_MIRROR, NO_GESTURE
from handspan.datasets.annotations import FRAME_RATE, read_annotations
from handspan.datasets.ipn import FRAME_SIZE, read_recordings
from handspan.gestures.features import seen
from handspan.gestures.isolated import classify
from handspan.gestures.model import SHIPPED, GestureModel
from handspan.scoring.gestures import score_gestures
from handspan.training.gestures.hard_negatives import closing_fist
from handspan.training.gestures.validation import detections

DATA = Path(os.environ["HANDSPAN_DATA"])


def report(name: str, figures: dict[str, object]) -> None:
    rounded = {key: round(value, 2) if isinstance(value, float) else value for key, value in figures.items()}
    print(name, json.dumps(rounded), flush=True)


def altered(model: GestureModel) -> None:
    """Recorded gestures, changed as training changes them: the share that give their own action and no other."""
    recognizer, random, right = handspan.Recognizer(model=model), np.random.default_rng(0), defaultdict(list)
    for video in (video for video in read_recordings(DATA / "ipn", "validation") if not video.drifts):
        for segment in video.segments:
            poses = seen(video.poses[round(segment.start * FRAME_RATE) : round(segment.end * FRAME_RATE)])
            if segment.gesture.startswith("click") and len(poses):
                kind, poses = "click, then fist", np.concatenate([poses, closing_fist(random, poses[-1]).repeat(2, 0)])
            elif segment.gesture == "zoom_out" and len(poses):
                rotation = from_vector(np.array([0, random.choice((-1.2, 1.2)), 0]))
                kind, poses = "slow zoom out, sideways", (poses[:, :1] + (poses - poses[:, :1]) @ rotation).repeat(2, 0)
            else:
                continue
            found = detections(recognizer, replace(video, poses=poses.astype(np.float32)))
            right[kind].append([each.gesture for each in found if each.gesture in ACTIONS] == [segment.gesture])
    report("altered", {kind: f"{sum(own)} of {len(own)}" for kind, own in right.items()})


def landmarks(model: GestureModel) -> None:
    videos = read_recordings(DATA / "ipn", "validation")
    truth, drifting = {video.name: video.segments for video in videos}, {video.name for video in videos if video.drifts}
    for stride in (1, 3):
        found = {video.name: detections(handspan.Recognizer(model=model), video, stride) for video in videos}
        report(f"{FRAME_RATE // stride} frames a second", score_gestures(truth, found, drifting).figures)
        if stride == 1:
            for subject in sorted({video.subject for video in videos}):
                own = {video.name: video.segments for video in videos if video.subject == subject}
                report(f"  {subject}", {"levenshtein_accuracy": score_gestures(own, found)["levenshtein_accuracy"]})
    right = [
        classify(video.poses[round(s.start * FRAME_RATE) : round(s.end * FRAME_RATE)], FRAME_RATE, FRAME_SIZE, model)
        == s.gesture
        for video in videos
        for s in video.aligned_segments()
        if s.gesture != NO_GESTURE
    ]
    report("isolated", {"accuracy": 100 * sum(right) / len(right), "segments": len(right)})


def wrong_clips(model: GestureModel, flipped: bool, stride: int) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """The clips that give anything but their own gesture, once; and those still wrong when the margins count.

    A clip's margins show a little of the neighbouring segments, whose labelled gestures are then allowed too.
    """
    labels = read_annotations(DATA / "ipn/annotations/Annot_List.txt")
    strictly, with_margins = {}, {}
    for row in csv.DictReader((DATA / "ipn/clips/clips.csv").read_text().splitlines()):
        recognizer, events = handspan.Recognizer(model=model), []
        for frame in handspan.frames(DATA / "ipn/clips" / row["file"]):
            if frame.index % stride == stride - 1:
                events += recognizer.update(frame.image[:, ::-1] if flipped else frame.image, frame.time)
        found = [event.gesture for event in events + recognizer.flush() if event.phase == "begin"]
        found = [IN_A_MIRROR.get(gesture, gesture) for gesture in found] if flipped else found

        video, first, _, _ = row["source_segment"].rsplit("_", 3)
        place = [round(segment.start * FRAME_RATE) + 1 for segment in labels[video]].index(int(first))
        names = [[], *([s.gesture] * (s.gesture != NO_GESTURE) for s in labels[video]), []]
        before, own, after = names[place : place + 3]
        if found != own:
            strictly[row["file"]] = found
        if found not in (own, before + own, own + after, before + own + after):
            with_margins[row["file"]] = found
    return strictly, with_margins


def pixels(model: GestureModel) -> None:
    versions = {"as recorded": (False, 1), "flipped": (True, 1), "15 fps": (False, 2), "10 fps": (False, 3)}
    for name, (flipped, stride) in versions.items():
        strictly, with_margins = wrong_clips(model, flipped, stride)
        report(f"clips, {name}", {"right": 14 - len(strictly), "with_margins": 14 - len(with_margins), **strictly})
    for pattern in ("signs/*", "people-no-gestures.mp4"):
        paths = sorted((DATA / "video").glob(pattern))
        found = [(path.stem, e.gesture) for path in paths for e in handspan.recognize(path, model=model)]
        report(pattern, {"actions": sum(gesture in ACTIONS for _, gesture in found), "events": found})


if __name__ == "__main__":
    {"landmarks": landmarks, "altered": altered, "pixels": pixels}[sys.argv[1]](
        GestureModel.load(Path((sys.argv[2:] or [SHIPPED])[0]))
    )
