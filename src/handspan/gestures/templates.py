"""Template matching by dynamic time warping: how closely a hand has just retraced a taught gesture's examples.

The embedding ignores how far and how exactly a hand moves, so that it carries over between people. This does not.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.skeleton import TIPS, WRIST
from handspan.gestures.features import describe, seen

_JOINTS = np.array([WRIST, 5, 17, *TIPS])
_COLUMNS = (np.arange(3)[:, None] * 21 + _JOINTS).ravel()
# Of the hand's shape, its travel, and the change of its shape.
_SHAPE_WEIGHT, _TRAVEL_WEIGHT, _CHANGE_WEIGHT = 1.2, 1.1, 0.7
# In palms a step: slower movement is mostly jitter.
_JITTER = 0.05
# What a step at half or double speed costs, and for how many steps a match counts.
_WARP_COST, _MEMORY_STEPS = 0.1, 6
# A match is the mean of this many nearest templates.
_NEIGHBOURS = 2
_NO_MATCH = 10.0
_TRIALS = 7


def motion_features(described: Array) -> Array:
    """Of each of some consecutive steps (T, D) from `describe`, but the first."""
    shapes = described[:, _COLUMNS] / np.float32(len(_JOINTS) ** 0.5)
    travel = np.diff(described[:, -3:-1], axis=0) / described[1:, -1:]
    parts = [
        _SHAPE_WEIGHT * shapes[1:],
        _TRAVEL_WEIGHT * _damped(travel),
        _CHANGE_WEIGHT * _damped(np.diff(shapes, axis=0)),
    ]
    return np.concatenate(parts, axis=1)


def template_of(poses: Array) -> Array:
    """From poses (T, 21, 3), a step apart, some of which show a hand. A lost hand is taken to keep still."""
    return motion_features(describe(np.concatenate([seen(poses)[:1], bridged(poses)])))


def bridged(poses: Array) -> Array:
    """`poses` with each gap filled by the pose before it, or at the start by the first."""
    shown = np.isfinite(poses[:, 0, 0])
    return poses[np.maximum.accumulate(np.where(shown, np.arange(len(poses)), shown.argmax()))]


class Templates:
    """Each gesture's templates, padded into one array."""

    def __init__(self, by_gesture: Sequence[Sequence[Array]]) -> None:
        templates = [template for own in by_gesture for template in own]
        self.last = np.array([len(template) - 1 for template in templates])
        self.features = np.array([np.pad(each, ((0, self.last.max() + 1 - len(each)), (0, 0))) for each in templates])
        counts = np.array(list(map(len, by_gesture)))[:, None]
        places = np.arange(counts.max())
        self.rows = np.where(places < counts, np.cumsum(counts)[:, None] - counts + places, len(templates))
        """(gestures, N): each one's rows of `features`, then a number past the last row."""
        self.neighbours = np.minimum(counts[:, 0], _NEIGHBOURS)


class Matcher:
    """Subsequence warping of one hand against all templates, at half to double their speed."""

    def __init__(self, templates: Templates) -> None:
        self._templates = templates
        self._last_seen: Array | None = None
        # Two columns before each template's first, so that a match may start at any step.
        self._costs = np.full((len(templates.features), templates.features.shape[1] + 2), np.inf, np.float32)
        self._costs[:, :2] = 0
        self._earlier_costs = self._costs
        self._recent = deque([np.full(len(templates.rows), _NO_MATCH)], _MEMORY_STEPS)

    def step(self, pose: Array) -> Array:
        """Each gesture's least distance lately, after a pose (21, 3) that is NaN if the hand was not seen."""
        now = self._last_seen if np.isnan(pose[0, 0]) else describe(pose[None])
        if now is None:
            return self._recent[-1]
        before, self._last_seen = now if self._last_seen is None else self._last_seen, now
        return self.advance(motion_features(np.concatenate([before, now]))[0])

    def advance(self, features: Array) -> Array:
        """The same, from the step's `motion_features`."""
        templates, before = self._templates, self._costs
        apart = lengths(templates.features - features)
        faster = before[:, :-2].copy()
        faster[:, 1:] += apart[:, :-1]
        warped = np.minimum(faster, self._earlier_costs[:, 1:-1]) + _WARP_COST
        self._earlier_costs, self._costs = before, before.copy()
        self._costs[:, 2:] = apart + np.minimum(before[:, 1:-1], warped)
        whole = self._costs[np.arange(len(apart)), templates.last + 2] / (templates.last + 1)
        nearest = np.sort(np.append(whole, np.inf)[templates.rows], axis=1).clip(max=_NO_MATCH).cumsum(axis=1)
        self._recent.append(nearest[np.arange(len(nearest)), templates.neighbours - 1] / templates.neighbours)
        return np.minimum.reduce(self._recent)


def spread(templates: Sequence[Array]) -> float:
    """The usual distance of one of a gesture's templates from its others; 0 if it has only one."""
    templates, distances = list(templates[:_TRIALS]), []
    for index, left_out in enumerate(templates if len(templates) > 1 else ()):
        matcher = Matcher(Templates([templates[:index] + templates[index + 1 :]]))
        distances.append(min(matcher.advance(row)[0] for row in np.pad(left_out, ((6, 2), (0, 0)), "edge")))
    return float(np.median(distances or [0]))


def _damped(changes: Array) -> Array:
    """About the square root of their lengths, so that direction counts for more than speed."""
    return changes / np.sqrt(lengths(changes) + _JITTER)[:, None]
