"""The hierarchical online recogniser: a light detector runs on every frame, and switches a classifier on."""

import math
from collections.abc import Generator, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from handspan.baselines.video.activation import Activation
from handspan.baselines.video.clips import DETECTOR_CLASSES, ClipModel, Preprocessor
from handspan.core.arrays import Array
from handspan.core.clock import check_time
from handspan.core.errors import HandspanError
from handspan.core.event import Event, Pointer
from handspan.core.frame import Frame
from handspan.core.hand import Hand
from handspan.core.vocabulary import IN_A_MIRROR, NO_GESTURE, Segment
from handspan.datasets.annotations import FRAME_RATE
from handspan.datasets.videos import LabelledVideo
from handspan.gestures.decoder import Decision
from handspan.training.loop import best_device

_MAX_REPEATS, _GPU_BATCH = 32, 64


def load_models(classifier: Path | None, detector: Path | None) -> tuple[ClipModel, ClipModel | None]:
    if classifier is None:
        raise HandspanError("hierarchical: needs a classifier as --model, from `handspan train gestures --method NAME`")
    models = ClipModel.load(classifier), ClipModel.load(detector) if detector else None
    for path, model, role in zip((classifier, detector), models, ("classifier", "detector"), strict=True):
        if model and (tuple(model.classes) == DETECTOR_CLASSES) != (role == "detector"):
            raise HandspanError(f"{path}: is not a {role}; --model is the classifier, and --detector the detector")
        if model:
            model.network.to(best_device())
    return models


class _SlidingWindow:
    """A model's sliding window of frames. At the start of a stream it is padded with the first frame."""

    def __init__(self, model: ClipModel) -> None:
        self._model, self._preprocessor = model, Preprocessor(model.side, model.extra)
        self._frames: Tensor | None = None

    def extend(self, frames: Sequence[Frame], steps: Sequence[int]) -> None:
        """Each frame lasts for its number of `steps`."""
        new = torch.from_numpy(np.repeat(list(map(self._preprocessor.square, frames)), steps, axis=0)).to(best_device())
        length = self._model.frames
        self._frames = torch.cat([new[[0] * length] if self._frames is None else self._frames[-length:], new])
        self._windows = np.cumsum(steps)[:, None] + np.arange(length)

    def probabilities(self) -> Array:
        """At each of the frames just added."""
        assert self._frames is not None
        return self._model.probabilities(self._frames[torch.from_numpy(self._windows)])


class Hierarchy:
    """It has `Recognizer`'s interface for frames. It detects no hands, so every event has hand 0 and no side."""

    def __init__(
        self,
        classifier: ClipModel,
        detector: ClipModel | None,
        *,
        source: str | None = None,
        mirrored: bool = False,
        repeats: bool = True,
    ) -> None:
        if detector is None:
            raise HandspanError("hierarchical: needs a --detector, from `handspan train gestures --method reslight10`")
        self.hands, self.pointers = list[Hand](), list[Pointer]()
        self._detector, self._classifier = _SlidingWindow(detector), _SlidingWindow(classifier)
        names = [IN_A_MIRROR.get(name, name) if mirrored else name for name in classifier.classes]
        self._activation, self._source = Activation(names, repeats), source
        self._time, self._step = -math.inf, -math.inf

    def update_frame(self, frame: Frame) -> list[Event]:
        return self.update_frames([frame])

    def update_frames(self, frames: Sequence[Frame]) -> list[Event]:
        """Several at once give the same events, sooner on a GPU. Frames are dropped or repeated to make 30 a second."""
        kept, steps, events = [], [], []
        for frame in frames:
            if not frame.has_image:
                raise HandspanError(f"{self._source}: holds landmarks, and the hierarchical method needs images")
            check_time(frame.time, self._time)
            self._time, step = frame.time, int(frame.time * FRAME_RATE + 0.25)
            if step > self._step:
                kept.append(frame)
                steps.append(1 if math.isinf(self._step) else int(min(step - self._step, _MAX_REPEATS)))
                self._step = step
        if not kept:
            return []
        self._detector.extend(kept, steps)
        self._classifier.extend(kept, steps)
        detected, classes = self._detector.probabilities(), cache(self._classifier.probabilities)
        for row in np.arange(len(kept)).repeat(steps):
            decisions = self._activation.step(
                detected[row, 1], partial(lambda row: classes()[row], row), kept[row].time
            )
            events += self._events(decisions, kept[row].time)
        return events

    def look_ahead(self, frames: Generator[Frame]) -> Generator[Frame]:
        return frames

    def flush(self) -> list[Event]:
        return self._events(self._activation.switch_off(self._time), self._time)

    def _events(self, decisions: list[Decision], time: float) -> list[Event]:
        return [Event(self._source, d.phase, d.gesture, time, d.start, 0, None, d.score) for d in decisions]


def recognised(
    video: LabelledVideo, classifier: ClipModel, detector: ClipModel | None, repeats: bool
) -> Iterator[Event]:
    hierarchy, frames = Hierarchy(classifier, detector, source=video.name, repeats=repeats), video.frames()
    while batch := list(islice(frames, _GPU_BATCH if torch.cuda.is_available() else 1)):
        yield from hierarchy.update_frames(batch)
    yield from hierarchy.flush()


def classified(video: LabelledVideo, classifier: ClipModel, detector: ClipModel | None) -> list[Segment]:
    """Isolated classification of each labelled segment, from its central clip.

    With a `detector`, the segments without a gesture are included, and the detector decides first.
    """
    models = [classifier, *([detector] if detector else [])]
    preprocessors = [Preprocessor(model.side, model.extra) for model in models]
    images = [[preprocessor.square(frame) for preprocessor in preprocessors] for frame in video.frames()]

    def predicted(which: int, segment: Segment) -> str:
        rows = clip_rows(segment, len(images), models[which].frames, 0.5)
        clip = torch.from_numpy(np.array([[images[row][which] for row in rows]])).to(best_device())
        return models[which].classes[int(models[which].probabilities(clip).argmax())]

    return [
        Segment(
            NO_GESTURE if detector and predicted(1, each) == NO_GESTURE else predicted(0, each), each.start, each.end
        )
        for each in video.segments
        if detector or each.gesture != NO_GESTURE
    ]


def clip_rows(segment: Segment, total: int, length: int, offset: float) -> Array:
    """`length` consecutive frames of a segment, from its start (`offset` 0) to its end (1). A short one is looped."""
    first = min(round(segment.start * FRAME_RATE), total - 1)
    count = max(1, min(round(segment.end * FRAME_RATE), total) - first)
    return first + (round(offset * max(0, count - length)) + np.arange(length)) % count
