"""New training sequences, spliced from the recordings' segments.

IPN Hand always alternates pointing and actions, never repeats a gesture and never holds still.
Users do all three, and start and stop the camera anywhere, so the splices do too.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from handspan.core.vocabulary import ACTIONS, GESTURES, IN_A_MIRROR, NO_GESTURE, POINTING, Segment
from handspan.datasets.annotations import FRAME_RATE
from handspan.datasets.ipn import FRAME_SIZE, Recording
from handspan.gestures.features import STEPS_PER_SECOND, in_view
from handspan.gestures.probabilities import AGE_BIN_SECONDS, AGE_BINS
from handspan.training.gestures.repeats import halved

IGNORED = -100
_UNKNOWN = "unknown"
_FINISHED_STEPS = 13
_JUMP_CHANCE = 0.3
_SLOW_POINTING_CHANCE = 0.12
_HALF_CHANCE = 0.35
_REPEAT_CHANCE = 0.15
_PACE_SPREAD, _WAVER = 0.3, 0.35
_BLEND = np.array([0.75, 0.45, 0.2], np.float32)[:, None, None]


@dataclass(frozen=True)
class _Piece:
    poses: NDArray[np.float32]
    gesture: str
    from_its_start: bool = True
    # Holding on after a pointing shape may or may not be pointing.
    may_point: bool = False


@dataclass(frozen=True)
class Example:
    """Poses (T, 21, 3) and the target (T, 3) of each of the network's heads."""

    poses: NDArray[np.float32]
    targets: NDArray[np.int64]


