"""Invented gestures. An embedding must have told very many apart, to carry over to a user's."""

from dataclasses import dataclass

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.rotations import from_vector
from handspan.gestures.features import STEPS_PER_SECOND, palm_size
from handspan.training.embedding.training_set import MIRROR, TrainingSet
from handspan.training.gestures.hard_negatives import FINGER_JOINTS

# Orders of poses. A family's members share their poses, so that only order and count tell them apart.
_FAMILIES = ("A", "AA", "AB BA", "AB ABAB", "ABA ABABA", "AB ABC")
_FAMILY_CHANCES = (0.28, 0.2, 0.18, 0.1, 0.18, 0.06)


def _roll(angle: float) -> Array:
    return from_vector(np.array([0, 0, angle])).T.astype(np.float32)


def _random_path(random: np.random.Generator) -> Array:
    """(K, 3) in palms: a stroke, a shake, a corner or a circle."""
    heading, kind = _roll(random.integers(8) * np.pi / 4), random.choice(5, p=(0.55, 0.1, 0.1, 0.1, 0.15))
    turn = np.linspace(0, 2 * np.pi, 13) * random.choice((-1, 1))
    x, y = [
        ([0, 1.3], [0, 0]),
        ([0, 1.2, 0], [0, 0, 0]),
        ([0, 0.9, 0, 0.9, 0], [0] * 5),
        ([0, 1.3, 1.3], [0, 0, turn[2]]),
        (0.8 * np.sin(turn), 0.8 - 0.8 * np.cos(turn)),
    ][kind]
    return np.column_stack([x, y, np.zeros(len(x))]) @ heading


def _along(points: Array, shares: Array) -> Array:
    """`points` (K, ...), evenly spaced from share 0 to 1, at `shares`."""
    place = shares * (len(points) - 1)
    low = place.astype(int).clip(0, max(0, len(points) - 2))
    onward = (place - low).reshape(-1, *[1] * (points.ndim - 1))
    return points[low] + onward * (points[np.minimum(low + 1, len(points) - 1)] - points[low])


