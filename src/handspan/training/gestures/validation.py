"""Holding videos out of training, and scoring a model on them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from handspan.core.vocabulary import Detection
from handspan.datasets.annotations import FRAME_RATE
from handspan.datasets.ipn import FRAME_SIZE, Recording
from handspan.gestures.recognizer import Recognizer
from handspan.gestures.streams import events_by_frame
from handspan.media.landmarks import pose_frames
from handspan.scoring.gestures import match


def split(recordings: Sequence[Recording], share: float, seed: int) -> tuple[list[Recording], list[Recording]]:
    """Those to train on, and those of about `share` of the subjects. Every class stays in the first."""
    subjects = sorted({video.subject for video in recordings})
    classes = {
        subject: {s.gesture for video in recordings if video.subject == subject for s in video.segments}
        for subject in subjects
    }
    left, held_out = Counter(name for own in classes.values() for name in own), set[str]()
    for subject in np.random.default_rng(seed).permutation(subjects).tolist():
        if len(held_out) < round(share * len(subjects)) and all(left[name] > 1 for name in classes[subject]):
            held_out.add(subject)
            left.subtract(classes[subject])
    return [v for v in recordings if v.subject not in held_out], [v for v in recordings if v.subject in held_out]


def detections(recognizer: Recognizer, video: Recording, stride: int = 1) -> list[Detection]:
    """The gestures that begin in every `stride`th frame of `video`."""
    results = events_by_frame(recognizer, pose_frames(video.poses[::stride], FRAME_RATE / stride, FRAME_SIZE))
    return [Detection(e.gesture, e.time) for _, events in results for e in events if e.phase == "begin"]


def tally(recognizer: Recognizer, videos: Sequence[Recording]) -> tuple[int, int]:
    """How many of the videos' gestures it finds, and how many of its events are wrong."""
    matches = [found for video in videos for found in match(video.aligned_segments(), detections(recognizer, video))]
    return len(matches) - matches.count(None), matches.count(None)
