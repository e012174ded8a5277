"""Learning a gesture from a few examples: a logistic regression on the embedding, against all else that hands do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from handspan.core.arrays import Array, lengths, unit
from handspan.core.skeleton import PALM
from handspan.core.vocabulary import ACTIONS, GESTURES
from handspan.gestures.embedding import SIZE, Embedding, embedded
from handspan.gestures.features import STEPS_PER_SECOND

EXAMPLE_FPS = 30
_PACES = (1, 0.75, 1.35)
# The regression's penalty, and the weight of a gesture's examples against all the rest.
_PENALTY, _SHARE = 1e-4, 0.05
# In steps: a moving example's climax, what is learned from around its end, and how long the network takes to see.
_CLIMAX, _BEFORE, _AFTER, _WARM_UP = 9, 6, 10, 5
# In palms: how far a joint, or the whole hand, strays in the middle of an example that counts as still.
_STILL_JOINT, _STILL_HAND = 0.4, 0.9
_HELD_POSES, _HELD_STEPS = 4, 24
# The cosine over which two gestures are too alike; it is less if the built-in one fires on the examples too.
_ALIKE, _ALIKE_RIVAL, _TRIALS = 0.75, 0.45, 7
_LATENESS = 0.4


@dataclass(frozen=True, eq=False)
class Lesson:
    name: str
    examples: Sequence[Array]
    """Each is poses (T, 21, 3) as `in_view` gives them, at `EXAMPLE_FPS`, from the hand's first frame to its last."""
    static: bool
    rivals: tuple[str, ...] = ()
    """The built-in gestures that its examples set off."""


@dataclass(frozen=True, eq=False)
class _States:
    """Rows of the embedding: the gesture in each example, and what is like it and is not."""

    by_example: list[Array]
    wrong: Array

    @property
    def right(self) -> Array:
        return np.concatenate(self.by_example)


def looks_static(examples: Sequence[Array]) -> bool:
    """Whether most hold still through their middle half; the rest may be the hand coming and going."""
    strays = []
    for poses in examples:
        middle = _seen(_middle(poses))
        palm = np.median(lengths(middle[:, PALM[1:]] - middle[:, :1]))
        joints = lengths((local := middle - middle[:, :1]) - np.median(local, axis=0)).max(axis=1)
        hand = lengths(middle[:, 9] - np.median(middle[:, 9], axis=0))
        strays.append(np.percentile(np.maximum(joints / _STILL_JOINT, hand / _STILL_HAND), 92) / palm)
    return bool(np.median(strays) < 1)


