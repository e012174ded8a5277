"""Taught gestures and their file. It keeps the examples, so that any later embedding can learn them again."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError, error_context, error_prefix
from handspan.core.npz import read_versioned, write_arrays
from handspan.core.vocabulary import GESTURES, NO_GESTURE
from handspan.gestures.embedding import SIZE, Embedding, load_embedding
from handspan.gestures.examples import EXAMPLE_FPS, hands_of
from handspan.gestures.examples import MAX_SECONDS as MAX_SECONDS
from handspan.gestures.features import seen
from handspan.gestures.few_shot import Learner, Part, TaughtGesture

MAX_GESTURES, MAX_EXAMPLES, MAX_NAME = 100, 50, 64
MAX_NEGATIVES, MAX_NEGATIVE_SECONDS = 500, 1800
_FORMAT, _VERSION = "handspan taught gestures", 2


def checked_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    if not (0 < len(name) <= MAX_NAME and name.isprintable()) or name.casefold() == NO_GESTURE:
        raise HandspanError(
            f"name: must be 1 to {MAX_NAME} printable characters other than {NO_GESTURE}, not {name[:80]!r}"
        )
    return name.casefold() if name.casefold() in GESTURES else name


@dataclass(frozen=True, eq=False)
class Taught:
    lessons: Sequence[TaughtGesture]
    weights: Array
    """(SIZE + 1, parts): from the embedding's state, and 1, to each part's log-odds."""
    climaxes: Array
    """For each example of each part in turn, the share of it at which its movement is complete."""
    embedding: Embedding
    negatives: Sequence[Array] = ()
    """Examples of what is no gesture."""

    @classmethod
    def of(
        cls, lessons: Sequence[TaughtGesture], embedding: Embedding | None = None, negatives: Sequence[Array] = ()
    ) -> "Taught":
        return cls._learned(lessons, embedding or load_embedding(), negatives)[0]

    @classmethod
    def _learned(
        cls, lessons: Sequence[TaughtGesture], embedding: Embedding, negatives: Sequence[Array]
    ) -> tuple["Taught", Learner | None]:
        _check_counts(lessons, negatives)
        if not lessons:
            return cls(lessons, np.zeros((SIZE + 1, 0), np.float32), np.zeros(0), embedding, negatives), None
        learner = Learner(lessons, negatives, embedding)
        return cls(lessons, learner.weights(), learner.climaxes(), embedding, negatives), learner

    def with_lesson(self, lesson: TaughtGesture) -> tuple["Taught", list[str]]:
        """These and `lesson`, which replaces any of its name; and the gestures that it is too like."""
        lessons = [*(each for each in self.lessons if each.name != lesson.name), lesson]
        taught, learner = self._learned(lessons, self.embedding, self.negatives)
        assert learner
        return taught, learner.lookalikes(lesson)

    def without(self, lesson: TaughtGesture) -> "Taught":
        return Taught.of([other for other in self.lessons if other is not lesson], self.embedding, self.negatives)

    @property
    def names(self) -> list[str]:
        return [lesson.name for lesson in self.lessons]

    @cached_property
    def parts(self) -> list[Part]:
        return [part for lesson in self.lessons for part in lesson.parts]

    def find(self, name: str) -> TaughtGesture | None:
        """Whatever its letter case."""
        return next((each for each in self.lessons if each.name.casefold() == checked_name(name).casefold()), None)

    def save(self, path: Path) -> None:
        examples = [*(example for lesson in self.lessons for example in lesson.examples), *self.negatives]
        hands = list(map(hands_of, examples))
        arrays = {
            "names": np.array(self.names, str),
            "static": np.array([lesson.static for lesson in self.lessons], bool),
            "rivals": np.array([" ".join(lesson.rivals) for lesson in self.lessons], str),
            "examples": np.array([len(lesson.examples) for lesson in self.lessons], int),
            "negatives": len(self.negatives),
            "frames": np.array(list(map(len, examples)), int),
            "hands": np.array(list(map(len, hands)), int),
            "poses": np.concatenate([np.zeros((0, 21, 3), np.float32), *(poses for each in hands for poses in each)]),
            "weights": self.weights,
            "climaxes": self.climaxes,
            "embedding": self.embedding.digest,
        }
        write_arrays(path, {"format": _FORMAT, "version": _VERSION, **arrays})

    @classmethod
    def load(cls, path: Path) -> "Taught":
        arrays = read_versioned(path, _FORMAT, _VERSION, "a file of gestures from `handspan teach`", oldest=1)
        with error_context(path, "is damaged", LookupError, ValueError, TypeError, AttributeError), error_prefix(path):
            lessons, negatives = _lessons(arrays)
            _check_counts(lessons, negatives)
            weights, climaxes = arrays["weights"].astype(np.float32), arrays.get("climaxes", np.zeros(0)).astype(float)
            stored = cls(lessons, weights, climaxes, load_embedding(), negatives)
            usable = weights.shape == (SIZE + 1, len(stored.parts)) and np.isfinite(weights).all()
            timed = climaxes.shape == (sum(len(part.recorded) for part in stored.parts),)
            timed &= bool(((climaxes > 0) & (climaxes <= 1)).all())
            current = str(arrays["embedding"]) == stored.embedding.digest
            return stored if usable and timed and current else cls.of(lessons, negatives=negatives)


def _lessons(arrays: dict[str, Array]) -> tuple[list[TaughtGesture], list[Array]]:
    """And the negative examples. Version 1 has none of those, and one hand in each example."""
    frames, counts, poses = arrays["frames"], arrays["examples"], arrays["poses"].astype(np.float32)
    hands, total = arrays.get("hands", np.ones_like(frames)), counts.sum() + int(arrays.get("negatives", 0))
    whole = poses.shape == (frames @ hands, 21, 3) and np.isin(hands, (1, 2)).all()
    counted = counts.sum() <= total == len(frames) <= MAX_GESTURES * MAX_EXAMPLES + MAX_NEGATIVES
    if not (whole and counted and (frames > 1).all() and (counts > 0).all()) or (np.abs(poses) > 100).any():
        raise ValueError("its examples do not add up")
    poses[np.isnan(poses).any(axis=(1, 2))] = np.nan
    tracks = np.split(poses, np.cumsum(frames.repeat(hands)))[:-1]
    if not all(len(seen(track)) for track in tracks):
        raise ValueError("an example shows no hand")
    unread = iter(tracks)
    examples = (next(unread) if count == 1 else np.stack([next(unread), next(unread)], axis=1) for count in hands)
    columns = zip(*(arrays[key].tolist() for key in ("names", "static", "rivals", "examples")), strict=True)
    lessons = [
        TaughtGesture(checked_name(name), [next(examples) for _ in range(count)], bool(static), tuple(rivals.split()))
        for name, static, rivals, count in columns
    ]
    return lessons, list(examples)


def _check_counts(lessons: Sequence[TaughtGesture], negatives: Sequence[Array]) -> None:
    if len(lessons) > MAX_GESTURES:
        raise HandspanError(f"gestures: {len(lessons)} is over the limit of {MAX_GESTURES}")
    for lesson in lessons:
        if len(lesson.examples) > MAX_EXAMPLES or max(map(len, lesson.examples)) > MAX_SECONDS * EXAMPLE_FPS + 1:
            raise HandspanError(f"{lesson.name}: is over the limit of {MAX_EXAMPLES} examples of {MAX_SECONDS} s each")
    if len(negatives) > MAX_NEGATIVES or sum(map(len, negatives)) > MAX_NEGATIVE_SECONDS * EXAMPLE_FPS + 1:
        limit = f"{MAX_NEGATIVES} examples, or {MAX_NEGATIVE_SECONDS // 60} minutes in all"
        raise HandspanError(f"{NO_GESTURE}: is over the limit of {limit}")
