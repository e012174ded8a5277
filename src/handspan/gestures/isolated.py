"""Isolated recognition: classifying a clip that is known to hold one gesture."""

import numpy as np
from numpy.typing import NDArray

from handspan.gestures.features import STEPS_PER_SECOND, in_view
from handspan.gestures.model import GestureModel
from handspan.gestures.network import Network
from handspan.gestures.trunk import NO_HAND

_CLOSING_STEPS = 4
# A held gesture lasts longer than an action; a stretch this long is as likely to be either.
_EVEN_ODDS_SECONDS = 3.7


def classify(poses: NDArray[np.float32], fps: float, size: tuple[int, int], model: GestureModel) -> str:
    """The likeliest of the model's classes for poses (T, 21, 3) in pixels of a frame of `size`, NaN for no hand."""
    sampled = in_view(poses[np.arange(0, len(poses), fps / STEPS_PER_SECOND).astype(int)], size)
    network, heads = Network(model, arriving=True), model.heads
    probabilities = np.array([network.step(pose) for pose in [*sampled, *[NO_HAND] * _CLOSING_STEPS]])
    held = probabilities[:, heads.holding][:, 1:]
    acting = probabilities[:, heads.under_way] + probabilities[:, heads.finished]
    odds = (len(poses) / fps / _EVEN_ODDS_SECONDS) ** 2
    if not heads.actions or odds * held[: len(sampled)].sum() > acting[: len(sampled)].sum():
        return heads.held[int(held.sum(axis=0).argmax())]
    # Which action it is shows late: a double click starts as a click.
    return heads.actions[int((np.linspace(0, 1, len(acting)) ** 4 @ acting).argmax())]
