"""The detection and orientation stages of Xu and Cheng's Hough forest (2013), which other methods use too."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from handspan.baselines.depth.crops import Scene, mode, pixels_under, points_at, some_pixels
from handspan.baselines.depth.fairness import OneHand, completed
from handspan.baselines.depth.forest import Forest
from handspan.baselines.depth.training_set import Stored, TrainingSet, parts
from handspan.core.arrays import Array, lengths
from handspan.core.parallel import forked_map
from handspan.depth.windows import Windows
from handspan.model.posture import Posture
from handspan.training.depth.examples import CLEAR, Places, headings

_PATCH, _SIDE, _SPACING = 24, 48, 0.05
_CANDIDATES, _VOTERS, _LEAST_SCORE = 5, 80, 0.2
# The patch forest's ranking is evidence too, so a candidate's score is discounted by its rank.
_DOUBT_A_RANK = 0.9
_WAYS_UP = np.array([(np.sin(turn), np.cos(turn), 0) for turn in np.arange(6) * np.pi / 3])


def train_detector(training_set: TrainingSet) -> Stored:
    """Two forests, whose leaves hold their share of hands, then their votes multiplied by that share."""
    random, count = training_set.random, training_set.count(120_000)
    hands, joints = _hands(training_set, count, _PATCH, 0.028)
    pictures = np.concatenate([hands, training_set.others(training_set.frames.off_hands, 2 * count, _PATCH, random)])
    targets = np.pad(np.column_stack([np.ones(count), 2 * joints.mean(axis=1)]), ((0, 2 * count), (0, 0)))
    patches = training_set.forest(pictures, pixels_under(np.zeros((3 * count, 2)), _PATCH), targets, 8, 5)

    forest, frames = Forest(patches), range(0, len(training_set.frames.centres), 2)
    found = forked_map(lambda index: _candidates(forest, training_set.scene(index)), frames, training_set.workers)
    lures = Places(np.repeat(frames, list(map(len, found))), np.concatenate(found))
    lures, count = lures[training_set.frames.nearest_hand(lures)[1] > 0.7 * CLEAR], count // 4
    (hands, joints), voters = _hands(training_set, 2 * count, _SIDE, 0.018), 20
    pictures = np.concatenate([hands, training_set.others(lures, 2 * count, _SIDE, random)])
    pixels = some_pixels(pictures, voters, random)
    points, joints = points_at(pictures, pixels[: len(hands) * voters]), joints.repeat(voters, axis=0)
    votes = np.column_stack([np.ones(len(points)), 2 * (joints.mean(axis=1) - points), headings(joints)[:, :2]])
    targets = np.pad(votes * (parts(points, joints) < 21)[:, None], ((0, 2 * count * voters), (0, 0)))
    return {"patches": patches, "pixels": training_set.forest(pictures, pixels, targets, 4, 8)}


def _hands(training_set: TrainingSet, count: int, side: int, slip: float) -> tuple[Array, Array]:
    """Any way up: a forest that had seen more upright hands would confirm whatever direction it was given."""
    groups = [training_set.hands(count // 2, side, slip, False, training_set.random, whole) for whole in (False, True)]
    pictures, joints = map(np.concatenate, zip(*groups, strict=True))
    return pictures, joints


def _candidates(forest: Forest, scene: Scene) -> Array:
    """(N, 3): where the votes of patches all over the surface gather."""
    windows, pictures = scene.crops(scene.surface(_SPACING), _PATCH)
    votes = forest(pictures, pixels_under(np.zeros((len(pictures), 2)), _PATCH)).mean(axis=1)
    places, weights = windows.to_camera(votes[:, None, 1:] / (2 * votes[:, None, :1] + 1e-6))[:, 0], votes[:, 0] ** 3
    found: list[Array] = []
    while len(found) < _CANDIDATES and weights.any():
        found.append(mode(places, weights, 0.035)[0])
        weights = weights * (lengths(places - found[-1]) > 0.08)
    return np.reshape(found, (-1, 3))


class Detected(OneHand):
    """A method that poses the upright crop of `SIDE` pixels that the detector finds."""

    SIDE: ClassVar = 48

    def __init__(self, stored: Stored) -> None:
        self._patches, self._pixels = Forest(stored["detector"]["patches"]), Forest(stored["detector"]["pixels"])

    @abstractmethod
    def joints(self, picture: Array) -> Array:
        """(21, 3), local; NaN for those that it cannot place."""

    def posed(self, scene: Scene, window: Windows, picture: Array) -> Posture | None:
        return completed(window.to_camera(self.joints(picture)[None])[0], scene.handedness_prior)

    def find(self, scene: Scene) -> tuple[Posture | None, float]:
        looks = [self._look(scene, place) for place in _candidates(self._patches, scene)]
        if not looks:
            return None, 0
        first = max(range(len(looks)), key=lambda rank: looks[rank][0] * _DOUBT_A_RANK**rank)
        score, centre, up = self._look(scene, looks[first][1])
        if score < _LEAST_SCORE:
            return None, 0
        window, pictures = scene.crops(centre[None], self.SIDE, up)
        return self.posed(scene, window, pictures[0]), score

    def _look(self, scene: Scene, centre: Array) -> tuple[float, Array, Array]:
        """The pixels of crops at several turns vote on being a hand, on its centre, and on the way that it points."""
        windows, pictures = scene.crops(np.tile(centre, (len(_WAYS_UP), 1)), _SIDE, _WAYS_UP)
        pixels = some_pixels(pictures, _VOTERS, np.random.default_rng(0))
        votes, points = (
            each.reshape(len(_WAYS_UP), _VOTERS, -1)
            for each in (self._pixels(pictures, pixels).mean(axis=1), points_at(pictures, pixels))
        )
        shares = votes[..., :1] + 1e-6
        places = windows.to_camera(points + votes[..., 1:4] / (2 * shares)).reshape(-1, 3)
        centre, weight = mode(places, shares.ravel() ** 2, 0.03)
        near = np.exp(-0.5 * (lengths(windows.to_camera(points) - centre) / 0.05) ** 2).sum()
        up = ((shares * votes[..., 4:]) @ windows.axes[..., :2].swapaxes(1, 2)).sum(axis=(0, 1))
        return min(1, weight / (near + 0.1 * len(places))) ** 0.5, centre, up + 1e-9
