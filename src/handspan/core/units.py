"""Telling when lengths are in the wrong unit."""

import math

from handspan.core.errors import HandspanError

# Depth cameras see hands from 0.2 to 2 m away, which is this within a factor of about three.
TYPICAL_DEPTH = 0.63
_METRES_IN = {"millimetres": 0.001, "centimetres": 0.01, "metres": 1.0}


def check_unit(what: str, found: float, expected: float, unit: str) -> None:
    """Refuse a typical length, read as `unit`, that would be about right in another."""
    for other, size in _METRES_IN.items():
        ratio = _METRES_IN[unit] / size
        if other != unit and found > 0 and abs(math.log(found / expected / ratio)) < math.log(3):
            raise HandspanError(f"{what} seem to be in {other}, and must be in {unit}")
