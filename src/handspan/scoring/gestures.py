"""Continuous gesture recognition: IPN Hand's Levenshtein accuracy, and the timing that it ignores."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from rapidfuzz.distance import Levenshtein

from handspan.core.vocabulary import NO_GESTURE, POINTING, Detection, Segment

GRACE_SECONDS = 1.0
# Frame times are fractions that floats and rounded JSON hold only nearly.
_ROUNDING = 1e-3


@dataclass(frozen=True)
class GestureScore:
    """Shares are percentages and lags are medians in seconds. A figure with nothing to measure is `None`."""

    levenshtein_accuracy: float | None
    videos: int
    gestures: int
    event_precision: float | None
    event_recall: float | None
    action_lag_from_end: float | None
    pointing_lag_from_start: float | None
    wrong_actions_per_minute: float | None


def levenshtein_accuracy(truths: Sequence[Sequence[str]], predictions: Sequence[Sequence[str]]) -> float | None:
    """One minus the edits needed over the number of true gestures, in percent and not clipped."""
    edits = sum(Levenshtein.distance(truth, found) for truth, found in zip(truths, predictions, strict=True))
    length = sum(map(len, truths))
    return _percent(length - edits, length)


def match(segments: Sequence[Segment], detections: Sequence[Detection]) -> list[Segment | None]:
    """The segment that each detection gets right, if any. Both lists are in order of time.

    A detection is right if it is the first of a segment's class between its start and a second after its end.
    """
    by_gesture: dict[str, list[int]] = defaultdict(list)
    for index, detection in enumerate(detections):
        by_gesture[detection.gesture].append(index)
    matched: list[Segment | None] = [None] * len(detections)
    first_free: dict[str, int] = defaultdict(int)
    for segment in segments:
        indices = by_gesture[segment.gesture]
        opens, closes = segment.start - _ROUNDING, segment.end + GRACE_SECONDS + _ROUNDING
        first = bisect_left(indices, opens, first_free[segment.gesture], key=lambda index: detections[index].time)
        if first < bisect_right(indices, closes, first, key=lambda index: detections[index].time):
            matched[indices[first]] = segment
            first_free[segment.gesture] = first + 1
    return matched


def score_gestures(
    truth: Mapping[str, Sequence[Segment]],
    predictions: Mapping[str, Sequence[Detection]],
    untimed: Collection[str] = (),
) -> GestureScore:
    """Score every video of `truth`; one without predictions counts as all missed.

    `untimed` videos, whose labels' times are unreliable, count towards Levenshtein accuracy alone.
    """
    wanted = {video: [s for s in segments if s.gesture != NO_GESTURE] for video, segments in truth.items()}
    found = {
        video: sorted((d for d in predictions.get(video, ()) if d.gesture != NO_GESTURE), key=lambda d: d.time)
        for video in truth
    }
    timed = [video for video in truth if video not in untimed]
    pairs = [pair for video in timed for pair in zip(found[video], match(wanted[video], found[video]), strict=True)]
    right = [(detection, segment) for detection, segment in pairs if segment]
    wrong_actions = sum(segment is None and detection.gesture not in POINTING for detection, segment in pairs)
    minutes = sum(max((segment.end for segment in truth[video]), default=0) for video in timed) / 60
    return GestureScore(
        levenshtein_accuracy(
            [[segment.gesture for segment in wanted[video]] for video in truth],
            [[detection.gesture for detection in found[video]] for video in truth],
        ),
        videos=len(truth),
        gestures=sum(map(len, wanted.values())),
        event_precision=_percent(len(right), len(pairs)),
        event_recall=_percent(len(right), sum(len(wanted[video]) for video in timed)),
        action_lag_from_end=_median([d.time - s.end for d, s in right if s.gesture not in POINTING]),
        pointing_lag_from_start=_median([d.time - s.start for d, s in right if s.gesture in POINTING]),
        wrong_actions_per_minute=wrong_actions / minutes if minutes else None,
    )


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None


def _median(values: list[float]) -> float | None:
    return median(values) if values else None