class Learner:
    """Some lessons, as the embedding sees them."""

    def __init__(self, lessons: Sequence[Lesson], embedding: Embedding) -> None:
        self._space = _Space(embedding)
        self._states = {lesson: self._space.states(lesson) for lesson in lessons}

    def weights(self) -> Array:
        """Those of `Taught`."""
        space, weights = self._space, np.zeros((SIZE + 1, len(self._states)), np.float32)
        for column, (lesson, own) in enumerate(self._states.items()):
            like = space.built_in_like(own, ())
            # Learning that a gesture is not what it plainly is would only stop it from firing.
            same = [lesson.name, like] if like and not space.tells_apart(own, like) else [lesson.name]
            others = [other.right[:: 1 + len(other.right) // 60] for other in self._states.values() if other is not own]
            slope, bias = _regression(own.right, np.concatenate([space.usual_but(same), own.wrong, *others]), _SHARE)
            weights[:-1, column], weights[-1, column] = slope / space.spread, bias - space.mean @ slope / space.spread
        return weights

    def lookalikes(self, lesson: Lesson) -> list[str]:
        """The other lessons and the built-in gestures that are too like `lesson` to be told from it reliably."""
        space, own = self._space, self._states[lesson]
        names = [
            other.name for other, states in self._states.items() if space.likeness(own.right, states.right) > _ALIKE
        ]
        built_in = space.built_in_like(own, lesson.rivals)
        return [name for name in dict.fromkeys([*names, built_in]) if name and name != lesson.name]


class _Space:
    """The embedding, centred and scaled by its usual states."""

    def __init__(self, embedding: Embedding) -> None:
        self._embedding = embedding
        self.mean, self.spread = embedding.usual.mean(axis=0), np.sqrt(embedding.usual.var(axis=0).sum())
        self.usual = (embedding.usual - self.mean) / self.spread
        variances, axes = np.linalg.eigh(self.usual.T @ self.usual / len(self.usual))
        self._whitening = axes / np.sqrt(variances + 4 * variances.mean())

    def likeness(self, one: Array, other: Array) -> float:
        return float(unit(one.mean(axis=0) @ self._whitening) @ unit(other.mean(axis=0) @ self._whitening))

    def usual_but(self, gestures: Sequence[str]) -> Array:
        return self.usual[~np.isin(self._embedding.usual_gestures, gestures)]

    def built_in_like(self, states: _States, rivals: Sequence[str]) -> str | None:
        """The likest built-in gesture, if it is too alike."""
        usual = {name: self.usual[self._embedding.usual_gestures == name] for name in GESTURES}
        alike = {name: self.likeness(states.right, rows) for name, rows in usual.items() if len(rows)}
        name = max(alike, key=alike.__getitem__)
        return name if alike[name] > (_ALIKE_RIVAL if name in rivals else _ALIKE) else None

    def tells_apart(self, states: _States, built_in: str) -> bool:
        """Whether most examples, each left out in turn, are still known from that gesture."""
        examples, theirs = states.by_example[:_TRIALS], self.usual[self._embedding.usual_gestures == built_in][:300]
        known = 0
        for index, left_out in enumerate(examples if len(examples) > 1 else ()):
            slope, bias = _regression(np.concatenate(examples[:index] + examples[index + 1 :]), theirs, 1)
            known += np.mean(left_out @ slope + bias) > 0
        return 2 * known > len(examples)

    def states(self, lesson: Lesson) -> _States:
        strides = [pace * EXAMPLE_FPS / STEPS_PER_SECOND for pace in _PACES]
        played = [
            poses[np.arange(0, len(poses), stride).astype(int)] for poses in lesson.examples for stride in strides
        ]
        held = [
            np.tile(pose, (_HELD_STEPS, 1, 1))
            for poses in lesson.examples
            for seen in [_seen(_middle(poses) if lesson.static else poses)]
            for pose in seen[np.linspace(0, len(seen) - 1, _HELD_POSES).astype(int)]
        ]
        states = [(each - self.mean) / self.spread for each in embedded(self._embedding.layers, played + held)]
        moving, still = states[: len(played)], [each[_WARM_UP::3] for each in states[len(played) :]]
        if lesson.static:
            right = [_middle(each)[_WARM_UP::2] for each in moving]
            pairs = zip(_grouped(right, len(_PACES)), _grouped(still, _HELD_POSES), strict=True)
            return _States(list(map(np.concatenate, pairs)), self.usual[:0])
        shares = self._climaxes(moving[:: len(_PACES)], played[:: len(_PACES)], np.concatenate(still))
        ends = [round(share * len(each)) for share, each in zip(shares.repeat(len(_PACES)), moving, strict=True)]
        right = [each[max(0, end - _BEFORE) : end + _AFTER] for each, end in zip(moving, ends, strict=True)]
        return _States(_grouped(right, len(_PACES)), np.concatenate(still))

    def _climaxes(self, examples: list[Array], poses: list[Array], still: Array) -> Array:
        """The share of each example at which it is most like the others, and least like a held pose or the usual."""
        directions = [unit(each @ self._whitening) for each in examples]
        plain = unit(np.concatenate([still, self.usual_but(ACTIONS)]) @ self._whitening)
        shares = []
        for own, seen in zip(directions, poses, strict=True):
            agreement = sum((own @ other.T).max(axis=1) for other in directions) / len(directions)
            merit = agreement - (own @ plain.T).max(axis=1) + _LATENESS * np.linspace(0, 1, len(own))
            merit[:_WARM_UP] = merit[np.isnan(seen[:, 0, 0])] = merit.min()
            windows = np.convolve(merit, np.ones(min(_CLIMAX, len(own))), "valid")
            shares.append(1 - windows[::-1].argmax() / len(own))
        return np.array(shares)


def _grouped(parts: list[Array], count: int) -> list[Array]:
    return [np.concatenate(parts[start : start + count]) for start in range(0, len(parts), count)]


def _middle(rows: Array) -> Array:
    return rows[len(rows) // 4 : len(rows) - len(rows) // 4]


def _seen(poses: Array) -> Array:
    return poses[~np.isnan(poses[:, 0, 0])]


def _regression(right: Array, wrong: Array, share: float) -> tuple[Array, float]:
    """Slope and bias, by Newton's method. The constant input is large, so that the bias is hardly penalised."""
    inputs = np.pad(np.concatenate([right, wrong]), ((0, 0), (0, 1)), constant_values=10).astype(np.float32)
    targets = np.arange(len(inputs)) < len(right)
    costs = np.where(targets, share / len(right), 1 / len(wrong)).astype(np.float32)
    weights = np.zeros(SIZE + 1, np.float32)
    for _ in range(12):
        probabilities = 0.5 + 0.5 * np.tanh(inputs @ weights / 2)
        curvatures = costs * probabilities * (1 - probabilities)
        heavy = curvatures > 2e-4 * curvatures.max()
        curvature = (inputs[heavy].T * curvatures[heavy]) @ inputs[heavy] + _PENALTY * np.eye(SIZE + 1)
        weights -= np.linalg.solve(curvature, (costs * (probabilities - targets)) @ inputs + _PENALTY * weights)
    return weights[:-1], 10 * float(weights[-1])
