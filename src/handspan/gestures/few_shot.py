"""Few-shot learning of a gesture: a logistic regression on the embedding, and templates of its examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from handspan.core.arrays import Array, lengths, unit
from handspan.core.rotations import from_vector
from handspan.core.skeleton import PALM
from handspan.core.vocabulary import ACTIONS, GESTURES
from handspan.gestures.embedding import SIZE, Embedding, embedded
from handspan.gestures.examples import EXAMPLE_FPS as EXAMPLE_FPS
from handspan.gestures.examples import hands_of
from handspan.gestures.features import STEPS_PER_SECOND, USUAL_PALM, palm_size, seen
from handspan.gestures.templates import bridged, template_of

STRIDE = EXAMPLE_FPS // STEPS_PER_SECOND
_PACES = (1, 0.75, 1.35)
# The regression's penalty; and the weights of a gesture's examples and of the user's negatives, against all the rest.
_PENALTY, _SHARE, _NEGATIVE_SHARE = 1e-4, 0.05, 0.3
# In steps: a moving example's climax, what is learned from around its end, and how long the network takes to see.
_CLIMAX, _BEFORE, _AFTER, _WARM_UP = 9, 6, 10, 5
# In steps: the longest template of a movement, how far that reaches past the climax, and the template of a pose.
_TEMPLATE, _TEMPLATE_AFTER, _STILL_TEMPLATE = 18, 2, 8
# A shorter example is lengthened to this many steps by holding its first and last poses.
_LEAST_STEPS = 16
# In palms: how far a joint, or the whole hand, strays in the middle of an example that counts as still.
_STILL_JOINT, _STILL_HAND = 0.4, 0.9
_HELD_POSES, _HELD_STEPS = 4, 24
# Rotation vectors under which a static gesture's poses are also learned.
_VIEWS = np.array([(0, 0.25, 0.15), (0.2, -0.25, 0.15), (-0.2, 0.25, -0.15), (0, -0.25, -0.15)])
# The cosine over which two gestures are too alike; it is less if the built-in one fires on the examples too.
_ALIKE, _ALIKE_RIVAL, _TRIALS = 0.75, 0.45, 7
_LATENESS = 0.4
# The user's negative examples are cut into stretches of this many steps, and give at most this many states.
_NEGATIVE_STEPS, _NEGATIVE_STATES = 150, 4000


@dataclass(frozen=True, eq=False)
class TaughtGesture:
    """A taught gesture's examples."""

    name: str
    examples: Sequence[Array]
    """As `example_of` gives them."""
    static: bool
    rivals: tuple[str, ...] = ()
    """The built-in gestures that its examples set off."""

    @cached_property
    def parts(self) -> "list[Part]":
        """One for each hand, from the image's left. It has two if at least half of its examples do."""
        pairs = [hands for hands in map(hands_of, self.examples) if len(hands) == 2]
        if 2 * len(pairs) < len(self.examples):
            return [Part(self, [hands_of(example)[0] for example in self.examples])]
        ordered = [sorted(pair, key=lambda poses: np.nanmedian(poses[:, 0, 0])) for pair in pairs]
        return [Part(self, hand) for hand in zip(*ordered, strict=True)]