@dataclass(frozen=True, eq=False)
class Altered:
    """A recorded action with something changed. It keeps the ways in which real people differ."""

    action: str
    backwards: bool = False
    roll: float = 0.0
    fingers: tuple[int, ...] = (0, 1, 2, 3)
    """Whose movement each finger makes."""
    path: Array | None = None

    @classmethod
    def at_random(cls, material: TrainingSet, random: np.random.Generator) -> "Altered":
        fingers = np.where(random.random(4) < 0.7, random.integers(4, size=4), np.arange(4))
        return cls(
            material.actions[random.integers(len(material.actions))],
            random.random() < 0.4,
            np.pi / 2 * random.choice(4, p=(0.5, 0.2, 0.1, 0.2)),
            tuple(fingers.tolist()) if random.random() < 0.45 else (0, 1, 2, 3),
            _random_path(random) if random.random() < 0.4 else None,
        )

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for those that look the same. Clicks do so backwards, and leave two fingers curled alike."""
        clicks = "click" in self.action
        down = 1 if self.action.endswith("one_finger") else 2
        fingers = tuple(min(finger, down) for finger in self.fingers) if clicks else ()
        path = None if self.path is None else self.path.round(1).tobytes()
        return self.action, self.backwards and not clicks, self.roll, fingers, path

    def applied(self, poses: Array, random: np.random.Generator) -> Array:
        poses = poses[::-1].copy() if self.backwards else poses.copy()
        seen = poses[np.isfinite(poses[:, 0, 0])]
        if not len(seen):
            return poses
        knuckles = poses[:, FINGER_JOINTS[:, :1]]
        poses[:, FINGER_JOINTS] = knuckles + (poses[:, FINGER_JOINTS] - knuckles)[:, self.fingers]
        middle = seen.mean(axis=(0, 1))
        poses = (poses - middle) @ _roll(self.roll) + middle
        if self.path is not None:
            start, end = random.uniform(0.1, 0.35), random.uniform(0.6, 0.9)
            shares = ((np.linspace(0, 1, len(poses)) - start) / (end - start)).clip(0, 1)
            poses += 1.3 * palm_size(seen[len(seen) // 2]) * _along(self.path, shares)[:, None]
        return poses


@dataclass(frozen=True, eq=False)
class Keyed:
    """A hand that passes through some groups of poses, perhaps along a path. With one pose and no path, it is still."""

    groups: tuple[int, ...]
    path: Array | None

    @classmethod
    def family(cls, material: TrainingSet, random: np.random.Generator) -> "list[Keyed]":
        pattern, count = random.choice(_FAMILIES, p=_FAMILY_CHANCES), len(material.groups)
        # Moving gestures mostly start from recorded poses, which come first.
        chosen = [int(random.integers(count if pattern == "A" or random.random() < 0.3 else count // 2))]
        for _ in range(2):
            apart = lengths(material.centres - material.centres[chosen[-1]]).max(axis=1)
            turned = lengths(material.centres[:, [5, 17]] - material.centres[chosen[-1], [5, 17]]).max(axis=1)
            odds = (apart > 0.6) * np.exp(-4 * turned) + 1e-9
            chosen.append(int(random.choice(count, p=odds / odds.sum())))
        travels = pattern == "AA" or (pattern != "A" and random.random() < 0.4)
        paths = [_random_path(random) if travels else None for _ in range(1 + travels)]
        return [
            cls(tuple(chosen[ord(key) - ord("A")] for key in order), path)
            for order in pattern.split()
            for path in paths
        ]

    @property
    def key(self) -> tuple[object, ...]:
        return self.groups, None if self.path is None else self.path.round(1).tobytes()

    def performed(self, material: TrainingSet, left: bool, random: np.random.Generator) -> tuple[Array, int]:
        """Poses about the origin with a palm of size 1, and the step from which it is plain what they are."""
        drawn = {group: random.choice(material.groups[group]) for group in dict.fromkeys(self.groups)}
        keys = np.array([drawn[group] for group in self.groups])
        if left:
            x, y = material.centres[list(self.groups), 9, :2].mean(axis=0)
            # The other hand still points the same way.
            keys = keys * MIRROR @ _roll(np.pi * (abs(x) > abs(y)))
        moves = max(len(keys) - 1, 0 if self.path is None else len(self.path) // 3)
        pace = np.exp(random.normal(0, 0.3)) * STEPS_PER_SECOND
        seconds = random.uniform((0.15, 0), (0.45, 0.25), (len(keys) - 1, 2)) * moves / max(len(keys) - 1, 1)
        knots = np.cumsum([0, random.uniform(0.2, 0.7), *seconds.ravel(), random.uniform(0.2, 0.8)]) * pace
        places = np.r_[np.arange(len(keys)).repeat(2), len(keys) - 1] / max(len(keys) - 1, 1)
        knots[-1] += random.uniform(5, 25) * (not moves)
        steps = np.arange(max(4, int(knots[-1])))
        poses = _along(keys, np.interp(steps, knots, places))
        plain = knots[-3] if moves else 8
        if self.path is not None:
            start, end = knots[1] + random.normal(0, 1), plain + random.normal(0, 1)
            path = self.path @ _roll(random.normal(0, 0.15))
            poses = poses + _along(path, ((steps - start) / max(end - start, 2)).clip(0, 1))[:, None]
        drift = np.cumsum(random.normal(0, random.uniform(0, 0.04), (len(steps), 1, 3)), axis=0) * (1, 1, 0)
        return (poses + drift).astype(np.float32), int(plain)


def invent(material: TrainingSet, altered: int, keyed: int, random: np.random.Generator) -> list[Altered | Keyed]:
    """The recorded actions as they are, then that many altered ones and families of keyed ones, no two alike."""
    inventions: list[Altered | Keyed] = [Altered(action) for action in material.actions]
    inventions += [Altered.at_random(material, random) for _ in range(altered)]
    inventions += [member for _ in range(keyed) for member in Keyed.family(material, random)]
    distinct: dict[object, Altered | Keyed] = {}
    for invention in inventions:
        distinct.setdefault(invention.key, invention)
    return list(distinct.values())
