"""Running a method over a benchmark, and writing its answers in that benchmark's format."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError, error_context, error_prefix
from handspan.core.event import Event
from handspan.core.frame import Image
from handspan.core.hand import Hand
from handspan.core.pose import Pose
from handspan.core.skeletons import FREIHAND, HANDSPAN, Skeleton
from handspan.core.vocabulary import NO_GESTURE, Segment
from handspan.datasets import freihand, labels
from handspan.datasets.annotations import FRAME_RATE, IPN_CLASSES, Classes
from handspan.datasets.depth import DEPTH_SETS
from handspan.datasets.ipn import drift_scale
from handspan.datasets.samples import Sample
from handspan.datasets.videos import LabelledVideo
from handspan.export import records
from handspan.export.benchmarks import write_depth, write_freihand, write_segments
from handspan.gestures.isolated import classify
from handspan.gestures.model import GestureModel
from handspan.gestures.recognizer import Recognizer
from handspan.gestures.streams import events_by_frame
from handspan.gestures.trunk import NO_HAND
from handspan.tracking.tracker import Tracker

if TYPE_CHECKING:
    from handspan.depth.tracker import DepthTracker
    from handspan.model.hand_model import HandModel
    from handspan.model.posture import Posture

# FreiHAND's reference bone is 28 mm and handspan's 42, on average.
_LONGEST_FREIHAND_BONE = 0.037
PhotoPoser = Callable[["HandModel", Image, Camera, Hand], "Posture"]
PoseMethod = Callable[[Sample], Sequence[Pose]]
"""A frame's hands, most confident first."""


def predict_poses(
    dataset: str,
    folder: Path,
    method: PoseMethod,
    output: Path,
    progress: Callable[[Sequence[Sample]], Iterable[Sample]] = iter,
) -> None:
    """Answer for the test frames of `freihand`, `icvl`, `nyu`, `msra` or `cvar`, or for `annotations`."""
    answers: list[list[Pose]] = []
    if dataset == "freihand":
        samples, skeleton = freihand.samples(folder), FREIHAND
        write = partial(write_freihand, answers=answers)
    elif benchmark := DEPTH_SETS.get(dataset):
        samples, skeleton = benchmark.samples(folder), benchmark.skeleton
        write = partial(write_depth, answers=answers, camera=benchmark.camera)
    elif dataset == "annotations":
        samples, skeleton = labels.samples(folder), HANDSPAN
        write = partial(write_depth, answers=answers, camera=samples[0].camera)
    else:
        raise HandspanError(
            f"dataset: must be freihand, annotations or one of {', '.join(DEPTH_SETS)}, not {dataset!r}"
        )
    with _keeping(output, answers, write):
        for sample in progress(samples):
            hands = [hand.convert(skeleton) for hand in method(sample)]
            if not hands and dataset == "freihand":
                raise HandspanError(f"{sample.name}: the method found no hand, and FreiHAND needs one in every image")
            if not all(np.isfinite(hand.joints).all() for hand in hands):
                raise HandspanError(f"{sample.name}: the method's hand lacks some of {dataset}'s joints")
            answers.append(hands)


def predict_events(
    videos: Iterable[LabelledVideo],
    method: Callable[[LabelledVideo], Iterable[Event]],
    output: Path,
    classes: Classes = IPN_CLASSES,
) -> None:
    """Continuous recognition: events with their times or, if `output` is a .txt file, the official list of segments."""
    if output.suffix.lower() == ".txt":
        predict_segments(videos, lambda video: _spans(method(video)), output, classes)
        return
    if output.suffix.lower() not in records.SUFFIXES:
        raise HandspanError(f"{output}: the suffix picks the format, and must be .txt or {', '.join(records.SUFFIXES)}")
    answers: list[list[Event]] = []

    def write(path: Path) -> None:
        with records.writing_records(path, pointers=False) as add:
            for event in (event for events in answers for event in events):
                add(records.record(event))

    with _keeping(output, answers, write):
        for video in videos:
            answers.append(list(method(video)))


def predict_segments(
    videos: Iterable[LabelledVideo],
    method: Callable[[LabelledVideo], Sequence[Segment]],
    output: Path,
    classes: Classes = IPN_CLASSES,
) -> None:
    """Labelled stretches, as `path class start end`."""
    answers: list[tuple[str, Sequence[Segment]]] = []
    with _keeping(output, answers, lambda path: write_segments(path, dict(answers), classes)):
        for video in videos:
            # A row of no gesture tells a video in which nothing was found from one that was left out.
            segments = method(video) or [Segment(NO_GESTURE, 0, 0)]
            if unknown := {segment.gesture for segment in segments} - set(classes.names):
                raise HandspanError(f"{video.name}: the method's {min(unknown)!r} is not one of the set's classes")
            answers.append((video.name, segments))


