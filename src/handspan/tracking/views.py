"""Squares of an image to show the palm network, which knows only a narrow range of sizes."""

import math

import numpy as np

from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region

_SMALLEST_TILE, _TILE_RATIO = 300, 2.2
# In sides of a hand's region.
_REACH = 6


def tiles(size: tuple[int, int], level: int) -> list[Region]:
    """For small hands, from level 1 on. None if the level before already shows the image at its own resolution."""
    side = max(size) / _TILE_RATIO**level
    if side * _TILE_RATIO < _SMALLEST_TILE:
        return []
    # Tiles overlap by a quarter, which holds any palm too small for the level before.
    margins = [min(side, length) / 2 for length in size]
    xs, ys = (
        np.linspace(margin, length - margin, max(1, math.ceil((length / side - 0.25) / 0.75)))
        for margin, length in zip(margins, size, strict=True)
    )
    return [Region(complex(x, y), side, -1j) for x in xs for y in ys]


def zoomed_out(whole: Region) -> Region:
    """For a hand that fills the image."""
    return whole.varied(1.8, 0)


def rotated(whole: Region) -> list[Region]:
    """For a hard hand, which may be seen from another angle."""
    variations = ((1, np.pi), (0.7, np.pi / 2), (1.2, -np.pi / 2), (0.7, -np.pi / 4), (1, np.pi / 4), (0.7, 2.4))
    # A blurred one looks sharper from further away.
    return [whole.varied(*variation) for variation in (*variations, (1.35, 0.4), (1.35, -0.4))]


def context(hand: Region, image: ImagePyramid) -> Region:
    """The view in which to find a hand of this size again, or the same person's other hand."""
    side = _REACH * hand.side
    return around(hand.centre, side, image.size) if side < 0.5 * image.whole.side else image.whole


def around(centre: complex, side: float, size: tuple[int, int]) -> Region:
    """An upright square near `centre`, moved and shrunk so that it wastes as little as it can outside the image."""
    side = min(side, max(size))
    x, y = (
        min(max(wanted, min(side, length) / 2), length - min(side, length) / 2)
        for wanted, length in zip((centre.real, centre.imag), size, strict=True)
    )
    return Region(complex(x, y), side, -1j)
