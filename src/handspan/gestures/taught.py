"""Taught gestures and their file. It keeps the examples, so that any later embedding can learn them again."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError, error_context, error_prefix
from handspan.core.npz import read_versioned, write_arrays
from handspan.core.vocabulary import GESTURES, NO_GESTURE
from handspan.gestures.embedding import SIZE, Embedding, load_embedding
from handspan.gestures.few_shot import EXAMPLE_FPS, Learner, Lesson

MAX_GESTURES, MAX_EXAMPLES, MAX_NAME, MAX_SECONDS = 100, 50, 64, 30
_FORMAT, _VERSION = "handspan taught gestures", 1


def checked_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    if not (0 < len(name) <= MAX_NAME and name.isprintable()) or name.casefold() == NO_GESTURE:
        raise HandspanError(
            f"name: must be 1 to {MAX_NAME} printable characters other than {NO_GESTURE}, not {name[:80]!r}"
        )
    return name.casefold() if name.casefold() in GESTURES else name


@dataclass(frozen=True, eq=False)
class Taught:
    lessons: Sequence[Lesson]
    weights: Array
    """(SIZE + 1, lessons): from the embedding's state, and 1, to each gesture's log-odds."""
    embedding: Embedding

    @classmethod
    def of(cls, lessons: Sequence[Lesson], embedding: Embedding | None = None) -> "Taught":
        _check_counts(lessons)
        embedding = embedding or load_embedding()
        weights = Learner(lessons, embedding).weights() if lessons else np.zeros((SIZE + 1, 0), np.float32)
        return cls(lessons, weights, embedding)

    def with_lesson(self, lesson: Lesson) -> tuple["Taught", list[str]]:
        """These and `lesson`, which replaces any of its name; and the gestures that it is too like."""
        lessons = [*(each for each in self.lessons if each.name != lesson.name), lesson]
        _check_counts(lessons)
        learner = Learner(lessons, self.embedding)
        return Taught(lessons, learner.weights(), self.embedding), learner.lookalikes(lesson)

    @property
    def names(self) -> list[str]:
        return [lesson.name for lesson in self.lessons]

    def find(self, name: str) -> Lesson | None:
        """Whatever its letter case."""
        return next((each for each in self.lessons if each.name.casefold() == checked_name(name).casefold()), None)

    def save(self, path: Path) -> None:
        examples = [example for lesson in self.lessons for example in lesson.examples]
        arrays = {
            "names": np.array(self.names, str),
            "static": np.array([lesson.static for lesson in self.lessons], bool),
            "rivals": np.array([" ".join(lesson.rivals) for lesson in self.lessons], str),
            "examples": np.array([len(lesson.examples) for lesson in self.lessons], int),
            "frames": np.array(list(map(len, examples)), int),
            "poses": np.concatenate([np.zeros((0, 21, 3), np.float32), *examples]),
            "weights": self.weights,
            "embedding": self.embedding.digest,
        }
        write_arrays(path, {"format": _FORMAT, "version": _VERSION, **arrays})

    @classmethod
    def load(cls, path: Path) -> "Taught":
        arrays = read_versioned(path, _FORMAT, _VERSION, "a file of gestures from `handspan teach`")
        with error_context(path, "is damaged", LookupError, ValueError, TypeError, AttributeError), error_prefix(path):
            lessons = _lessons(arrays)
            _check_counts(lessons)
            weights, embedding = arrays["weights"].astype(np.float32), load_embedding()
            usable = weights.shape == (SIZE + 1, len(lessons)) and np.isfinite(weights).all()
            current = str(arrays["embedding"]) == embedding.digest
            return cls(lessons, weights, embedding) if usable and current else cls.of(lessons)


def _lessons(arrays: dict[str, Array]) -> list[Lesson]:
    frames, counts, poses = arrays["frames"], arrays["examples"], arrays["poses"].astype(np.float32)
    whole = poses.shape == (frames.sum(), 21, 3) and counts.sum() == len(frames) <= MAX_GESTURES * MAX_EXAMPLES
    if not (whole and (frames > 1).all() and (counts > 0).all()) or (np.abs(poses) > 100).any():
        raise ValueError("its examples do not add up")
    examples = iter(np.split(poses, np.cumsum(frames)))
    columns = zip(*(arrays[key].tolist() for key in ("names", "static", "rivals", "examples")), strict=True)
    return [
        Lesson(checked_name(name), [next(examples) for _ in range(count)], bool(static), tuple(rivals.split()))
        for name, static, rivals, count in columns
    ]


def _check_counts(lessons: Sequence[Lesson]) -> None:
    if len(lessons) > MAX_GESTURES:
        raise HandspanError(f"gestures: {len(lessons)} is over the limit of {MAX_GESTURES}")
    for lesson in lessons:
        if len(lesson.examples) > MAX_EXAMPLES or max(map(len, lesson.examples)) > MAX_SECONDS * EXAMPLE_FPS + 1:
            raise HandspanError(f"{lesson.name}: is over the limit of {MAX_EXAMPLES} examples of {MAX_SECONDS} s each")
