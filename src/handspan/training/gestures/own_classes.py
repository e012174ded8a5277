"""A user's own data set: videos or landmark files, with a `labels.csv` of any classes."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from handspan.core.errors import HandspanError
from handspan.core.vocabulary import GESTURES, NO_GESTURE, POINTING, Segment
from handspan.datasets.annotations import FRAME_RATE, Warn, video_name
from handspan.datasets.ipn import FRAME_SIZE, Recording, label_file, subjects_in
from handspan.gestures.examples import Tracked
from handspan.gestures.features import in_view, seen
from handspan.gestures.few_shot import looks_static
from handspan.gestures.model import MAX_CLASSES
from handspan.gestures.probabilities import AGE_BIN_SECONDS, AGE_BINS, IPN_HEADS, Heads
from handspan.gestures.teaching import with_landmarks
from handspan.tracking.active_hand import active_hands

_MAX_VIDEO_SECONDS = 2 * 3600
# A class is held if it usually lasts this long and keeps still, or lasts longer than an action can.
_HELD_SECONDS, _LONGEST_ACTION = 1.0, AGE_BINS * AGE_BIN_SECONDS
# Rest is cut into stretches of about this length, since training plays only the ends of a long one.
_REST_SECONDS = 2.5
_MEDIA = (".npz", ".avi", ".flv", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv")


def labelled_files(folder: Path, names: Collection[str]) -> dict[str, Path]:
    """The landmark file, or else the video, of each name that has one in `folder` or a folder directly in it."""
    found = defaultdict(list)
    for path in sorted([*folder.glob("*"), *folder.glob("*/*")]):
        if path.suffix.lower() in _MEDIA and (name := video_name(path.name).removesuffix(path.suffix)) in names:
            found[name].append(path)
    files = {}
    for name, paths in found.items():
        files[name], *others = [path for path in paths if path.suffix.lower() == ".npz"] or paths
        if others:
            raise HandspanError(f"{others[0]}: and {files[name]} both stand for the labelled video {name}")
    return files


def read_own(
    folder: Path, labels: Mapping[str, Sequence[Segment]], mirrored: bool, fps: float | None, warn: Warn
) -> list[Recording]:
    """Each labelled file's active hand, at 30 frames a second. `labels` count its own frames, not seconds."""
    subjects = subjects_in(folder)
    if not (files := labelled_files(folder, labels)):
        raise HandspanError(f"{folder}: holds no video or landmark file that its labels name, such as {min(labels)}")
    if missing := sorted(labels.keys() - files.keys()):
        warn(f"{label_file(folder)}: {len(missing)} video(s), such as {missing[0]}, have no file and are left out")
    return [
        _recording(path, name, subjects.get(name, name), labels[name], mirrored, fps) for name, path in files.items()
    ]


def _recording(
    path: Path, name: str, subject: str, labels: Sequence[Segment], mirrored: bool, fps: float | None
) -> Recording:
    with closing(with_landmarks(path, mirrored=mirrored, fps=fps if path.suffix.lower() == ".npz" else None)) as stream:
        tracked = Tracked.of(stream, mirrored, str(path), _MAX_VIDEO_SECONDS)
    times = np.array([frame.time for frame in tracked.frames])
    if (late := max(segment.start for segment in labels)) >= len(times):
        raise HandspanError(f"{path}: has {len(times)} frames, but a label starts at frame {late + 1:.0f}")
    edges = np.append(times, times[-1] + (np.median(np.diff(times)) if len(times) > 1 else 1 / FRAME_RATE))
    poses = tracked.resampled(
        active_hands(tracked.frames), np.arange(max(2, round(edges[-1] * FRAME_RATE))) / FRAME_RATE
    )
    pixels = (poses * FRAME_SIZE[1] + np.array([*FRAME_SIZE, 0]) / 2).astype(np.float32)
    segments = [Segment(s.gesture, *edges.take([round(s.start), round(s.end)], mode="clip").tolist()) for s in labels]
    return Recording(name, subject, pixels, segments)


def heads_for(recordings: Sequence[Recording], held: Collection[str] | None) -> Heads:
    """The recordings' classes. Unless the `held` ones are named, the examples show which they are."""
    clips = defaultdict(list)
    for video in recordings:
        for segment in (each for each in video.segments if each.gesture != NO_GESTURE):
            poses = video.poses[round(segment.start * FRAME_RATE) : round(segment.end * FRAME_RATE)]
            clips[segment.gesture].append(in_view(poses, FRAME_SIZE))
    if not 0 < len(clips) <= MAX_CLASSES or not all(name.isprintable() for name in clips):
        raise HandspanError(f"labels: must have 1 to {MAX_CLASSES} classes with printable names, and have {len(clips)}")
    if unknown := set(held or ()) - clips.keys():
        raise HandspanError(f"held: {min(unknown)!r} is not a class of the labels ({', '.join(sorted(clips))})")
    if held is None and clips.keys() == set(GESTURES):
        return IPN_HEADS
    names = []
    for name, own in clips.items():
        if not (shown := [poses for poses in own if len(seen(poses))]):
            raise HandspanError(f"{name}: none of its labelled segments shows a hand")
        seconds = np.median(list(map(len, own))) / FRAME_RATE
        if name in POINTING or seconds > _LONGEST_ACTION or (seconds >= _HELD_SECONDS and looks_static(shown)):
            names.append(name)
    held = names if held is None else held
    return Heads(tuple(sorted(set(held))), tuple(sorted(clips.keys() - set(held))))


def with_rest(video: Recording) -> Recording:
    """`video` with all that is not a gesture labelled as rest."""
    segments, time, length = [], 0.0, len(video.poses) / FRAME_RATE
    for segment in [
        *(each for each in video.segments if each.gesture != NO_GESTURE),
        Segment(NO_GESTURE, length, length),
    ]:
        if (gap := segment.start - time) > 1.5 / FRAME_RATE:
            edges = np.linspace(time, segment.start, 2 + int(gap / _REST_SECONDS)).tolist()
            segments += [Segment(NO_GESTURE, *pair) for pair in pairwise(edges)]
        segments.append(segment)
        time = max(time, segment.end)
    return replace(video, segments=segments[:-1])


def for_training(recordings: Sequence[Recording]) -> list[Recording]:
    """With rest labelled. Videos of no known subject are spliced with each other, as they may hold one gesture each."""
    return [
        replace(with_rest(video), subject="" if video.subject == video.name else video.subject) for video in recordings
    ]
