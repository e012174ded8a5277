"""Gesture recognition: IPN Hand's measures, and the timing that they ignore."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from handspan.core.errors import HandspanError
from handspan.core.vocabulary import IN_A_MIRROR, NO_GESTURE, POINTING, Detection, Segment
from handspan.scoring.score import Median, Ratio, Score, Statistic, measured

GRACE_SECONDS = 1.0
# Frame times are fractions that floats and rounded JSON hold only nearly.
_ROUNDING = 1e-3


@dataclass(frozen=True, eq=False)
class VideoResult:
    """One video's truth, its detections in order of time, and the segment that each gets right, if any."""

    segments: Sequence[Segment]
    detections: Sequence[Detection]
    matches: Sequence[Segment | None]
    edits: int
    seconds: float
    timed: bool
    """Whether the labels' times can be trusted. If not, `matches` follow the edit distance's alignment."""

    @property
    def missed(self) -> list[Segment]:
        right = set(self.matches)
        return [segment for segment in self.gestures if segment not in right]

    @property
    def wrong(self) -> list[Detection]:
        return [detection for detection, segment in zip(self.detections, self.matches, strict=True) if not segment]

    @property
    def gestures(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.gesture != NO_GESTURE]


@dataclass(frozen=True, eq=False)
class GestureScore(Score):
    """Shares are in percent, and lags are medians in seconds."""

    videos: Mapping[str, VideoResult]
    timed: Sequence[VideoResult]
    """The same, with nothing in those whose labels' times are unreliable."""
    confusion: Mapping[str, Mapping[str, int]]
    """For each true class, how many of its segments were called each class."""
    isolated: bool
    """Whether the predictions label the truth's own segments. The confusion matrix then holds every video."""

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"confusion": self.confusion}


def levenshtein_accuracy(truths: Sequence[Sequence[str]], predictions: Sequence[Sequence[str]]) -> float | None:
    """One minus the edits needed over the number of true gestures, in percent and not clipped."""
    edits = [Levenshtein.distance(truth, found) for truth, found in zip(truths, predictions, strict=True)]
    return measured(_edit_accuracy(edits, list(map(len, truths))), len(truths))


def _edit_accuracy(edits: Sequence[int], lengths: Sequence[int]) -> Ratio:
    return Ratio(100 * np.subtract(lengths, edits), lengths)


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
    durations: Mapping[str, float] | None = None,
) -> GestureScore:
    """Score every video of `truth`; one without predictions counts as all missed.

    `untimed` videos, whose labels' times are unreliable, count only towards the figures that need no times.
    `durations` are in seconds, for the rates per minute; without one, a video ends with its last label.
    """
    if not truth:
        raise HandspanError("the truth holds no videos")
    videos = {
        name: _video_result(segments, predictions.get(name, ()), (durations or {}).get(name, 0), name not in untimed)
        for name, segments in truth.items()
    }
    timed = [video if video.timed else VideoResult((), (), (), 0, 0, True) for video in videos.values()]
    isolated = _isolated_calls(truth, predictions)
    calls = isolated or [_calls_by_time(video) for video in timed]
    lengths = [len(video.gestures) for video in videos.values()]
    has_rest = any(true == NO_GESTURE for pairs in calls for true, _ in pairs)
    statistics: dict[str, Statistic] = {
        "levenshtein_accuracy": _edit_accuracy([video.edits for video in videos.values()], lengths),
        "isolated_accuracy": _share(
            [[true == called for true, called in pairs if isolated and true != NO_GESTURE] for pairs in calls]
        ),
        "detection_accuracy": _share([_detected(pairs) if has_rest else [] for pairs in calls]),
        **_event_statistics(timed),
    }
    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    for true, called in (pair for pairs in calls for pair in pairs):
        confusion[true][called] += 1
    # A file of events has no line for a video in which there was rightly none.
    missing = [name for name, video in videos.items() if video.gestures and name not in predictions]
    counts = {
        "videos": len(truth),
        "gestures": sum(lengths),
        "edits": sum(video.edits for video in videos.values()),
        "missing_videos": len(missing),
        "timed_videos": sum(video.timed for video in videos.values()),
        "timed_gestures": sum(len(video.gestures) for video in timed),
        "missed_gestures": sum(len(video.missed) for video in timed),
        "wrong_events": sum(len(video.wrong) for video in timed),
    }
    warnings = _check_names(truth, predictions, missing) + _check_times(videos) + _check_mirroring(videos)
    warnings += _untimed_warnings(counts, bool(isolated))
    return GestureScore(
        statistics, "video", len(truth), counts, warnings, videos, timed, dict(confusion), bool(isolated)
    )


def _video_result(
    segments: Sequence[Segment], detections: Sequence[Detection], seconds: float, timed: bool
) -> VideoResult:
    segments = sorted(segments, key=lambda segment: segment.start)
    found = sorted((detection for detection in detections if detection.gesture != NO_GESTURE), key=lambda d: d.time)
    gestures = [segment for segment in segments if segment.gesture != NO_GESTURE]
    edits = Levenshtein.editops([segment.gesture for segment in gestures], [d.gesture for d in found])
    in_order = {b.b + i: gestures[b.a + i] for b in edits.as_matching_blocks() for i in range(b.size)}
    matches = match(segments, found) if timed else [in_order.get(index) for index in range(len(found))]
    seconds = max([seconds, *(segment.end for segment in segments)])
    return VideoResult(segments, found, matches, len(edits), seconds, timed)


