"""Places without a hand that the depth networks take for one."""

import numpy as np

from handspan.core.arrays import Array
from handspan.core.parallel import forked_map
from handspan.depth.architecture import CENTRE, FINDER, IS_HAND, SCOUT, Architecture
from handspan.depth.networks import UP, Weights, load_network
from handspan.depth.windows import Windows
from handspan.model.anatomy import DEFAULT_HAND_SIZE
from handspan.training.depth.examples import CLEAR, Examples, Places

_A_FRAME, _CHUNK = 12, 2**15
_HARDEST = 8


def find_lures(frames: Examples, clear: Places, weights: Weights, ask_finder: bool, workers: int) -> Places:
    """The scout's favourites among `clear`. The finder's favourites among those are repeated, until they are half."""
    lures = _ranked(frames, clear, SCOUT, weights, workers)[: _A_FRAME * len(frames.centres)]
    lures = lures[frames.nearest_hand(lures)[1] > CLEAR]
    if not (ask_finder and len(lures)):
        return lures
    hardest = _ranked(frames, lures, FINDER, weights, workers)[: len(lures) // _HARDEST]
    hardest = hardest[frames.nearest_hand(hardest)[1] > CLEAR]
    parts = [lures, *[hardest] * _HARDEST]
    return Places(np.concatenate([part.frame for part in parts]), np.concatenate([part.point for part in parts]))


def _ranked(frames: Examples, places: Places, architecture: Architecture, weights: Weights, workers: int) -> Places:
    """Most like a hand first, and each moved to where the network puts the hand's centre."""
    network = load_network(architecture, weights)

    def judged(start: int) -> Array:
        part = places[start : start + _CHUNK]
        windows = Windows.facing(part.point, architecture.reach * DEFAULT_HAND_SIZE, UP)
        outputs = network(frames.pictures(part.frame, windows, architecture.side))
        return np.column_stack([outputs[:, IS_HAND], windows.to_camera(outputs[:, None, CENTRE])[:, 0]])

    rows = np.concatenate([np.zeros((0, 4)), *forked_map(judged, range(0, len(places), _CHUNK), workers)])
    return Places(places.frame, rows[:, 1:].astype(np.float32))[np.argsort(-rows[:, 0])]
