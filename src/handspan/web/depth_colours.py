"""A depth image as colours for the annotation page."""

from collections.abc import Sequence

import numpy as np

from handspan.core.arrays import Array
from handspan.core.frame import Image

Span = tuple[float, float]
# Metres before and behind the hands' joints that the colours span.
_MARGIN = 0.06
# The least number of readings in that span, below which the hands are not where anything was measured.
_MIN_READINGS = 100
_NEAR_TO_FAR = np.array([(215, 48, 39), (253, 174, 60), (240, 240, 110), (70, 200, 130), (50, 150, 230), (70, 60, 170)])
_GREYS, _LEVELS = (150, 40), 256


def colour_span(depth: Array, joint_depths: Sequence[float]) -> Span:
    """The metres that get colours: the hands' or, without any, the nearer three quarters of the scene."""
    if joint_depths:
        near, far = min(joint_depths) - _MARGIN, max(joint_depths) + _MARGIN
        if np.count_nonzero((depth > near) & (depth < far)) >= _MIN_READINGS:
            return near, far
    readings = depth[np.isfinite(depth)]
    near, far = np.percentile(readings, (0.5, 75)).tolist() if len(readings) else (0, 1)
    return near, max(far, near + _MARGIN)


def coloured(depth: Array, span: Span) -> Image:
    """Red is near and blue is far. What is outside `span` is shaded in grey, so that the scene stays legible."""
    image, inside = np.zeros((*depth.shape, 3), np.uint8), (depth >= span[0]) & (depth <= span[1])
    stops = np.linspace(*span, len(_NEAR_TO_FAR))
    image[inside] = np.column_stack([np.interp(depth[inside], stops, channel) for channel in _NEAR_TO_FAR.T])
    if len(rest := depth[outside := np.isfinite(depth) & ~inside]):
        # By rank, so that one far reading does not flatten the rest.
        quantiles = np.quantile(rest[:: 1 + len(rest) // 10_000], np.linspace(0, 1, _LEVELS))
        image[outside] = np.interp(rest, quantiles, np.linspace(*_GREYS, _LEVELS))[:, None]
    return image
