"""From tracked frames to examples: the poses of the hand, or the two hands, that make a gesture.

An example is (T, 21, 3), or (T, 2, 21, 3) with the more active hand first. It is in `in_view`'s units, unmirrored,
at `EXAMPLE_FPS`, and NaN where a hand was not seen.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.core.hand import Hand
from handspan.gestures.features import in_view, seen
from handspan.gestures.trunk import NO_HAND
from handspan.tracking.active_hand import active_hands, track_activity

EXAMPLE_FPS, MAX_SECONDS = 30, 30
_LEAST_SECONDS, _BRIDGE_SECONDS, _PHOTO_SECONDS = 0.25, 0.35, 2
_MAX_LOST_SHARE = 0.6
# A second hand takes part if it is seen in this share of the first one's livelier frames, and is nearly as active.
_TOGETHER_SHARE, _ACTIVITY_MARGIN = 0.3, 0.15
# Those frames have this share of its highest activity.
_LIVELY_SHARE = 0.7


@dataclass(frozen=True)
class Tracked:
    """A recording's hands without its images."""

    frames: Sequence[Frame]
    mirrored: bool

    @classmethod
    def of(cls, stream: Iterable[Frame], mirrored: bool, name: str, max_seconds: float) -> "Tracked":
        """`max_seconds` counts from the first hand."""
        frames, first = [], np.inf
        for frame in stream:
            frames.append(_with_hands(frame, [hand for hand in frame.hands if not hand.carried]))
            mirrored = mirrored or bool(frame.mirrored)
            first = min(first, frame.time if frame.hands else np.inf)
            if frame.time - first > max_seconds:
                raise HandspanError(f"{name}: is over the limit of {max_seconds:g} s")
        return cls(frames, mirrored)

    def resampled(self, hands: Mapping[int, Hand], wanted: Array) -> Array:
        """One hand, given by frame number, at the `wanted` times."""
        if not hands:
            return np.tile(NO_HAND, (len(wanted), 1, 1))
        times = np.array([self.frames[number].time for number in hands])
        poses = np.array([in_view(hand.points, self.frames[number].size) for number, hand in hands.items()])
        columns = [np.interp(wanted, times, column) for column in poses.reshape(-1, 63).T]
        even = np.array(columns, np.float32).T.reshape(-1, 21, 3)
        bounded = np.r_[-np.inf, times, np.inf]
        after = np.searchsorted(bounded, wanted - 1e-6)
        even[(bounded[after] - bounded[after - 1] > _BRIDGE_SECONDS) & (bounded[after] - wanted > 1e-6)] = np.nan
        return even * np.array([-1 if self.mirrored else 1, 1, 1], np.float32)


def example_of(
    stream: Iterable[Frame], mirrored: bool, name: str, hands: int | None = None, max_seconds: float = MAX_SECONDS
) -> Array:
    """The example that some tracked frames show, with one or two `hands`; by default, as many as take part.

    A single frame is a photo of a held pose. `name` is what errors call the frames.
    """
    tracked = Tracked.of(stream, mirrored, name, max_seconds)
    frames, first = tracked.frames, active_hands(tracked.frames)
    second = active_hands(
        _with_hands(frame, [hand for hand in frame.hands if hand is not first.get(number)])
        for number, frame in enumerate(frames)
    )
    if not first:
        raise HandspanError(f"{name}: shows no hand")
    chosen = [first, second][: hands or 1 + _takes_part(frames, first, second)]
    times = np.arange(frames[min(first)].time, frames[max(first)].time + 1e-6, 1 / EXAMPLE_FPS)
    if len(frames) == 1:
        times = times.repeat(_PHOTO_SECONDS * EXAMPLE_FPS)
    tracks = [tracked.resampled(hand, times) for hand in chosen]
    if not _is_steady(tracks[0]):
        raise HandspanError(f"{name}: shows no hand steadily for {_LEAST_SECONDS} s or more")
    return np.stack(tracks, axis=1) if len(tracks) > 1 and len(seen(tracks[1])) else tracks[0]


def hands_of(example: Array) -> list[Array]:
    """Each hand's poses (T, 21, 3), the more active first."""
    return list(example.reshape(len(example), -1, 21, 3).swapaxes(0, 1))


def _with_hands(frame: Frame, hands: list[Hand]) -> Frame:
    copy = Frame(None, frame.size, frame.time, frame.index)
    copy.hands = hands
    return copy


def _is_steady(poses: Array) -> bool:
    shown = seen(poses)
    enough = len(shown) >= max(_LEAST_SECONDS * EXAMPLE_FPS, (1 - _MAX_LOST_SHARE) * len(poses))
    return enough and bool(np.median(lengths(shown[:, 9] - shown[:, 0])))


def _takes_part(frames: Sequence[Frame], first: Mapping[int, Hand], second: Mapping[int, Hand]) -> bool:
    tracks = track_activity(frames)
    own, other = ({n: tracks[hand.id][n][1] for n, hand in hands.items()} for hands in (first, second))
    least = _LIVELY_SHARE * np.percentile(list(own.values()), 90)
    lively = [number for number, level in own.items() if level >= least]
    together = sum(other.get(number, -1) > own[number] - _ACTIVITY_MARGIN for number in lively)
    return together >= _TOGETHER_SHARE * len(lively)
