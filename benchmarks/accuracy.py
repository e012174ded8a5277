"""The recogniser's accuracy: from landmarks on the validation fold, and from pixels on real clips.

python benchmarks/accuracy.py landmarks MODEL    MODEL must be trained with --fold fit
python benchmarks/accuracy.py pixels [MODEL]
"""

import csv
import json
import os
import sys
from pathlib import Path

import handspan
from handspan.core.vocabulary import ACTIONS, IN_A_MIRROR, NO_GESTURE, Detection
from handspan.datasets.annotations import FRAME_RATE, read_annotations
from handspan.datasets.ipn import FRAME_SIZE, Recording, read_recordings
from handspan.gestures.isolated import classify
from handspan.gestures.model import SHIPPED, GestureModel
from handspan.gestures.streams import events_by_frame
from handspan.media.landmarks import pose_frames
from handspan.scoring.gestures import score_gestures

DATA = Path(os.environ["HANDSPAN_DATA"])


def report(name: str, figures: dict[str, object]) -> None:
    rounded = {key: round(value, 2) if isinstance(value, float) else value for key, value in figures.items()}
    print(name, json.dumps(rounded), flush=True)


def detections(video: Recording, stride: int, model: GestureModel) -> list[Detection]:
    stream = pose_frames(video.poses[::stride], FRAME_RATE / stride, FRAME_SIZE)
    events = [event for _, found in events_by_frame(handspan.Recognizer(model=model), stream) for event in found]
    return [Detection(event.gesture, event.time) for event in events if event.phase == "begin"]


def landmarks(model: GestureModel) -> None:
    videos = read_recordings(DATA / "ipn", "validation")
    truth, drifting = {video.name: video.segments for video in videos}, {video.name for video in videos if video.drifts}
    for stride in (1, 3):
        found = {video.name: detections(video, stride, model) for video in videos}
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
        found = [e.gesture for path in (DATA / "video").glob(pattern) for e in handspan.recognize(path, model=model)]
        report(pattern, {"actions": sum(gesture in ACTIONS for gesture in found), "events": found})


if __name__ == "__main__":
    {"landmarks": landmarks, "pixels": pixels}[sys.argv[1]](GestureModel.load(Path((sys.argv[2:] or [SHIPPED])[0])))
