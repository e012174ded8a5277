"""handspan's recogniser as a method for `predict_events` and `predict_segments`."""

import numpy as np

from handspan.core.event import Event
from handspan.core.vocabulary import NO_GESTURE, Segment
from handspan.datasets.annotations import FRAME_RATE
from handspan.datasets.ipn import drift_scale
from handspan.datasets.videos import LabelledVideo
from handspan.gestures.isolated import classify
from handspan.gestures.model import GestureModel
from handspan.gestures.recognizer import Recognizer
from handspan.gestures.streams import events_by_frame
from handspan.gestures.trunk import NO_HAND
from handspan.tracking.tracker import Tracker


def recognised(video: LabelledVideo, model: GestureModel) -> list[Event]:
    """handspan's events for a video, at the default settings."""
    results = events_by_frame(Recognizer(model=model, source=video.name), video.frames())
    return [event for _, events in results for event in events]


def classified(video: LabelledVideo, model: GestureModel) -> list[Segment]:
    """handspan's class for each of a video's gestures, cut out at the labels' frames and seen alone."""
    poses, size = [], (1, 1)
    for frame in Tracker(hands=1, lazy=True).follow(video.frames()):
        poses.append(frame.hands[0].points if frame.hands else NO_HAND)
        size = frame.size
    track = np.array(poses, np.float32)
    scale = FRAME_RATE * (drift_scale(len(poses), video.segments) if video.may_drift else 1)
    return [
        Segment(classify(track[round(s.start * scale) : round(s.end * scale)], FRAME_RATE, size, model), s.start, s.end)
        for s in video.segments
        if s.gesture != NO_GESTURE
    ]
