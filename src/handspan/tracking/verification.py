"""Whether to believe a hand that only a closer view shows. Such views find ears, shoulders and feet too."""

from collections.abc import Sequence

import numpy as np

from handspan.core.camera import Camera
from handspan.core.settings import DEFAULT_MIN_SCORE
from handspan.tracking.calibration import as_rays
from handspan.tracking.landmarks import Detection
from handspan.tracking.lifter import lift

# By the hand's share of the image's side: the score that it needs. A small hand or a close-up could be found in no
# other way, but one of a usual size should have shown in the whole image.
_SHARES, _NEEDED_SCORES = (0.08, 0.12, 0.35, 0.45), (0.8, 0.96, 0.96, 0.5)
# In hand sizes. Most real hands are lifted to 3D with less expected error than this; toes are not.
_USUAL_UNCERTAINTY, _UNCERTAINTY_COST = 0.06, 8


def lenience(min_score: float) -> float:
    """How far every bar for a new hand drops, when the user asks for less than the default score."""
    return max(0, DEFAULT_MIN_SCORE - min_score)


def is_credible(looks: Sequence[Detection], size: tuple[int, int], min_score: float) -> bool:
    """`looks` are readings of one hand in an image of `size`."""
    share, score = looks[-1].region.side / max(size), np.mean([look.score for look in looks])
    if share < _SHARES[-1]:
        rays = as_rays(np.array([look.points for look in looks]), Camera.usual(size))
        handedness, lite = np.array([(look.handedness, look.lite) for look in looks]).T
        uncertainty = lift(rays, np.full(len(looks), handedness.sum() < 0), handedness, lite)[1].mean()
        score -= _UNCERTAINTY_COST * max(0, uncertainty - _USUAL_UNCERTAINTY)
    return bool(score >= np.interp(share, _SHARES, _NEEDED_SCORES) - lenience(min_score))
