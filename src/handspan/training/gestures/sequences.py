"""New training sequences, spliced from the recordings' segments.

IPN Hand always alternates pointing and actions, never repeats a gesture and never holds still.
Users do all three, and start and stop the camera anywhere, so the splices do too.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError
from handspan.core.rotations import from_vector
from handspan.core.vocabulary import IN_A_MIRROR, NO_GESTURE, Segment
from handspan.datasets.annotations import FRAME_RATE
from handspan.datasets.ipn import FRAME_SIZE, Recording
from handspan.gestures.features import STEPS_PER_SECOND, in_view, seen
from handspan.gestures.probabilities import AGE_BIN_SECONDS, AGE_BINS, IPN_HEADS, Heads
from handspan.training.gestures.hard_negatives import IdleMotion, chattering, closing_fist
from handspan.training.gestures.repeats import halved

IGNORED = -100
# No class can have this name.
_UNKNOWN = ""
_FINISHED_STEPS = 13
_JUMP_CHANCE = 0.3
_SLOW_HOLD_CHANCE = 0.12
_HALF_CHANCE = 0.35
_REPEAT_CHANCE = 0.15
# Of idle motion at a sequence's start and after a segment, and of a fist after a click.
_IDLE_START_CHANCE, _IDLE_CHANCE, _FIST_CHANCE = 0.25, 0.11, 0.2
# Of a sequence seen from the side, which has no throws; of one seen from afar; and of a zoom in slow motion.
_SIDEWAYS_CHANCE, _FAR_CHANCE, _SLOW_ZOOM_CHANCE = 0.12, 0.3, 0.2
# Of a zoom's fingers opening and shutting quickly instead, and of only an action's aftermath following idle motion.
_CHATTER_CHANCE, _AFTERMATH_CHANCE = 0.1, 0.3
# Missing these shares of an action's start makes it unknown, and no gesture.
_MISSED_UNKNOWN, _MISSED_NONE = 0.2, 0.62
_PACE_SPREAD, _WAVER = 0.3, 0.35
_BLEND = np.array([0.75, 0.45, 0.2], np.float32)[:, None, None]


@dataclass(frozen=True)
class _Piece:
    poses: NDArray[np.float32]
    gesture: str
    from_its_start: bool = True
    may_hold: bool | NDArray[np.bool_] = False
    """Whether a held gesture is a fair answer too, for all steps or for each."""
    idle: bool = False


@dataclass(frozen=True)
class Example:
    """Poses (T, 21, 3) and the target (T, 3) of each of the network's heads."""

    poses: NDArray[np.float32]
    targets: NDArray[np.int64]