@contextmanager
def _keeping(output: Path, answers: Sequence[object], write: Callable[[Path], None]) -> Iterator[None]:
    """Write the answers after the block. If it fails, those so far go to `<name>.partial<suffix>` instead."""
    # An unwritable place is refused before the work.
    with error_context(output, "cannot be written"):
        if output.is_dir():
            raise HandspanError(f"{output}: is a folder, and must name a file")
        tempfile.TemporaryFile(dir=output.resolve().parent).close()
    try:
        yield
    except BaseException:
        # What stopped the run matters more than a failure to keep its answers.
        with suppress(HandspanError):
            if answers:
                write(output.with_stem(f"{output.stem}.partial"))
        raise
    write(output)


def _spans(events: Iterable[Event]) -> list[Segment]:
    return [Segment(event.gesture, event.start, event.time) for event in events if event.phase == "end"]


def freihand_skeleton(folder: Path) -> Skeleton:
    """How a set in FreiHAND's layout places its joints, as its reference bones show."""
    bones = [sample.reference_bone or 0 for sample in freihand.samples(folder)[:500]]
    return FREIHAND if np.median(bones) < _LONGEST_FREIHAND_BONE else HANDSPAN


def photo_method(skeleton: Skeleton, model: "HandModel | None" = None, poser: PhotoPoser | None = None) -> PoseMethod:
    """handspan's one hand for each picture, however hard. FreiHAND's own hands are all right ones.

    A `poser` is told where that hand is, and gives the answer in its place.
    """
    from handspan.model.choice import chosen_model
    from handspan.tracking.image_detector import Detector

    detector = Detector()

    def method(sample: Sample) -> list[Pose]:
        image = sample.color()
        height, width = image.shape[:2]
        detect = partial(
            detector.detect,
            image,
            side="right" if skeleton == FREIHAND else None,
            camera=sample.camera,
            reference_bone=sample.reference_bone,
            reference_skeleton=skeleton,
            model=model,
        )
        with error_prefix(sample.color_path):
            hands = detect() or detect(boxes=[np.multiply((0.2, 0.2, 0.8, 0.8), (width, height) * 2).tolist()])
        hand = min(hands, key=lambda hand: np.hypot(*hand.pixels.mean(axis=0) - (width / 2, height / 2)))
        if poser:
            own = chosen_model(model)
            posture = poser(own, image, sample.camera, hand)
            bone = float(np.linalg.norm(np.subtract(*own.joints(posture, skeleton)[9:11])))
            posture = posture.scaled((sample.reference_bone or bone) / bone)
            return [Pose(skeleton, own.joints(posture, skeleton), hand.side, vertices=own.skin(posture))]
        assert hand.fit
        return [Pose(skeleton, hand.fit.joints_in(skeleton.name), hand.side, vertices=hand.mesh().vertices)]

    return method


def depth_method(tracker: "DepthTracker", skeleton: Skeleton) -> PoseMethod:
    """Each frame alone, with no hint of where the hand is. A baseline tracker gets each sequence's first true pose."""
    give, begun, steps = getattr(tracker.method, "give", None), set[str](), count()

    def method(sample: Sample) -> list[Pose]:
        depth = sample.depth()
        if give and sample.sequence not in begun:
            if not sample.hands:
                return []
            begun.add(sample.sequence)
            tracker.restart()
            give(sample.hands[0])
        with error_prefix(sample.depth_path):
            hands = (
                tracker.update(depth, sample.camera, next(steps) / FRAME_RATE)
                if give
                else tracker.detect(depth, sample.camera)
            )
        return [Pose(skeleton, hand.fit.joints_in(skeleton.name), hand.side) for hand in hands if hand.fit]

    return method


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
    track, scale = np.array(poses, np.float32), FRAME_RATE * drift_scale(len(poses), video.segments)
    return [
        Segment(classify(track[round(s.start * scale) : round(s.end * scale)], FRAME_RATE, size, model), s.start, s.end)
        for s in video.segments
        if s.gesture != NO_GESTURE
    ]
