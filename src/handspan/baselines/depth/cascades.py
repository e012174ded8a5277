"""Rogez and others (2014): a scanning window, classified by a cascade of ever finer linear pose classifiers."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import numpy as np
import torch
from scipy.special import expit, log_softmax, logsumexp, softmax
from torch import Tensor
from torch.nn import functional

from handspan.baselines.depth.crops import DepthView, lasting_peak, up_vectors
from handspan.baselines.depth.examples import cut, hand_surfaces, is_hand
from handspan.baselines.depth.files import Stored
from handspan.baselines.depth.linear import SIDE, Templates, features_of, train_templates
from handspan.baselines.depth.postprocessing import SingleFrameMethod, fit_model
from handspan.baselines.depth.training_set import TrainingSet, centred, clusters, nearest
from handspan.core.arrays import Array, lengths
from handspan.depth.windows import Windows
from handspan.model.posture import Posture
from handspan.training.depth.labelled_frames import Locations

# The scanning level has this many templates of hands at any rotation, as many of the background, and then three for
# each of the first, which give the hand's centre.
_SCANNED = 32
_PROPOSALS, _MINED = 32, 12
# Metres between scanned windows, between proposals, and within which two windows are on one hand.
_SPACING, _APART, _SAME_HAND = 0.05, 0.025, 0.05
# Each later level has its classes of upright poses, then templates of everything else.
_BRANCHES, _LEVELS, _BACKGROUND_TEMPLATES = 8, 3, 64
_CLASSES = [_BRANCHES ** (level + 1) for level in range(_LEVELS)]
_TURNS, _SURVIVORS, _MIN_UNROTATED = 16, (400, 100, 12), 0.1
# The log-odds that count as a score of 0.5. The best of many windows is high by chance.
_EVEN_ODDS = 1.3


class Method(SingleFrameMethod):
    def __init__(self, stored: Stored) -> None:
        self._levels = _levels(Templates.of(stored["detectors"]))
        self.poses = stored["poses"].reshape(_CLASSES[-1], 21, 3)
        # Without a scanning level, the classes are of hands at every rotation, and the first of them scans.
        self._scanning = Templates.of(stored["scanning"]) if "scanning" in stored else None
        self._ups = up_vectors(_TURNS if self._scanning else 1)
        if self._scanning and len(self._scanning.bias) != 5 * _SCANNED:
            raise ValueError("its scanning level has the wrong size")

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        return training_set.shared("pose-classes", _train)

    def classified(self, view: DepthView, centres: Array) -> tuple[Windows, Array]:
        """The rotated windows at `centres` that pass every level, best first, and each class's log-probability."""
        windows, images = view.turned_crops(centres, SIDE, self._ups)
        features, scores = features_of(images), np.zeros((len(images), 1))
        for level, classes, survivors in zip(self._levels, _CLASSES, _SURVIVORS, strict=True):
            if len(features):
                scores = log_softmax(level(features), axis=1)[:, :classes] + 0.3 * scores.repeat(_BRANCHES, axis=1)
                kept = np.argsort(-np.exp(scores).sum(axis=1))[:survivors]
                windows, features, scores = windows[kept], features[kept], scores[kept]
        return windows, scores

    def find(self, view: DepthView) -> tuple[Posture | None, float]:
        if not self._scanning:
            return self._find_unrotated(view)
        if not len(centres := _proposals(self._scanning, _PROPOSALS, view)):
            return None, 0
        features = features_of(view.turned_crops(centres, SIDE, self._ups)[1])
        logits = np.mean([_log_odds(*level, features) for level in zip(self._levels, _CLASSES, strict=True)], axis=0)
        logits = lasting_peak(logits.reshape(len(centres), _TURNS)) - _EVEN_ODDS
        if logits.max() < 0:
            return None, 0
        near = lengths(centres - centres[logits.argmax()]) < _SAME_HAND
        return self.estimate_pose(view, *self.classified(view, centres[near])), float(expit(logits.max()))

    def _find_unrotated(self, view: DepthView) -> tuple[Posture | None, float]:
        # A hand's centre is behind its surface.
        centres = (surface := view.surface(_SPACING / 2)) * (1 + 0.012 / lengths(surface))[:, None]
        windows, scores = self.classified(view, centres)
        if not (passed := np.exp(scores).sum(axis=1) > _MIN_UNROTATED).any():
            return None, 0
        return self.estimate_pose(view, windows[passed], scores[passed]), float(np.exp(scores[0]).sum())

    def pose_at(self, view: DepthView, centre: Array) -> Posture | None:
        return self.estimate_pose(view, *self.classified(view, centre[None]))

    def estimate_pose(self, view: DepthView, windows: Windows, scores: Array) -> Posture | None:
        return averaged(view, windows, self.poses, 2 * scores)


