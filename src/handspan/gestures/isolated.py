"""Naming the one gesture in a stretch of poses that is known to hold one."""

import numpy as np
from numpy.typing import NDArray

from handspan.core.vocabulary import GESTURES
from handspan.gestures.beliefs import FINISHED, POINTING_HEAD, UNDER_WAY
from handspan.gestures.features import STEPS_PER_SECOND, in_view
from handspan.gestures.model import GestureModel
from handspan.gestures.network import NO_HAND, Network

_CLOSING_STEPS = 4


def classify(poses: NDArray[np.float32], fps: float, size: tuple[int, int], model: GestureModel) -> str:
    """The likeliest of the 13 gestures for poses (T, 21, 3) in pixels of a frame of `size`, NaN for no hand."""
    sampled = in_view(poses[np.arange(0, len(poses), fps / STEPS_PER_SECOND).astype(int)], size)
    network = Network(model)
    beliefs = np.array([network.step(pose) for pose in [*sampled, *[NO_HAND] * _CLOSING_STEPS]])
    return GESTURES[int(_evidence(beliefs, len(sampled)).argmax())]


def _evidence(beliefs: NDArray[np.float32], steps: int) -> NDArray[np.float64]:
    """Pointing or acting is judged over the whole stretch, later steps counting more; which action, at its end."""
    overall = np.average(beliefs[:steps], axis=0, weights=np.arange(1, steps + 1))
    which = (beliefs[:, UNDER_WAY] + beliefs[:, FINISHED])[-2 * _CLOSING_STEPS :].mean(axis=0) + 1e-9
    return np.concatenate([overall[POINTING_HEAD][1:], overall[UNDER_WAY].sum() * which / which.sum()])
