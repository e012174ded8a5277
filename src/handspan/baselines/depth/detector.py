"""Xu and Cheng's Hough forests (2013) for a hand's centre and direction, and a boosted forest that verifies them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, softmax

from handspan.baselines.depth.crops import (
    DepthView,
    central_pixels,
    lasting_peak,
    mean_shift,
    points_at,
    sample_pixels,
    up_vectors,
)
from handspan.baselines.depth.files import Stored
from handspan.baselines.depth.forest import Forest, corners
from handspan.baselines.depth.hog import hog_tables
from handspan.core.arrays import Array, lengths

PATCH_SIDE, VOTING_SIDE, VERIFIED_SIDE = 24, 48, 32
_SPACING, _CANDIDATES, _VOTERS = 0.06, 8, 80
_VOTING_UPS, _VERIFIED_UPS = up_vectors(6), up_vectors(24)
# The verifier's odds are multiplied by the square of the votes' score, relative to this usual one.
_USUAL_VOTES, _MIN_VERIFIED = 0.6, 0.5
# How far the votes' direction sways the verifier's, as the concentration of a von Mises prior.
_VOTES_CONCENTRATION = 2
# Without a verifier, the patch forest's ranking is evidence too, so a candidate's score is discounted by its rank.
_RANK_DISCOUNT, _MIN_VOTED = 0.9, 0.2


@dataclass(frozen=True, eq=False)
class Located:
    score: float
    centre: Array
    up: Array
    """From the wrist towards the knuckles, in the camera's frame."""


class HoughDetector:
    """A leaf of a Hough forest holds its share of positives, then their votes times that share."""

    def __init__(self, stored: Stored) -> None:
        self._patches, self._pixels = Forest(stored["patches"]), Forest(stored["pixels"])
        self._verifier = Forest(stored["verifier"]) if "verifier" in stored else None

    def find(self, view: DepthView) -> Located | None:
        found = [self._verified(view, self._vote(view, centre)) for centre in candidates(self._patches, view)]
        if not found:
            return None
        discount, min_score = (1, _MIN_VERIFIED) if self._verifier else (_RANK_DISCOUNT, _MIN_VOTED)
        best = found[max(range(len(found)), key=lambda rank: found[rank].score * discount**rank)]
        again = self._verified(view, self._vote(view, best.centre))
        score = (best.score + again.score) / 2 if self._verifier else again.score
        return replace(again, score=score) if score >= min_score else None

    def direction(self, view: DepthView, centre: Array) -> Array:
        """Of a hand that is known to be at `centre`."""
        return self._verified(view, replace(self._vote(view, centre), centre=centre)).up

    def _vote(self, view: DepthView, centre: Array) -> Located:
        """The hand near `centre`, from the pixels' votes in six rotated crops."""
        windows, images = view.turned_crops(centre[None], VOTING_SIDE, _VOTING_UPS)
        pixels = sample_pixels(images, _VOTERS, np.random.default_rng(0))
        votes, points = (
            each.reshape(len(images), _VOTERS, -1)
            for each in (self._pixels.mean(images, pixels), points_at(images, pixels))
        )
        shares = votes[..., :1] + 1e-6
        voted = windows.to_camera(points + votes[..., 1:4] / (2 * shares)).reshape(-1, 3)
        centre, weight = mean_shift(voted, shares.ravel() ** 2, 0.03)
        near = np.exp(-0.5 * (lengths(windows.to_camera(points) - centre) / 0.05) ** 2).sum()
        up = ((shares * votes[..., 4:]) @ windows.axes[..., :2].swapaxes(1, 2)).sum(axis=(0, 1))
        return Located(min(1, weight / (near + 0.1 * len(voted))) ** 0.5, centre, up / (shares**2).sum() + 1e-9)

    def _verified(self, view: DepthView, voted: Located) -> Located:
        """The verifier knows upright hands, so the rotations that it accepts give the direction too."""
        if not self._verifier:
            return voted
        windows, images = view.turned_crops(voted.centre[None], VERIFIED_SIDE, _VERIFIED_UPS)
        logits, ups = upright_logits(self._verifier, images), -windows.axes[..., 1]
        score = float(expit(lasting_peak(logits) + 2 * np.log(voted.score / _USUAL_VOTES)))
        return Located(score, voted.centre, softmax(logits + _VOTES_CONCENTRATION * ups @ voted.up) @ ups)


def upright_logits(verifier: Forest, images: Array) -> Array:
    return verifier.sum(tables := hog_tables(images), corners(tables))[:, 0]


def candidates(patches: Forest, view: DepthView) -> Array:
    """(N, 3), best first: the modes of the votes of patches all over the surface."""
    windows, images = view.crops(view.surface(_SPACING), PATCH_SIDE)
    votes = patches.mean(images, central_pixels(images))
    voted, weights = windows.to_camera(votes[:, None, 1:] / (2 * votes[:, None, :1] + 1e-6))[:, 0], votes[:, 0] ** 3
    found: list[Array] = []
    while len(found) < _CANDIDATES and weights.any():
        voted, weights = voted[weights > 0], weights[weights > 0]
        found.append(mean_shift(voted, weights, 0.035)[0])
        weights = weights * (lengths(voted - found[-1]) > 0.08)
    return np.reshape(found, (-1, 3))
