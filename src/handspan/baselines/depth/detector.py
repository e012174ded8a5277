"""The detection and orientation stages of Xu and Cheng's Hough forest (2013), which other methods use too."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from handspan.baselines.depth.crops import DepthView, mean_shift, pixels_under, points_at, sample_pixels
from handspan.baselines.depth.forest import Forest
from handspan.baselines.depth.postprocessing import SingleFrameMethod, fit_model
from handspan.baselines.depth.training_set import Stored, TrainingSet, parts
from handspan.core.arrays import Array, lengths
from handspan.core.parallel import forked_map
from handspan.depth.windows import Windows
from handspan.model.posture import Posture
from handspan.training.depth.labelled_frames import NEGATIVE_RADIUS, Locations, hand_directions

_PATCH, _SIDE, _SPACING = 24, 48, 0.05
_CANDIDATES, _VOTERS, _MIN_SCORE = 5, 80, 0.2
# The patch forest's ranking is evidence too, so a candidate's score is discounted by its rank.
_RANK_DISCOUNT = 0.9
_UP_VECTORS = np.array([(np.sin(angle), np.cos(angle), 0) for angle in np.arange(6) * np.pi / 3])


def train_detector(training_set: TrainingSet) -> Stored:
    """Train the patch and pixel forests. A leaf holds its share of positives, then their votes times that share."""
    random, count = training_set.random, training_set.count(120_000)
    hands, joints = _positives(training_set, count, _PATCH, 0.028)
    images = np.concatenate(
        [hands, training_set.negative_crops(training_set.frames.arm_weighted_negatives, 2 * count, _PATCH, random)]
    )
    targets = np.pad(np.column_stack([np.ones(count), 2 * joints.mean(axis=1)]), ((0, 2 * count), (0, 0)))
    patches = training_set.forest(images, pixels_under(np.zeros((3 * count, 2)), _PATCH), targets, 8, 5)

    forest, frames = Forest(patches), range(0, len(training_set.frames.centres), 2)
    found = forked_map(lambda index: _candidates(forest, training_set.view(index)), frames, training_set.workers)
    hard_negatives = Locations(np.repeat(frames, list(map(len, found))), np.concatenate(found))
    hard_negatives = hard_negatives[training_set.frames.nearest_hand(hard_negatives)[1] > 0.7 * NEGATIVE_RADIUS]
    count //= 4
    (hands, joints), voters = _positives(training_set, 2 * count, _SIDE, 0.018), 20
    images = np.concatenate([hands, training_set.negative_crops(hard_negatives, 2 * count, _SIDE, random)])
    pixels = sample_pixels(images, voters, random)
    points, joints = points_at(images, pixels[: len(hands) * voters]), joints.repeat(voters, axis=0)
    votes = np.column_stack([np.ones(len(points)), 2 * (joints.mean(axis=1) - points), hand_directions(joints)[:, :2]])
    targets = np.pad(votes * (parts(points, joints) < 21)[:, None], ((0, 2 * count * voters), (0, 0)))
    return {"patches": patches, "pixels": training_set.forest(images, pixels, targets, 4, 8)}


def _positives(training_set: TrainingSet, count: int, side: int, jitter: float) -> tuple[Array, Array]:
    """Positives at every in-plane rotation: a forest trained mostly on upright hands would confirm any direction."""
    groups = [
        training_set.hands(count // 2, side, jitter, False, training_set.random, whole) for whole in (False, True)
    ]
    images, joints = map(np.concatenate, zip(*groups, strict=True))
    return images, joints


def _candidates(forest: Forest, view: DepthView) -> Array:
    """(N, 3): the modes of the votes of patches all over the surface."""
    windows, images = view.crops(view.surface(_SPACING), _PATCH)
    votes = forest(images, pixels_under(np.zeros((len(images), 2)), _PATCH)).mean(axis=1)
    voted, weights = windows.to_camera(votes[:, None, 1:] / (2 * votes[:, None, :1] + 1e-6))[:, 0], votes[:, 0] ** 3
    found: list[Array] = []
    while len(found) < _CANDIDATES and weights.any():
        found.append(mean_shift(voted, weights, 0.035)[0])
        weights = weights * (lengths(voted - found[-1]) > 0.08)
    return np.reshape(found, (-1, 3))


class TwoStageMethod(SingleFrameMethod):
    """Detection, then pose estimation on the detector's upright crop of `SIDE` pixels."""

    SIDE: ClassVar = 48

    def __init__(self, stored: Stored) -> None:
        self._patches, self._pixels = Forest(stored["detector"]["patches"]), Forest(stored["detector"]["pixels"])

    @abstractmethod
    def joints(self, image: Array) -> Array:
        """(21, 3), local; NaN for those that it cannot place."""

    def estimate_pose(self, view: DepthView, window: Windows, image: Array) -> Posture | None:
        return fit_model(window.to_camera(self.joints(image)[None])[0], view.handedness_prior)

    def find(self, view: DepthView) -> tuple[Posture | None, float]:
        votes = [self._vote(view, candidate) for candidate in _candidates(self._patches, view)]
        if not votes:
            return None, 0
        best = max(range(len(votes)), key=lambda rank: votes[rank][0] * _RANK_DISCOUNT**rank)
        score, centre, up = self._vote(view, votes[best][1])
        if score < _MIN_SCORE:
            return None, 0
        window, images = view.crops(centre[None], self.SIDE, up)
        return self.estimate_pose(view, window, images[0]), score

    def _vote(self, view: DepthView, centre: Array) -> tuple[float, Array, Array]:
        """The score, centre and direction of a hand near `centre`, from the pixels' votes in six rotated crops."""
        windows, images = view.crops(np.tile(centre, (len(_UP_VECTORS), 1)), _SIDE, _UP_VECTORS)
        pixels = sample_pixels(images, _VOTERS, np.random.default_rng(0))
        votes, points = (
            each.reshape(len(_UP_VECTORS), _VOTERS, -1)
            for each in (self._pixels(images, pixels).mean(axis=1), points_at(images, pixels))
        )
        shares = votes[..., :1] + 1e-6
        voted = windows.to_camera(points + votes[..., 1:4] / (2 * shares)).reshape(-1, 3)
        centre, weight = mean_shift(voted, shares.ravel() ** 2, 0.03)
        near = np.exp(-0.5 * (lengths(windows.to_camera(points) - centre) / 0.05) ** 2).sum()
        up = ((shares * votes[..., 4:]) @ windows.axes[..., :2].swapaxes(1, 2)).sum(axis=(0, 1))
        return min(1, weight / (near + 0.1 * len(voted))) ** 0.5, centre, up + 1e-9
