"""Rogez and others (2014): a scanning window, classified by a cascade of ever finer linear pose classifiers."""

from functools import partial

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor, nn
from torch.nn import functional

from handspan.baselines.depth.crops import DepthView
from handspan.baselines.depth.hog import CELL, FEATURES, hog_features
from handspan.baselines.depth.networks import train_network
from handspan.baselines.depth.postprocessing import SingleFrameMethod, fit_model
from handspan.baselines.depth.training_set import Stored, TrainingSet, centred, clusters, nearest
from handspan.core.arrays import Array, lengths
from handspan.model.posture import Posture

JITTER = 0.012
_SIDE, _SPACING, _BRANCHES, _LEVELS = 32, 0.025, 8, 3
# A level's outputs are its pose classes, then templates of the background.
_BACKGROUND_TEMPLATES = 32
_WIDTHS = [_BRANCHES ** (level + 1) + _BACKGROUND_TEMPLATES for level in range(_LEVELS)]
_INPUTS = FEATURES * (_SIDE // CELL) ** 2
_SURVIVORS, _MIN_SCORE = (400, 100, 12), 0.1


class Method(SingleFrameMethod):
    def __init__(self, stored: Stored) -> None:
        detectors = np.column_stack([stored["detectors"]["weight"], stored["detectors"]["bias"]])
        self._levels = np.split(detectors.reshape(sum(_WIDTHS), _INPUTS + 1), np.cumsum(_WIDTHS)[:-1])
        self.poses = stored["poses"].reshape(_BRANCHES**_LEVELS, 21, 3)

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        shapes = centred(training_set.hands(60_000, 1, JITTER, False, training_set.random)[1])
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

        def sample_batch(random: np.random.Generator) -> tuple[Array, Array]:
            groups = [
                training_set.hands(count, _SIDE, jitter, False, random, whole)
                for count, jitter, whole in ((192, JITTER, False), (64, JITTER, True), (64, 0.06, True))
            ]
            images, joints = map(np.concatenate, zip(*groups, strict=True))
            # A window that is far off the hand's centre is a negative.
            classes = np.where(lengths(joints.mean(axis=1)) < 0.3, nearest(centred(joints), poses), -1)
            images = np.concatenate(
                [images, training_set.negative_crops(training_set.frames.arm_weighted_negatives, 320, _SIDE, random)]
            )
            return hog_features(images).reshape(-1, _INPUTS), np.pad(classes, (0, 320), constant_values=-1)

        def loss(outputs: Tensor, classes: Tensor) -> Tensor:
            losses = []
            for level, part in enumerate(torch.split(outputs, _WIDTHS, dim=1)):
                logits = torch.cat(
                    [part[:, -_BACKGROUND_TEMPLATES:].logsumexp(dim=1, keepdim=True), part[:, :-_BACKGROUND_TEMPLATES]],
                    dim=1,
                )
                losses.append(functional.cross_entropy(logits, 1 + classes // _BRANCHES ** (_LEVELS - 1 - level)))
            return torch.stack(losses).sum()

        return {
            "poses": poses,
            "detectors": train_network(
                "cascades", partial(nn.Linear, _INPUTS, sum(_WIDTHS)), sample_batch, loss, training_set, 0.03
            ),
        }

    def scan(self, view: DepthView) -> tuple[Array, Array]:
        """The centres of the windows that pass every level, best first, and their log-probabilities for each class."""
        # A hand's centre is behind its surface.
        centres = (surface := view.surface(_SPACING)) * (1 + 0.012 / lengths(surface))[:, None]
        features, scores = hog_features(view.crops(centres, _SIDE)[1]).reshape(-1, _INPUTS), np.zeros((len(centres), 1))
        for level, survivors in zip(self._levels, _SURVIVORS, strict=True):
            own = log_softmax(features @ level[:, :-1].T + level[:, -1], axis=1)[:, :-_BACKGROUND_TEMPLATES]
            scores = own + 0.3 * scores.repeat(_BRANCHES, axis=1)
            kept = np.argsort(-np.exp(scores).sum(axis=1))[:survivors]
            centres, features, scores = centres[kept], features[kept], scores[kept]
        passed = np.exp(scores).sum(axis=1) > _MIN_SCORE
        return centres[passed], scores[passed]

    def find(self, view: DepthView) -> tuple[Posture | None, float]:
        centres, scores = self.scan(view)
        if not len(centres):
            return None, 0
        weights = np.exp(2 * scores) * (lengths(centres - centres[0]) < 0.05)[:, None]
        return averaged(view, centres, self.poses, weights), float(np.exp(scores[0]).sum())


def averaged(view: DepthView, centres: Array, poses: Array, weights: Array) -> Posture | None:
    """The mean of local `poses` (P, 21, 3) in the windows at `centres` (N, 3), by `weights` (N, P)."""
    totals = weights.sum(axis=1) + 1e-30
    joints = view.crops(centres, 1)[0].to_camera(np.tensordot(weights / totals[:, None], poses, 1))
    return fit_model(np.average(joints, 0, totals), view.handedness_prior)
