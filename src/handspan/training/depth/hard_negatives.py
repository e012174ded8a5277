"""Hard negative mining: the locations without a hand that the depth networks score highest."""

import numpy as np

from handspan.core.arrays import Array
from handspan.core.parallel import forked_map
from handspan.depth.architecture import CENTRE, IS_HAND, PROPOSAL, VERIFICATION, Architecture
from handspan.depth.networks import UP, Weights, load_network
from handspan.depth.windows import Windows
from handspan.model.anatomy import DEFAULT_HAND_SIZE
from handspan.training.depth.labelled_frames import NEGATIVE_RADIUS, LabelledFrames, Locations

_PER_FRAME, _CHUNK = 12, 2**15
_HARDEST = 8


def mine_hard_negatives(
    frames: LabelledFrames, negatives: Locations, weights: Weights, verify: bool, workers: int
) -> Locations:
    """The `negatives` that the proposal network scores highest.

    With `verify`, those among them that the verification network scores highest are oversampled to make half.
    """
    hard_negatives = _ranked(frames, negatives, PROPOSAL, weights, workers)[: _PER_FRAME * len(frames.centres)]
    hard_negatives = hard_negatives[frames.nearest_hand(hard_negatives)[1] > NEGATIVE_RADIUS]
    if not (verify and len(hard_negatives)):
        return hard_negatives
    hardest = _ranked(frames, hard_negatives, VERIFICATION, weights, workers)[: len(hard_negatives) // _HARDEST]
    hardest = hardest[frames.nearest_hand(hardest)[1] > NEGATIVE_RADIUS]
    parts = [hard_negatives, *[hardest] * _HARDEST]
    return Locations(np.concatenate([part.frame for part in parts]), np.concatenate([part.point for part in parts]))


def _ranked(
    frames: LabelledFrames, locations: Locations, architecture: Architecture, weights: Weights, workers: int
) -> Locations:
    """Highest score first, and each moved to where the network puts the hand's centre."""
    network = load_network(architecture, weights)

    def scored(start: int) -> Array:
        part = locations[start : start + _CHUNK]
        windows = Windows.facing(part.point, architecture.half_side * DEFAULT_HAND_SIZE, UP)
        outputs = network(frames.images(part.frame, windows, architecture.input_size))
        return np.column_stack([outputs[:, IS_HAND], windows.to_camera(outputs[:, None, CENTRE])[:, 0]])

    rows = np.concatenate([np.zeros((0, 4)), *forked_map(scored, range(0, len(locations), _CHUNK), workers)])
    return Locations(locations.frame, rows[:, 1:].astype(np.float32))[np.argsort(-rows[:, 0])]
