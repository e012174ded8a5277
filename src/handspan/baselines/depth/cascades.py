"""Rogez and others (2014): a window scans the scene, through a hierarchy of ever finer linear pose-class detectors."""

from functools import partial

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor, nn
from torch.nn import functional

from handspan.baselines.depth.crops import Scene
from handspan.baselines.depth.fairness import OneHand, completed
from handspan.baselines.depth.gradients import CELL, FEATURES, histograms
from handspan.baselines.depth.learning import trained
from handspan.baselines.depth.training_set import Stored, TrainingSet, centred, clusters, nearest
from handspan.core.arrays import Array, lengths
from handspan.model.posture import Posture

SLIP = 0.012
_SIDE, _SPACING, _BRANCHES, _LEVELS = 32, 0.025, 8, 3
# A level's outputs are its classes, then templates for all that is no hand.
_OTHERS = 32
_WIDTHS = [_BRANCHES ** (level + 1) + _OTHERS for level in range(_LEVELS)]
_INPUTS = FEATURES * (_SIDE // CELL) ** 2
_SURVIVORS, _LEAST_SCORE = (400, 100, 12), 0.1


class Method(OneHand):
    def __init__(self, stored: Stored) -> None:
        detectors = np.column_stack([stored["detectors"]["weight"], stored["detectors"]["bias"]])
        self._levels = np.split(detectors.reshape(sum(_WIDTHS), _INPUTS + 1), np.cumsum(_WIDTHS)[:-1])
        self.poses = stored["poses"].reshape(_BRANCHES**_LEVELS, 21, 3)

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        shapes = centred(training_set.hands(60_000, 1, SLIP, False, training_set.random)[1])
        groups, poses = [shapes], shapes[:1]
        for _ in range(_LEVELS):
            centres = [
                clusters(g if len(g) else p[None], _BRANCHES, training_set.random)
                for g, p in zip(groups, poses, strict=True)
            ]
            groups = [
                g[nearest(g, c) == branch] for g, c in zip(groups, centres, strict=True) for branch in range(_BRANCHES)
            ]
            poses = np.concatenate(centres)

        def draw(random: np.random.Generator) -> tuple[Array, Array]:
            groups = [
                training_set.hands(count, _SIDE, slip, False, random, whole)
                for count, slip, whole in ((192, SLIP, False), (64, SLIP, True), (64, 0.06, True))
            ]
            pictures, joints = map(np.concatenate, zip(*groups, strict=True))
            # A window that is well off a hand is no detection of it.
            classes = np.where(lengths(joints.mean(axis=1)) < 0.3, nearest(centred(joints), poses), -1)
            pictures = np.concatenate(
                [pictures, training_set.others(training_set.frames.off_hands, 320, _SIDE, random)]
            )
            return histograms(pictures).reshape(-1, _INPUTS), np.pad(classes, (0, 320), constant_values=-1)

        def loss(outputs: Tensor, classes: Tensor) -> Tensor:
            losses = []
            for level, part in enumerate(torch.split(outputs, _WIDTHS, dim=1)):
                logits = torch.cat([part[:, -_OTHERS:].logsumexp(dim=1, keepdim=True), part[:, :-_OTHERS]], dim=1)
                losses.append(functional.cross_entropy(logits, 1 + classes // _BRANCHES ** (_LEVELS - 1 - level)))
            return torch.stack(losses).sum()

        return {
            "poses": poses,
            "detectors": trained("cascades", partial(nn.Linear, _INPUTS, sum(_WIDTHS)), draw, loss, training_set, 0.03),
        }

    def scan(self, scene: Scene) -> tuple[Array, Array]:
        """The centres of the windows that pass every level, best first, and their log-probabilities for each class."""
        # A hand's centre is behind its surface.
        centres = (surface := scene.surface(_SPACING)) * (1 + 0.012 / lengths(surface))[:, None]
        features, scores = histograms(scene.crops(centres, _SIDE)[1]).reshape(-1, _INPUTS), np.zeros((len(centres), 1))
        for level, survivors in zip(self._levels, _SURVIVORS, strict=True):
            own = log_softmax(features @ level[:, :-1].T + level[:, -1], axis=1)[:, :-_OTHERS]
            scores = own + 0.3 * scores.repeat(_BRANCHES, axis=1)
            kept = np.argsort(-np.exp(scores).sum(axis=1))[:survivors]
            centres, features, scores = centres[kept], features[kept], scores[kept]
        passed = np.exp(scores).sum(axis=1) > _LEAST_SCORE
        return centres[passed], scores[passed]

    def find(self, scene: Scene) -> tuple[Posture | None, float]:
        centres, scores = self.scan(scene)
        if not len(centres):
            return None, 0
        weights = np.exp(2 * scores) * (lengths(centres - centres[0]) < 0.05)[:, None]
        return averaged(scene, centres, self.poses, weights), float(np.exp(scores[0]).sum())


def averaged(scene: Scene, centres: Array, poses: Array, weights: Array) -> Posture | None:
    """The mean of local `poses` (P, 21, 3) in the windows at `centres` (N, 3), by `weights` (N, P)."""
    totals = weights.sum(axis=1) + 1e-30
    joints = scene.crops(centres, 1)[0].to_camera(np.tensordot(weights / totals[:, None], poses, 1))
    return completed(np.average(joints, 0, totals), scene.handedness_prior)
