"""Taking a hand's size and distance from a depth frame that is aligned with its image."""

from dataclasses import replace
from typing import cast

import numpy as np

from handspan.core.arrays import Array
from handspan.core.camera import values_at
from handspan.core.errors import HandspanError
from handspan.core.hand import Hand
from handspan.media.depth import check_depth, with_gaps
from handspan.model.fitted import FittedHand

_SIDE, _MIN_READINGS = 96, 30
# A hand's size is never this far from the assumed one, so such readings are of something else.
_LARGEST_RATIO = 1.7


class DepthScale:
    """For one stream, in which each hand's size is the mean of its measurements so far."""

    def __init__(self) -> None:
        self._sizes: dict[int, tuple[float, int]] = {}

    def update(self, hands: list[Hand], depth: Array, size: tuple[int, int]) -> list[Hand]:
        """A hand with too few readings on it stays as it was, and says that its size is assumed."""
        check_depth(depth)
        depth = with_gaps(depth)
        if depth.shape[::-1] != size:
            found = f"{depth.shape[1]}x{depth.shape[0]}"
            raise HandspanError(f"depth: is {found} and the image {size[0]}x{size[1]}; they must be aligned")
        self._sizes = {hand.id: self._sizes.get(hand.id, (0, 0)) for hand in hands}
        return [self._scaled(hand, depth) for hand in hands]

    def _scaled(self, hand: Hand, depth: Array) -> Hand:
        fit = cast(FittedHand, hand.fit)
        if not (ratio := _ratio(fit, depth)):
            return hand
        total, count = self._sizes[hand.id] = self._sizes[hand.id][0] + ratio * fit.size, self._sizes[hand.id][1] + 1
        size, centre = total / count if "hand_size" in fit.assumed else fit.size, fit.joints.mean(axis=0)
        position = ratio * centre + (fit.posture.position - centre) * size / fit.size
        posture = replace(fit.posture, position=position, size=np.array(size))
        return replace(hand, fit=FittedHand.of(fit.model, posture, fit.camera, tuple(set(fit.assumed) - {"hand_size"})))


def _ratio(fit: FittedHand, depth: Array) -> float | None:
    """How much further the measured surface is than the mesh's."""
    from handspan.synth.raster import rasterise

    mesh = fit.mesh()
    pixels = fit.camera.project(mesh.vertices)
    corner, zoom = pixels.min(axis=0), _SIDE / np.ptp(pixels, axis=0).max()
    drawn = rasterise(mesh, fit.camera.cropped(zoom, zoom * corner), (_SIDE, _SIDE)).depth
    rows, columns = np.nonzero(np.isfinite(drawn))
    ratios = values_at(depth, np.column_stack([columns, rows]) / zoom + corner) / drawn[rows, columns]
    ratios = ratios[(ratios > 1 / _LARGEST_RATIO) & (ratios < _LARGEST_RATIO)]
    return float(np.median(ratios)) if len(ratios) >= _MIN_READINGS else None
