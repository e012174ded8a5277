"""Naming the one gesture in a stretch of poses that is known to hold one."""

import numpy as np
from numpy.typing import NDArray

from handspan.core.vocabulary import ACTIONS, POINTING
from handspan.gestures.features import STEPS_PER_SECOND, in_view
from handspan.gestures.model import GestureModel
from handspan.gestures.network import Network
from handspan.gestures.probabilities import FINISHED, POINTING_HEAD, UNDER_WAY
from handspan.gestures.trunk import NO_HAND

_CLOSING_STEPS = 4
# Pointing lasts longer than an action; a stretch this long is as likely to be either.
_EVEN_ODDS_SECONDS = 3.7


def classify(poses: NDArray[np.float32], fps: float, size: tuple[int, int], model: GestureModel) -> str:
    """The likeliest of the 13 gestures for poses (T, 21, 3) in pixels of a frame of `size`, NaN for no hand."""
    sampled = in_view(poses[np.arange(0, len(poses), fps / STEPS_PER_SECOND).astype(int)], size)
    network = Network(model, arriving=True)
    probabilities = np.array([network.step(pose) for pose in [*sampled, *[NO_HAND] * _CLOSING_STEPS]])
    pointing, acting = probabilities[:, POINTING_HEAD][:, 1:], probabilities[:, UNDER_WAY] + probabilities[:, FINISHED]
    odds = (len(poses) / fps / _EVEN_ODDS_SECONDS) ** 2
    if odds * pointing[: len(sampled)].sum() > acting[: len(sampled)].sum():
        return POINTING[int(pointing.sum(axis=0).argmax())]
    # Which action it is shows late: a double click starts as a click.
    return ACTIONS[int((np.linspace(0, 1, len(acting)) ** 4 @ acting).argmax())]