@dataclass(frozen=True, eq=False)
class Part:
    """What one hand does in a gesture. Each part has a classifier and templates of its own."""

    lesson: TaughtGesture
    recorded: Sequence[Array]

    @cached_property
    def examples(self) -> list[Array]:
        """Poses (T, 21, 3), from the hand's first frame to its last, and long enough for the embedding."""
        examples = []
        for poses in self.recorded:
            shown = np.flatnonzero(np.isfinite(poses[:, 0, 0]))
            lacking = max(0, STRIDE * _LEAST_STEPS - int(np.ptp(shown))) // 2
            examples.append(np.pad(poses[shown[0] : shown[-1] + 1], ((lacking, lacking), (0, 0), (0, 0)), "edge"))
        return examples

    def templates(self, climaxes: Array) -> list[Array]:
        """`climaxes` has the share of each example at which its movement is complete."""
        whole = [template_of(poses[::STRIDE]) for poses in self.examples]
        if self.lesson.static:
            return [each[(len(each) - _STILL_TEMPLATE) // 2 :][:_STILL_TEMPLATE] for each in whole]
        ends = [round(share * len(each)) + _TEMPLATE_AFTER for share, each in zip(climaxes, whole, strict=True)]
        return [each[: max(end, _CLIMAX)][-_TEMPLATE:] for each, end in zip(whole, ends, strict=True)]


@dataclass(frozen=True, eq=False)
class _States:
    """Rows of the embedding: the gesture in each example, and what is like it and is not."""

    by_example: list[Array]
    wrong: Array
    climaxes: Array

    @property
    def right(self) -> Array:
        return np.concatenate(self.by_example)


def looks_static(examples: Sequence[Array]) -> bool:
    """Whether most hold still through their middle half; the rest may be the hand coming and going."""
    strays = []
    for poses in examples:
        middle = _middle(seen(hands_of(poses)[0]))
        palm = np.median(lengths(middle[:, PALM[1:]] - middle[:, :1]))
        joints = lengths((local := middle - middle[:, :1]) - np.median(local, axis=0)).max(axis=1)
        hand = lengths(middle[:, 9] - np.median(middle[:, 9], axis=0))
        strays.append(np.percentile(np.maximum(joints / _STILL_JOINT, hand / _STILL_HAND), 92) / palm)
    return bool(np.median(strays) < 1)


class Learner:
    """Some lessons, and examples of what is no gesture, as the embedding sees them."""

    def __init__(self, lessons: Sequence[TaughtGesture], negatives: Sequence[Array], embedding: Embedding) -> None:
        self._space = _Space(embedding)
        self._states = {part: self._space.states(part) for lesson in lessons for part in lesson.parts}
        self._negatives = self._space.negative_states(negatives)

    def weights(self) -> Array:
        """Those of `Taught`."""
        space, weights = self._space, np.zeros((SIZE + 1, len(self._states)), np.float32)
        for column, (part, own) in enumerate(self._states.items()):
            like, name = space.built_in_like(own, ()), part.lesson.name
            # Learning that a gesture is not what it plainly is would only stop it from firing.
            same = [name, like] if like and not space.tells_apart(own, like) else [name]
            others = [other.right[:: 1 + len(other.right) // 60] for _, other in self._competitors(part)]
            wrong = np.concatenate([space.usual_but(same), own.wrong, *others])
            slope, bias = _regression((own.right, _SHARE), (wrong, 1), (self._negatives, _NEGATIVE_SHARE))
            weights[:-1, column], weights[-1, column] = slope / space.spread, bias - space.mean @ slope / space.spread
        return weights

    def climaxes(self) -> Array:
        """Those of `Taught`."""
        return np.concatenate([states.climaxes for states in self._states.values()])

    def lookalikes(self, lesson: TaughtGesture) -> list[str]:
        """The other lessons and the built-in gestures that are too like `lesson` to be told from it reliably."""
        if len(lesson.parts) > 1:
            return []
        space, own = self._space, self._states[lesson.parts[0]]
        others = self._competitors(lesson.parts[0])
        names = [name for name, states in others if space.likeness(own.right, states.right) > _ALIKE]
        built_in = space.built_in_like(own, lesson.rivals)
        return [name for name in dict.fromkeys([*names, built_in]) if name and name != lesson.name]

    def _competitors(self, part: Part) -> list[tuple[str, _States]]:
        """The other one-handed gestures, for a one-handed one. Two-handed gestures may share what one hand does."""
        return [
            (other.lesson.name, states)
            for other, states in self._states.items()
            if other is not part and len(other.lesson.parts) == len(part.lesson.parts) == 1
        ]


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
            slope, bias = _regression((np.concatenate(examples[:index] + examples[index + 1 :]), 1), (theirs, 1))
            known += np.mean(left_out @ slope + bias) > 0
        return 2 * known > len(examples)

    def negative_states(self, examples: Sequence[Array]) -> Array:
        hands = [poses[::STRIDE] for example in examples for poses in hands_of(example)]
        cut = [poses[start:][:_NEGATIVE_STEPS] for poses in hands for start in range(0, len(poses), _NEGATIVE_STEPS)]
        if not cut:
            return self.usual[:0]
        rows = np.concatenate(self._embedded(cut))[np.isfinite(np.concatenate(cut)[:, 0, 0])]
        return rows[:: 1 + len(rows) // _NEGATIVE_STATES]

    def states(self, part: Part) -> _States:
        static = part.lesson.static
        played = [
            poses[np.arange(0, len(poses), pace * STRIDE).astype(int)] for poses in part.examples for pace in _PACES
        ]
        held = []
        for poses in part.examples:
            shown = _middle(bridged(poses)) if static else seen(poses)
            chosen = shown[np.linspace(0, len(shown) - 1, _HELD_POSES).astype(int)]
            held += [np.tile(pose, (_HELD_STEPS, 1, 1)) for pose in (_in_other_views(chosen) if static else chosen)]
        states = self._embedded(played + held)
        moving, still = states[: len(played)], [each[_WARM_UP::3] for each in states[len(played) :]]
        if static:
            right = [_middle(each)[_WARM_UP::2] for each in moving]
            pairs = zip(_grouped(right, len(_PACES)), _grouped(still, _HELD_POSES), strict=True)
            return _States(list(map(np.concatenate, pairs)), self.usual[:0], np.ones(len(part.examples)))
        shares = self._climaxes(moving[:: len(_PACES)], played[:: len(_PACES)], np.concatenate(still))
        ends = [round(share * len(each)) for share, each in zip(shares.repeat(len(_PACES)), moving, strict=True)]
        right = [each[max(0, end - _BEFORE) : end + _AFTER] for each, end in zip(moving, ends, strict=True)]
        return _States(_grouped(right, len(_PACES)), np.concatenate(still), shares)

    def _embedded(self, sequences: Sequence[Array]) -> list[Array]:
        return [(each - self.mean) / self.spread for each in embedded(self._embedding.layers, sequences)]

    def _climaxes(self, examples: list[Array], poses: list[Array], still: Array) -> Array:
        """The share of each example at which it is most like the others, and least like a held pose or the usual."""
        directions = [unit(each @ self._whitening) for each in examples]
        plain = unit(np.concatenate([still, self.usual_but(ACTIONS)]) @ self._whitening)
        shares = []
        for own, played in zip(directions, poses, strict=True):
            agreement = sum((own @ other.T).max(axis=1) for other in directions) / len(directions)
            merit = agreement - (own @ plain.T).max(axis=1) + _LATENESS * np.linspace(0, 1, len(own))
            merit[:_WARM_UP] = merit[np.isnan(played[:, 0, 0])] = merit.min()
            windows = np.convolve(merit, np.ones(min(_CLIMAX, len(own))), "valid")
            shares.append(1 - windows[::-1].argmax() / len(own))
        return np.array(shares)


def _grouped(parts: list[Array], count: int) -> list[Array]:
    return [np.concatenate(parts[start : start + count]) for start in range(0, len(parts), count)]


def _middle(rows: Array) -> Array:
    return rows[len(rows) // 4 : len(rows) - len(rows) // 4]


def _in_other_views(poses: Array) -> Array:
    """Each under one of `_VIEWS`, of a usual size and in the middle of the frame, as a photo's hand may not be."""
    centred = (poses - poses.mean(axis=1, keepdims=True)) * USUAL_PALM / palm_size(poses)[:, None, None]
    return (centred @ from_vector(_VIEWS)).astype(np.float32)


def _regression(*groups: tuple[Array, float]) -> tuple[Array, float]:
    """Slope and bias, by Newton's method, from groups of rows and each one's weight. The first are the positives."""
    # The constant input is large, so that the bias is hardly penalised.
    inputs = np.pad(np.concatenate([rows for rows, _ in groups]), ((0, 0), (0, 1)), constant_values=10).astype(
        np.float32
    )
    targets = np.arange(len(inputs)) < len(groups[0][0])
    costs = np.concatenate([np.ones(len(rows), np.float32) * share / max(len(rows), 1) for rows, share in groups])
    weights = np.zeros(SIZE + 1, np.float32)
    for _ in range(12):
        probabilities = 0.5 + 0.5 * np.tanh(inputs @ weights / 2)
        curvatures = costs * probabilities * (1 - probabilities)
        heavy = curvatures > 2e-4 * curvatures.max()
        curvature = (inputs[heavy].T * curvatures[heavy]) @ inputs[heavy] + _PENALTY * np.eye(SIZE + 1)
        weights -= np.linalg.solve(curvature, (costs * (probabilities - targets)) @ inputs + _PENALTY * weights)
    return weights[:-1], 10 * float(weights[-1])