def averaged(view: DepthView, windows: Windows, poses: Array, scores: Array) -> Posture | None:
    """The mean of local `poses` (P, 21, 3) in the `windows` near the best one, by their log-weights (N, P)."""
    near = lengths(windows.centres - windows.centres[logsumexp(scores, axis=1).argmax()]) < _SAME_HAND
    joints = windows[near].to_camera(np.tensordot(softmax(scores[near], axis=1), poses, 1))
    return fit_model(np.average(joints, 0, softmax(logsumexp(scores[near], axis=1))), view.handedness_prior)


def _levels(templates: Templates) -> list[Templates]:
    background, spare = divmod(len(templates.bias) - sum(_CLASSES), _LEVELS)
    if background < 1 or spare:
        raise ValueError("its levels have the wrong size")
    ends = list(accumulate(classes + background for classes in _CLASSES))
    return [templates[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _proposals(scanning: Templates, count: int, view: DepthView) -> Array:
    """(N, 3): where the best of the windows all over the surface put a hand's centre."""
    windows, images = view.crops(view.surface(_SPACING), SIDE)
    features, found = features_of(images), list[Array]()
    best = np.argsort(-_log_odds(scanning[: 2 * _SCANNED], _SCANNED, features))[: 3 * count]
    outputs = scanning(features[best])
    shares = np.exp(outputs[:, :_SCANNED] - outputs[:, :_SCANNED].max(axis=1, keepdims=True))
    offsets = shares[:, None] @ outputs[:, 2 * _SCANNED :].reshape(-1, _SCANNED, 3) / shares.sum(axis=1)[:, None, None]
    for centre in windows[best].to_camera(0.1 * offsets)[:, 0]:
        if all(lengths(centre - other) > _APART for other in found):
            found.append(centre)
    return np.reshape(found[:count], (-1, 3))


def _log_odds(templates: Templates, classes: int, features: Array) -> Array:
    """(N,): of the first `classes` templates against the rest."""
    outputs = templates(features)
    odds = np.exp(outputs - outputs.max(axis=1, keepdims=True)) + 1e-30
    return np.log(odds[:, :classes].sum(axis=1) / odds[:, classes:].sum(axis=1))


def _train(training_set: TrainingSet) -> Stored:
    scanning = _train_scanning(training_set)
    false = training_set.false_detections(partial(_proposals, scanning, _MINED))
    poses = _pose_classes(training_set)
    return {"scanning": vars(scanning), "poses": poses, "detectors": vars(_train_levels(training_set, poses, false))}


def _train_scanning(training_set: TrainingSet) -> Templates:
    def examples(so_far: Templates | None) -> Sequence[Array]:
        count = training_set.count(80_000)
        score = so_far and (lambda images: _log_odds(so_far[: 2 * _SCANNED], _SCANNED, features_of(images)))
        pool = partial(training_set.negatives, training_set.frames.arm_weighted_negatives, count, SIDE)
        images, joints = cut([*training_set.hands(hand_surfaces, count), pool(), pool(score)], SIDE)
        return images, is_hand(joints), np.nan_to_num(joints.mean(axis=1))

    def loss(outputs: Tensor, hands: Tensor, centres: Tensor) -> Tensor:
        own, others, offsets = torch.split(outputs, [_SCANNED, _SCANNED, 3 * _SCANNED], dim=1)
        found = 0.1 * (own.softmax(dim=1)[..., None] * offsets.reshape(-1, _SCANNED, 3)).sum(dim=1)
        logits = own.logsumexp(dim=1) - others.logsumexp(dim=1)
        errors = (found - centres).norm(dim=1) * hands
        return functional.binary_cross_entropy_with_logits(logits, hands.float()) + 3 * errors.mean()

    return train_templates("scanning", 5 * _SCANNED, examples, loss, training_set, (0.25, 0.5))


def _pose_classes(training_set: TrainingSet) -> Array:
    """The leaves of a tree of k-means clusters."""
    shapes = centred(training_set.upright(training_set.count(60_000), 1, training_set.random)[1])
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
    return poses


def _train_levels(training_set: TrainingSet, poses: Array, false: Locations) -> Templates:
    widths = [classes + _BACKGROUND_TEMPLATES for classes in _CLASSES]

    def examples(so_far: Templates | None) -> Sequence[Array]:
        score = so_far and (lambda images: _log_odds(_levels(so_far)[1], _CLASSES[1], features_of(images)))
        images, joints = training_set.upright_or_not(false, training_set.count(120_000), SIDE, score)
        classes = np.full(len(images), -1)
        classes[is_hand(joints)] = nearest(centred(joints[is_hand(joints)]), poses)
        return images, classes

    def loss(outputs: Tensor, classes: Tensor) -> Tensor:
        losses = []
        for count, part in zip(_CLASSES, torch.split(outputs, widths, dim=1), strict=True):
            logits = torch.cat([part[:, count:].logsumexp(dim=1, keepdim=True), part[:, :count]], dim=1)
            losses.append(functional.cross_entropy(logits, 1 + classes // (_CLASSES[-1] // count)))
        return torch.stack(losses).sum()

    return train_templates("cascades", sum(widths), examples, loss, training_set, (0.4, 0.8))
