"""A gesture data set's statistics, as in Tables II and III of the IPN Hand paper. Durations are in frames."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev

from handspan.core.errors import HandspanError
from handspan.core.vocabulary import NO_GESTURE, Segment


@dataclass(frozen=True)
class Durations:
    instances: int
    mean: float
    deviation: float
    normalised_deviation: float
    """A class's deviation over its mean; for all gestures together, the mean of that over the classes."""


@dataclass(frozen=True)
class DatasetStatistics:
    videos: int
    frames: int
    """Up to each video's last label."""
    mean_video_frames: float
    gestures: Durations
    classes: dict[str, Durations]


def dataset_statistics(videos: Mapping[str, Sequence[Segment]], fps: float) -> DatasetStatistics:
    lengths: dict[str, list[int]] = defaultdict(list)
    for segment in (segment for segments in videos.values() for segment in segments):
        lengths[segment.gesture].append(round((segment.end - segment.start) * fps))
    classes = {name: Durations(len(v), fmean(v), pstdev(v), pstdev(v) / fmean(v)) for name, v in lengths.items()}
    names = [name for name in classes if name != NO_GESTURE]
    if not names:
        raise HandspanError("the labels hold no gesture")
    pooled = [length for name in names for length in lengths[name]]
    spread = fmean(classes[name].normalised_deviation for name in names)
    frames = sum(round(max(segment.end for segment in segments) * fps) for segments in videos.values())
    gestures = Durations(len(pooled), fmean(pooled), pstdev(pooled), spread)
    return DatasetStatistics(len(videos), frames, frames / len(videos), gestures, classes)