class Corpus:
    """Every segment, as a recording and an index, with poses as the network takes them and labels realigned."""

    def __init__(self, recordings: Sequence[Recording], heads: Heads = IPN_HEADS) -> None:
        videos = [replace(r, poses=in_view(r.poses, FRAME_SIZE), segments=r.aligned_segments()) for r in recordings]
        self.heads = heads
        self.segments = [(video, index) for video in videos for index in range(len(video.segments))]
        self.by_subject: dict[str, dict[str, list[tuple[Recording, int]]]] = defaultdict(partial(defaultdict, list))
        """Then by gesture."""
        for video, index in self.segments:
            self.by_subject[video.subject][video.segments[index].gesture].append((video, index))
        self.halves = {(v, index): halved(v, v.segments[index]) for v, index in self.segments if heads.mirrors}
        poses = seen(np.concatenate([video.poses[:: 1 + len(video.poses) // 300] for video in videos]))
        if not len(poses):
            raise HandspanError("landmarks: show no hand")
        self.idle = IdleMotion(poses)


class Splicer:
    """Draws random `Example`s."""

    def __init__(self, corpus: Corpus, random: np.random.Generator) -> None:
        self._corpus, self._random = corpus, random

    def draw(self, steps: int) -> Example:
        """One sequence of `steps` steps, from a cold start."""
        random, heads = self._random, self._corpus.heads
        sideways = heads.mirrors and random.random() < _SIDEWAYS_CHANCE
        pieces = self._pieces(steps, sideways)
        mirrored = heads.mirrors and random.random() < 0.5
        poses = np.concatenate([piece.poses for piece in pieces])[:steps]
        if sideways:
            yaw, roll = random.uniform(0.6, 1.4) * random.choice((-1, 1)), random.normal(0, 0.5)
            rotation = from_vector(np.array([0, 0, roll])) @ from_vector(np.array([0, yaw, 0]))
            poses[:] = poses[:, :1] + (poses - poses[:, :1]) @ rotation.T
        if random.random() < _FAR_CHANCE:
            poses[:] = poses * random.uniform(0.25, 0.6) + random.normal(0, 0.12, 3) * (1, 1, 0)
        if mirrored:
            poses[..., 0] *= -1
        return Example(poses, _targets(pieces, heads, mirrored)[:steps])

    def _pieces(self, steps: int, sideways: bool) -> list[_Piece]:
        random, corpus = self._random, self._corpus
        video, index = corpus.segments[random.integers(len(corpus.segments))]
        pace = float(np.exp(random.normal(0, _PACE_SPREAD)))
        pieces: list[_Piece] = []
        cut = True
        while sum(len(piece.poses) for piece in pieces) < steps:
            half = corpus.halves.get((video, index))
            played = (
                (half, half.segments[0]) if half and random.random() < _HALF_CHANCE else (video, video.segments[index])
            )
            idle_start = not pieces and random.random() < _IDLE_START_CHANCE
            missed = 0.0
            if not (pieces or idle_start) and random.random() < 0.5:
                missed = random.random()
            elif (idle_start or (pieces and pieces[-1].idle)) and random.random() < _AFTERMATH_CHANCE:
                missed = random.uniform(_MISSED_NONE, 0.85)
            piece, shortened = self._play(*played, pace, missed)
            if (
                corpus.heads.mirrors
                and piece.gesture.startswith("zoom")
                and random.random() < _CHATTER_CHANCE
                and len(shown := seen(piece.poses))
            ):
                piece, shortened = _Piece(chattering(random, shown), NO_GESTURE, False, may_hold=True), True
            shortened = shortened or played[0] is half
            if sideways and piece.gesture.startswith("throw"):
                piece = replace(piece, gesture=_UNKNOWN)
            if idle_start:
                pieces += self._idle(piece.poses[:4], leaves=False)
            if (cut or not piece.from_its_start) and pieces:
                piece = _joined(pieces, piece)
            pieces.append(piece)
            cut = self._interrupt(pieces) or shortened
            if piece.gesture in corpus.heads.actions and random.random() < _REPEAT_CHANCE:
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
        by_gesture = self._corpus.by_subject[video.subject]
        if not (gesture or self._corpus.heads.mirrors):
            # Users' recordings may be mostly rest, or have rare classes.
            gesture = list(by_gesture)[self._random.integers(len(by_gesture))]
        choices = by_gesture.get(gesture, []) if gesture else [each for found in by_gesture.values() for each in found]
        return choices[self._random.integers(len(choices))] if choices else None

    def _play(self, video: Recording, segment: Segment, pace: float, missed: float) -> tuple[_Piece, bool]:
        """A segment at a wavering speed, without the `missed` share at its start; and whether its end was cut off."""
        random, heads = self._random, self._corpus.heads
        start, end, gesture = segment.start, segment.end, segment.gesture
        start += missed * (end - start)
        if gesture in heads.actions and missed > _MISSED_UNKNOWN:
            gesture = _UNKNOWN if missed < _MISSED_NONE else NO_GESTURE
        if gesture in heads.held and random.random() < _SLOW_HOLD_CHANCE:
            steps, speed = random.integers(20, 60), random.uniform(0, 0.3)
            times = np.minimum(
                start + (end - start) * random.uniform(0.2, 0.8) + speed * np.arange(steps) / STEPS_PER_SECOND, end
            )
            return _Piece(poses_at(video.poses, times * FRAME_RATE), gesture, from_its_start=False), True
        if heads.mirrors and gesture.startswith("zoom") and random.random() < _SLOW_ZOOM_CHANCE:
            pace *= random.uniform(0.35, 0.7)
        # Long pointing and rest teach little for their cost.
        kept = random.uniform(1.5, 5)
        shortened = segment.gesture not in heads.actions and end - start > kept + 1 and random.random() < 0.7
        natural_end = shortened and random.random() < 0.7
        times = wavering_times(random, start, start + kept if shortened else end, pace)
        poses = poses_at(video.poses, times * FRAME_RATE)
        if natural_end:
            half = len(poses) // 2
            ending = poses_at(video.poses, wavering_times(random, end - kept / 2, end, pace) * FRAME_RATE)
            poses = np.concatenate([poses[:half], blended(poses[half - 1], ending)])
        return _Piece(poses, gesture), shortened and not natural_end

    def _interrupt(self, pieces: list[_Piece]) -> bool:
        """Sometimes close the fist, hold the last pose, take the hand away or let it idle; say whether it did."""
        random, heads, count, last = self._random, self._corpus.heads, len(pieces), pieces[-1]
        if heads.mirrors and "click" in last.gesture and random.random() < _FIST_CHANCE:
            pieces += [_Piece(closing_fist(random, pose), NO_GESTURE) for pose in seen(last.poses[-2:])[-1:]]
        chance, last = random.random(), pieces[-1]
        if chance < 0.07:
            steps = int(random.integers(5, 50))
            sway = np.cumsum(random.normal(0, 0.0015, (steps, 1, 3)), axis=0) * (1, 1, 0)
            still = (last.poses[-1] + sway + random.normal(0, 0.0015, (steps, 21, 3))).astype(np.float32)
            held = last.gesture in heads.held
            pieces.append(_Piece(still, last.gesture if held else NO_GESTURE, may_hold=not held))
        elif chance < 0.13:
            pieces.append(_Piece(np.full((random.integers(10, 40), 21, 3), np.nan, np.float32), NO_GESTURE))
        elif chance < 0.13 + _IDLE_CHANCE:
            pieces += self._idle(last.poses[:-5:-1], leaves=True)
        return len(pieces) > count

    def _idle(self, nearest: NDArray[np.float32], leaves: bool) -> list[_Piece]:
        """Idle motion around the first of the `nearest` poses that shows a hand, if any does."""
        pieces = []
        for pose in seen(nearest)[:1]:
            poses, upright = self._corpus.idle.excursion(self._random, pose, leaves, not self._corpus.heads.mirrors)
            pieces.append(_Piece(poses, NO_GESTURE, may_hold=upright, idle=True))
        return pieces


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
    return replace(piece, poses=blended(pieces[-1].poses[-1], piece.poses))


def _targets(pieces: list[_Piece], heads: Heads, mirrored: bool) -> NDArray[np.int64]:
    total = sum(len(piece.poses) for piece in pieces)
    targets = np.zeros((total + _FINISHED_STEPS, 3), np.int64)
    held, action, age = targets.T
    age[:] = IGNORED
    start = 0
    for piece in pieces:
        end = start + len(piece.poses)
        gesture = IN_A_MIRROR.get(piece.gesture, piece.gesture) if mirrored else piece.gesture
        if gesture in heads.held:
            held[start:end] = 1 + heads.held.index(gesture)
        elif gesture in heads.actions:
            action[start:end] = 1 + heads.actions.index(gesture)
            action[end : end + _FINISHED_STEPS] = action[start] + len(heads.actions)
            seconds = np.arange(end + _FINISHED_STEPS - start) / STEPS_PER_SECOND
            age[start : end + _FINISHED_STEPS] = np.minimum(seconds / AGE_BIN_SECONDS, AGE_BINS - 1)
        elif gesture == _UNKNOWN:
            action[start : end + _FINISHED_STEPS] = IGNORED
        held[start:end] = np.where(piece.may_hold, IGNORED, held[start:end])
        start = end
    return targets