class Corpus:
    """Every segment, as a recording and an index, with poses as the network takes them and labels realigned."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        videos = [replace(r, poses=in_view(r.poses, FRAME_SIZE), segments=r.aligned_segments()) for r in recordings]
        self.segments = [(video, index) for video in videos for index in range(len(video.segments))]
        self.by_subject: dict[str, list[tuple[Recording, int]]] = defaultdict(list)
        for video, index in self.segments:
            self.by_subject[video.subject].append((video, index))
        self.halves = {(video, index): halved(video, video.segments[index]) for video, index in self.segments}


class Splicer:
    """Draws random `Example`s."""

    def __init__(self, corpus: Corpus, random: np.random.Generator) -> None:
        self._corpus, self._random = corpus, random

    def draw(self, steps: int) -> Example:
        """One sequence of `steps` steps, from a cold start."""
        pieces = self._pieces(steps)
        mirrored = self._random.random() < 0.5
        poses = np.concatenate([piece.poses for piece in pieces])[:steps]
        if mirrored:
            poses[..., 0] *= -1
        return Example(poses, _targets(pieces, mirrored)[:steps])

    def _pieces(self, steps: int) -> list[_Piece]:
        random = self._random
        video, index = self._corpus.segments[random.integers(len(self._corpus.segments))]
        pace = float(np.exp(random.normal(0, _PACE_SPREAD)))
        pieces: list[_Piece] = []
        cut = True
        while sum(len(piece.poses) for piece in pieces) < steps:
            half = self._corpus.halves[video, index]
            played = (
                (half, half.segments[0]) if half and random.random() < _HALF_CHANCE else (video, video.segments[index])
            )
            piece, shortened = self._play(*played, pace, cold=not pieces)
            shortened = shortened or played[0] is half
            if (cut or not piece.from_its_start) and pieces:
                piece = _joined(pieces, piece)
            pieces.append(piece)
            cut = self._interrupt(pieces) or shortened
            if piece.gesture in ACTIONS and random.random() < _REPEAT_CHANCE:
                video, index = self._another(video, piece.gesture) or (video, index)
                cut = True
            elif index + 1 == len(video.segments) or random.random() < _JUMP_CHANCE:
                video, index = self._another(video) or (video, index)
                cut = True
            else:
                index += 1
        return pieces

    def _another(self, video: Recording, gesture: str | None = None) -> tuple[Recording, int] | None:
        """A segment by the same person, so that a splice does not swap hands."""
        choices = self._corpus.by_subject[video.subject]
        if gesture:
            choices = [(other, index) for other, index in choices if other.segments[index].gesture == gesture]
        return choices[self._random.integers(len(choices))] if choices else None

    def _play(self, video: Recording, segment: Segment, pace: float, cold: bool) -> tuple[_Piece, bool]:
        """A segment at a wavering speed, and whether its end was cut off."""
        random = self._random
        start, end, gesture = segment.start, segment.end, segment.gesture
        if cold and random.random() < 0.5:
            missed = random.random()
            start += missed * (end - start)
            if gesture in ACTIONS and missed > 0.2:
                gesture = _UNKNOWN if missed < 0.85 else NO_GESTURE
        if gesture in POINTING and random.random() < _SLOW_POINTING_CHANCE:
            steps, speed = random.integers(20, 60), random.uniform(0, 0.3)
            times = np.minimum(
                start + (end - start) * random.uniform(0.2, 0.8) + speed * np.arange(steps) / STEPS_PER_SECOND, end
            )
            return _Piece(poses_at(video.poses, times * FRAME_RATE), gesture, from_its_start=False), True
        # Long pointing and rest teach little for their cost.
        kept = random.uniform(1.5, 5)
        shortened = segment.gesture not in ACTIONS and end - start > kept + 1 and random.random() < 0.7
        natural_end = shortened and random.random() < 0.7
        times = wavering_times(random, start, start + kept if shortened else end, pace)
        poses = poses_at(video.poses, times * FRAME_RATE)
        if natural_end:
            half = len(poses) // 2
            ending = poses_at(video.poses, wavering_times(random, end - kept / 2, end, pace) * FRAME_RATE)
            poses = np.concatenate([poses[:half], blended(poses[half - 1], ending)])
        return _Piece(poses, gesture), shortened and not natural_end

    def _interrupt(self, pieces: list[_Piece]) -> bool:
        """Sometimes hold the last pose, or take the hand away; say whether it did."""
        random, last = self._random, pieces[-1]
        chance = random.random()
        if chance < 0.07:
            steps = int(random.integers(5, 50))
            sway = np.cumsum(random.normal(0, 0.0015, (steps, 1, 3)), axis=0) * (1, 1, 0)
            held = (last.poses[-1] + sway + random.normal(0, 0.0015, (steps, 21, 3))).astype(np.float32)
            pointing = last.gesture in POINTING
            pieces.append(_Piece(held, last.gesture if pointing else NO_GESTURE, may_point=not pointing))
        elif chance < 0.13:
            pieces.append(_Piece(np.full((random.integers(10, 40), 21, 3), np.nan, np.float32), NO_GESTURE))
        return chance < 0.13


def wavering_times(random: np.random.Generator, start: float, end: float, pace: float) -> NDArray[np.float64]:
    """The seconds that each step shows, when a stretch is played at about `pace`."""
    steps = max(2, round((end - start) * STEPS_PER_SECOND / pace / np.exp(random.normal(0, 0.1))))
    knots = random.normal(0, _WAVER, 2 + steps // 10)
    speed = np.exp(np.interp(np.linspace(0, len(knots) - 1, steps), np.arange(len(knots)), knots))
    return start + (end - start) * (np.cumsum(speed) - speed * random.random()) / speed.sum()


def poses_at(poses: NDArray[np.float32], rows: NDArray[np.float64]) -> NDArray[np.float32]:
    """Poses at fractional rows: interpolated, or the nearest where a neighbour has no hand."""
    rows = np.clip(rows, 0, len(poses) - 1.001)
    low = rows.astype(int)
    share = (rows - low).astype(np.float32)[:, None, None]
    between = poses[low] + share * (poses[low + 1] - poses[low])
    return np.where(np.isnan(between), poses[np.rint(rows).astype(int)], between)


def blended(previous: NDArray[np.float32], poses: NDArray[np.float32]) -> NDArray[np.float32]:
    """`poses`, moved and eased so that they go on from the pose `previous`."""
    offset = previous.mean(axis=0) - poses[0].mean(axis=0)
    if np.isnan(offset).any():
        return poses
    # The shift fades too slowly to look like a movement of its own.
    poses = poses + offset * np.exp(-np.arange(len(poses), dtype=np.float32) / 40)[:, None, None]
    poses[: len(_BLEND)] += _BLEND[: len(poses)] * (previous - poses[0])
    return poses


def _joined(pieces: list[_Piece], piece: _Piece) -> _Piece:
    return _Piece(blended(pieces[-1].poses[-1], piece.poses), piece.gesture)


def _targets(pieces: list[_Piece], mirrored: bool) -> NDArray[np.int64]:
    total = sum(len(piece.poses) for piece in pieces)
    targets = np.zeros((total + _FINISHED_STEPS, 3), np.int64)
    pointing, action, age = targets.T
    age[:] = IGNORED
    start = 0
    for piece in pieces:
        end = start + len(piece.poses)
        gesture = IN_A_MIRROR.get(piece.gesture, piece.gesture) if mirrored else piece.gesture
        if gesture in POINTING:
            pointing[start:end] = 1 + GESTURES.index(gesture)
        elif gesture in ACTIONS:
            action[start:end] = 1 + ACTIONS.index(gesture)
            action[end : end + _FINISHED_STEPS] = action[start] + len(ACTIONS)
            seconds = np.arange(end + _FINISHED_STEPS - start) / STEPS_PER_SECOND
            age[start : end + _FINISHED_STEPS] = np.minimum(seconds / AGE_BIN_SECONDS, AGE_BINS - 1)
        elif gesture == _UNKNOWN:
            action[start : end + _FINISHED_STEPS] = IGNORED
        if piece.may_point:
            pointing[start:end] = IGNORED
        start = end
    return targets
