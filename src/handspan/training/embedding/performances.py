"""Streams of invented gestures, with pointing and rest between them."""

import numpy as np

from handspan.core.arrays import Array
from handspan.core.vocabulary import NO_GESTURE, POINTING
from handspan.datasets.annotations import FRAME_RATE
from handspan.gestures.features import palm_size
from handspan.training.embedding.synthetic_classes import Altered, Keyed, invent
from handspan.training.embedding.training_set import TrainingSet
from handspan.training.gestures.sequences import IGNORED, blended, poses_at, wavering_times

_BETWEEN = (NO_GESTURE, *POINTING)
_ALTERED, _KEYED = 600, 650
# How often a gesture is a recorded one as it is, an altered one, or a keyed one.
_SHARES = (0.12, 0.48, 0.4)
# A gesture is remembered for this many steps after it; a recorded one is plain after this share of it.
_REMEMBERED, _PLAIN = 5, 0.7


class Performer:
    """Its classes are rest, the two kinds of pointing, and the inventions."""

    def __init__(self, material: TrainingSet, random: np.random.Generator) -> None:
        self._material, self._inventions = material, invent(material, _ALTERED, _KEYED, random)
        self.classes = len(_BETWEEN) + len(self._inventions)
        kinds = np.array([1 + isinstance(invention, Keyed) for invention in self._inventions])
        kinds[: len(material.actions)] = 0
        odds = np.take(_SHARES, kinds) / np.bincount(kinds)[kinds]
        self._bounds = np.cumsum(odds)[:-1] / odds.sum()

    def draw(self, steps: int, random: np.random.Generator) -> tuple[Array, Array]:
        """One person's poses (steps, 21, 3), and the class of each step."""
        person = self._material.subjects[random.integers(len(self._material.subjects))], random.random() < 0.3
        pace = float(np.exp(random.normal(0, 0.25)))
        poses, targets = np.full((random.integers(1, 5), 21, 3), np.nan, np.float32), np.full(steps + 200, IGNORED)
        while (start := len(poses)) < steps:
            between = start > 5 and targets[start] != IGNORED if random.random() < 0.7 else random.random() < 0.3
            if between:
                label = int(random.integers(len(_BETWEEN)))
                piece, plain = self._recorded(person, _BETWEEN[label], pace, random, random.uniform(0.6, 2)), 10
            else:
                label = len(_BETWEEN) + int(np.searchsorted(self._bounds, random.random()))
                piece, plain = self._invented(self._inventions[label - len(_BETWEEN)], person, pace, poses[-1], random)
            poses = np.concatenate([poses, blended(poses[-1], piece)])
            targets[start + plain : len(poses) + _REMEMBERED * (not between)] = label
        return poses[:steps], targets[:steps]

    def _invented(
        self,
        invention: Altered | Keyed,
        person: tuple[str, bool],
        pace: float,
        last: Array,
        random: np.random.Generator,
    ) -> tuple[Array, int]:
        if isinstance(invention, Altered):
            poses = invention.applied(self._recorded(person, invention.action, pace, random), random)
            return poses, int(_PLAIN * len(poses))
        poses, plain = invention.performed(self._material, person[1], random)
        size = np.float32(0.17 if np.isnan(last[0, 0]) else palm_size(last))
        return size * (poses - poses[0].mean(axis=0)), plain

    def _recorded(
        self, person: tuple[str, bool], gesture: str, pace: float, random: np.random.Generator, longest: float = np.inf
    ) -> Array:
        segments = self._material.segments
        choices = segments.get((*person, gesture)) or [
            each for key, found in segments.items() if key[2] == gesture for each in found
        ]
        if not choices:
            return np.full((4, 21, 3), np.nan, np.float32)
        poses, segment = choices[random.integers(len(choices))]
        start = segment.start + random.random() * max(0, segment.end - segment.start - longest)
        return poses_at(poses, FRAME_RATE * wavering_times(random, start, min(segment.end, start + longest), pace))