def lags(video: VideoResult) -> dict[str, list[float]]:
    """The seconds by which each right event trails its segment, by the name of the figure that is their median."""
    fired = [(d.time, s) for d, s in zip(video.detections, video.matches, strict=True) if s and not d.segment]
    return {
        "action_lag_from_end": [time - s.end for time, s in fired if s.gesture not in POINTING],
        "pointing_lag_from_start": [time - s.start for time, s in fired if s.gesture in POINTING],
    }


def _event_statistics(videos: Sequence[VideoResult]) -> dict[str, Statistic]:
    by_video = list(map(lags, videos))
    wrong_actions = [sum(d.gesture not in POINTING for d in video.wrong) for video in videos]
    right = np.array([sum(segment is not None for segment in video.matches) for video in videos])
    found = np.array([len(video.detections) for video in videos])
    minutes = [video.seconds / 60 for video in videos]
    return {
        "event_precision": Ratio(100 * right, found),
        "event_recall": Ratio(100 * right, [len(video.gestures) for video in videos]),
        **{name: Median([video[name] for video in by_video]) for name in by_video[0]},
        "wrong_events_per_minute": Ratio(found - right, minutes),
        "wrong_actions_per_minute": Ratio(wrong_actions, minutes),
    }


def _share(outcomes: Sequence[Sequence[bool]]) -> Ratio:
    return Ratio([100 * sum(video) for video in outcomes], [len(video) for video in outcomes])


def _detected(calls: Sequence[tuple[str, str]]) -> list[bool]:
    return [(true == NO_GESTURE) == (called == NO_GESTURE) for true, called in calls]


def _isolated_calls(
    truth: Mapping[str, Sequence[Segment]], predictions: Mapping[str, Sequence[Detection]]
) -> list[list[tuple[str, str]]]:
    """Each video's (true, predicted) classes if the predictions label the truth's own segments, else nothing."""
    calls, unlabelled_rest = [], True
    for name, segments in truth.items():
        labels = {(d.segment.start, d.segment.end) if d.segment else None: d.gesture for d in predictions.get(name, ())}
        if labels.keys() - {(segment.start, segment.end) for segment in segments}:
            return []
        calls.append([(s.gesture, labels.get((s.start, s.end), NO_GESTURE)) for s in segments])
        unlabelled_rest &= not any(s.gesture == NO_GESTURE and (s.start, s.end) in labels for s in segments)
    if not any(predictions.get(name) for name in truth):
        return []
    # A classifier that was shown only the gestures has said nothing about the rest.
    return [[pair for pair in pairs if pair[0] != NO_GESTURE] for pairs in calls] if unlabelled_rest else calls


def _calls_by_time(video: VideoResult) -> list[tuple[str, str]]:
    """A segment is called its own class if an event gets it right, or else that of its first wrong event."""
    right, wrong = set(video.matches), video.wrong
    calls = []
    for segment in video.segments:
        first = bisect_left(wrong, segment.start, key=lambda detection: detection.time)
        inside = wrong[first].gesture if first < len(wrong) and wrong[first].time < segment.end else NO_GESTURE
        calls.append((segment.gesture, segment.gesture if segment in right else inside))
    return calls


def _check_names(truth: Mapping[str, object], predictions: Mapping[str, object], missing: list[str]) -> list[str]:
    unknown = list(predictions.keys() - truth.keys())
    if unknown and len(unknown) == len(predictions):
        raise HandspanError(f"names no video of the truth ({min(unknown)!r} against {min(truth)!r})")
    return [
        f"{len(names)} video(s), such as {min(names)}, {outcome}"
        for names, outcome in (
            (missing, "have gestures but no prediction (not run, or nothing recognised), and count as all missed"),
            (unknown, "are not in the truth and are left out"),
        )
        if names
    ]


def _untimed_warnings(counts: Mapping[str, int], isolated: bool) -> list[str]:
    if counts["timed_videos"] == counts["videos"]:
        return []
    affected = "the event figures" if isolated else "the event figures, lags, detection_accuracy and confusion matrix"
    return [
        f"{counts['videos'] - counts['timed_videos']} video(s) have labels that drift against their frames, so "
        f"{affected} cover {counts['timed_gestures']} of the {counts['gestures']} gestures; "
        "levenshtein_accuracy covers all"
    ]


def _check_times(videos: Mapping[str, VideoResult]) -> list[str]:
    late = [d.time > 2 * video.seconds for video in videos.values() if video.seconds for d in video.detections]
    if sum(late) <= len(late) / 2:
        return []
    return ["most events come long after their video's last label: times must be in seconds"]


def _check_mirroring(videos: Mapping[str, VideoResult]) -> list[str]:
    truths = [[segment.gesture for segment in video.gestures] for video in videos.values()]
    swapped = [[IN_A_MIRROR.get(d.gesture, d.gesture) for d in video.detections] for video in videos.values()]
    saved = sum(video.edits for video in videos.values()) - sum(map(Levenshtein.distance, truths, swapped))
    if saved <= max(1, sum(gesture in IN_A_MIRROR for truth in truths for gesture in truth) / 4):
        return []
    return [f"swapping left and right would fix {saved} errors: was the input mirrored?"]
