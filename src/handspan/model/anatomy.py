"""What every hand shares: its bones, how each may rotate, and how far.

The hand's frame has its origin at the wrist, y along the fingers and z out of the palm; in a right hand, x is towards
the thumb. A left hand is its mirror image in x. With all angles zero, the fingers are straight and parallel.
"""

from itertools import pairwise

import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.rotations import IDENTITY, from_axes
from handspan.core.skeleton import FINGERS, JOINTS

# The 21 joints, and the bases of the two metacarpals that cup the palm.
ANCHORS = (*JOINTS, "ring_cmc", "little_cmc")
_CHAINS = [("wrist", *(name for name in (*ANCHORS[21:], *JOINTS) if name.startswith(finger))) for finger in FINGERS]
ANCHOR_PARENTS = {child: parent for chain in _CHAINS for parent, child in pairwise(chain)}

# A bone is named after the joint that it rotates about. The forearm hangs from the wrist, so that the hand is the root.
BONES = ("wrist", "forearm", *(name for chain in _CHAINS for name in chain[1:-1]))
HAND_BONES = tuple(bone for bone in BONES if bone != "forearm")
PARENTS = np.array([-1, 0, *(BONES.index(ANCHOR_PARENTS[bone]) for bone in BONES[2:])])
PIVOTS = np.array([0, 0, *map(ANCHORS.index, BONES[2:])])
ENDS = {parent: child for child, parent in ANCHOR_PARENTS.items() if parent != "wrist"}
"""The anchor at the far end of each bone but the wrist and forearm."""


def _descendants() -> Array:
    below = np.eye(len(BONES))
    for bone in range(len(BONES) - 1, 0, -1):
        below[PARENTS[bone]] += below[bone]
    return below


DESCENDANTS = _descendants()
"""(B, B): 1 where the column's bone is the row's or hangs from it."""

# Flexion bends towards the pad. Abduction leans a finger towards the thumb, and lifts the thumb from the palm.
MOVEMENTS = ("flexion", "abduction", "twist")
_THUMB = from_axes(np.array([0.66, 0.69, 0.29]), np.array([0.05, -0.41, 0.88]))
FRAMES = np.array([_THUMB if bone.startswith("thumb") else IDENTITY for bone in BONES])
"""(B, 3, 3): at zero angles, each bone's hinge, its direction and its pad's direction, as columns."""
AXES = FRAMES.swapaxes(1, 2)[:, [0, 2, 1]] * np.array([1, -1, -1])[:, None]
"""(B, 3, 3): the axis of each bone's movements, in the order in which they apply."""
AXES[1] *= -1

# Degrees: (least, usual, most). These are the ranges that a healthy hand reaches when it presses on something.
_RANGES = {
    "thumb_cmc_flexion": (-35, 10, 55),
    "thumb_cmc_abduction": (-35, 5, 45),
    "thumb_cmc_twist": (-25, 10, 55),
    "thumb_mcp_flexion": (-25, 15, 70),
    "thumb_mcp_abduction": (-20, 0, 25),
    "thumb_ip_flexion": (-35, 15, 90),
    **{
        f"{finger}_{name}": span
        for finger, spread in zip(
            FINGERS[1:], [(-20, 5, 32), (-22, -2, 22), (-28, -8, 15), (-48, -15, 15)], strict=True
        )
        for name, span in {
            "mcp_flexion": (-35, 25, 100),
            "mcp_abduction": spread,
            "mcp_twist": (-20, 0, 20),
            "pip_flexion": (-10, 35, 115),
            "dip_flexion": (-15, 20, 90),
        }.items()
    },
    "ring_cmc_flexion": (-5, 2, 14),
    "little_cmc_flexion": (-10, 4, 26),
    "wrist_flexion": (-75, 0, 80),
    "wrist_abduction": (-40, 0, 25),
}
ANGLES = tuple(_RANGES)
LOWEST, USUAL, HIGHEST = np.radians(list(_RANGES.values())).T
HAND_ANGLES = ANGLES[:-2]
"""Those that the 21 joints show; the wrist's need the forearm."""
FLEXIONS = np.array([[ANGLES.index(f"{f}_{joint}_flexion") for joint in ("mcp", "pip", "dip")] for f in FINGERS[1:]])
"""(4, 3): where each finger's three flexions are among the angles."""
ANGLE_BONES = np.array([BONES.index(name.rpartition("_")[0].replace("wrist", "forearm")) for name in ANGLES])
ANGLE_MOVEMENTS = np.array([MOVEMENTS.index(name.rpartition("_")[2]) for name in ANGLES])

DEFAULT_HAND_SIZE = 0.18
"""An adult hand, in metres along the bones from the wrist to the middle fingertip."""
SIZE_CHAIN = [0, 9, 10, 11, 12]
_SMALLEST, _LARGEST = 0.04, 0.4


def check_size(size: float) -> float:
    if not _SMALLEST <= size <= _LARGEST:
        raise HandspanError(f"hand size: must be in metres, from {_SMALLEST} to {_LARGEST}, not {size}")
    return size


def angle_vector(**degrees: float) -> Array:
    """Radians (A,), zero where not named. `pip_flexion=90` sets it for each of the four fingers."""
    angles = np.zeros(len(ANGLES))
    for name, value in degrees.items():
        for full in [name] if name in ANGLES else [f"{finger}_{name}" for finger in FINGERS[1:]]:
            angles[ANGLES.index(full)] = np.radians(value)
    return angles


def _covariance() -> Array:
    """How angles vary together: the fingers with each other, and each finger's last two joints."""
    together = [
        angle_vector(mcp_flexion=22, ring_cmc_flexion=1, little_cmc_flexion=2),
        angle_vector(pip_flexion=22, dip_flexion=14, mcp_flexion=8),
        angle_vector(index_mcp_abduction=5, ring_mcp_abduction=-4, little_mcp_abduction=-9),
        angle_vector(thumb_cmc_flexion=14, thumb_cmc_twist=10, thumb_mcp_flexion=10, thumb_ip_flexion=8),
        *(
            angle_vector(**{f"{finger}_mcp_flexion": 10, f"{finger}_pip_flexion": 26, f"{finger}_dip_flexion": 16})
            for finger in FINGERS[1:]
        ),
    ]
    alone = (HIGHEST - LOWEST) / 7
    return np.transpose(together) @ together + np.diag(alone**2)


PRECISION = np.linalg.inv(_covariance())
"""(A, A): with `USUAL`, a broad Gaussian over poses."""
