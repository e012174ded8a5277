"""The benchmarks' skeletons, with joints named as ours are where they correspond.

A shared name means the same part of the hand, not the same point: each set places its knuckles in its own way.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError
from handspan.core.skeleton import FINGERS, JOINTS

_CHAINS = {finger: JOINTS[1 + 4 * number : 5 + 4 * number] for number, finger in enumerate(FINGERS)}


@dataclass(frozen=True)
class Skeleton:
    """The names of a set's joints, in its order, and the one that its fingers hang from."""

    name: str
    joints: tuple[str, ...]
    root: str = "wrist"

    @property
    def bones(self) -> list[tuple[int, int]]:
        """(parent, child) indices along each finger."""
        chains = ([joint for joint in (self.root, *chain) if joint in self.joints] for chain in _CHAINS.values())
        return [bone for chain in chains for bone in pairwise(map(self.joints.index, chain))]

    def convert(self, points: NDArray[Any], target: "Skeleton") -> NDArray[np.float64]:
        """Points (..., J, D) in `target`'s order, by name; NaN for the joints that this skeleton lacks."""
        padded = np.concatenate([points, np.full_like(points[..., :1, :], np.nan, np.float64)], axis=-2)
        return padded[..., [self.joints.index(j) if j in self.joints else -1 for j in target.joints], :]


_THUMB_LAST = ("wrist", *JOINTS[5:], *_CHAINS["thumb"])

HANDSPAN = Skeleton("handspan", JOINTS)
FREIHAND = Skeleton("freihand", JOINTS)
DEXYCB = Skeleton("dexycb", JOINTS)
MSRA = Skeleton("msra", _THUMB_LAST)
CVAR = Skeleton("cvar", _THUMB_LAST)
ICVL = Skeleton(
    "icvl",
    ("palm", "thumb_cmc", "thumb_mcp", "thumb_tip", *(f"{f}_{j}" for f in FINGERS[1:] for j in ("mcp", "pip", "tip"))),
    "palm",
)
NYU = Skeleton(
    "nyu",
    (
        *(f"{finger}_{joint}" for finger in FINGERS[:0:-1] for joint in ("tip", "pip")),
        *("thumb_tip", "thumb_ip", "thumb_mcp", "wrist_2", "wrist_1", "palm"),
    ),
    "palm",
)
LIBHAND = Skeleton("libhand", JOINTS)
_NAMED = {skeleton.name: skeleton for skeleton in (HANDSPAN, FREIHAND, DEXYCB, MSRA, CVAR, ICVL, NYU, LIBHAND)}


def skeleton_named(name: Skeleton | str) -> Skeleton:
    if isinstance(name, Skeleton):
        return name
    if name.lower() not in _NAMED:
        raise HandspanError(f"skeleton: must be one of {', '.join(_NAMED)}, not {name!r}")
    return _NAMED[name.lower()]
