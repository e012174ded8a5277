"""Random joint angles for each of the static pose classifier's classes."""

from functools import cache

import numpy as np
from scipy.spatial import KDTree

from handspan.core.arrays import Array, unit
from handspan.core.skeleton import FINGERS, INDEX_TIP, THUMB_TIP
from handspan.core.static_pose import SHAPES
from handspan.model.anatomy import ANGLES, HIGHEST, LOWEST, USUAL
from handspan.model.hand_model import default_model

# Degrees, as (least, most), of a finger's knuckle and middle joint.
_FINGERS = {
    "s": ((-15, 20), (-8, 14)),  # straight
    "l": ((-10, 35), (-5, 25)),  # loosely straight, beside bent ones
    "c": ((45, 98), (78, 115)),  # curled
    "b": ((20, 85), (70, 112)),  # loosely curled, beside straight ones
    "k": ((70, 98), (55, 90)),  # curled mostly at the knuckle
    "p": ((28, 70), (18, 72)),  # reaching for the thumb
    "r": ((12, 45), (27, 58)),  # relaxed
    "h": ((-15, 15), (60, 100)),  # hooked
    "f": ((50, 90), (0, 25)),  # folded at the knuckle
}
# The class, its weight, the fingers from the index to the little one, and where the thumb may be.
_VARIANTS = [
    ("fist", 7, "cccc", "across across across beside"),
    ("fist", 2, "bbcc", "across beside touching"),
    ("thumb", 7, "cccc", "out"),
    ("thumb", 2, "bbbb", "out"),
    ("thumb", 2, "kkkk", "out"),
    ("open_palm", 12, "ssss", "out along"),
    ("four", 6, "ssss", "palm"),
    ("one", 7, "sccc", "across across across beside"),
    ("victory", 7, "ssbb", "across across across beside"),
    ("three", 5, "sslb", "across"),
    ("three", 5, "ssbb", "out"),
    ("ok", 7, "plll", "touching"),
    ("call", 7, "cbbl", "out"),
    ("rock", 6, "sbbl", "across"),
    ("love_you", 5, "sbbl", "out"),
    ("none", 7, "rrrr", "out along near"),
    ("none", 2, "lrrr", "out along near"),
    ("none", 2, "rrbb", "out along near"),
    ("none", 1.5, "hhhh", "out along near"),
    ("none", 1.5, "ffff", "out along near"),
    ("none", 3, "pppp", "touching near"),
    ("none", 3, "prrr", "touching near"),
    ("none", 5, "pccc", "touching touching near"),
    ("none", 2, "ppbb", "touching near"),
    ("none", 1, "plll", "out"),
    ("none", 2, "sccc", "out"),
    ("none", 1, "hccc", "out across"),
    ("none", 1.5, "cbbl", "across beside"),
    ("none", 0.7, "blbb", "out across"),
    ("none", 0.7, "sbll", "out across"),
    ("none", 0.7, "slbl", "out across"),
]
_THUMB = [index for index, name in enumerate(ANGLES) if name.startswith("thumb")]
# Degrees, in the order of `_THUMB`.
_THUMB_OUT = np.array([(-35, -30, -20, -25, -10, -35), (0, 25, 15, 12, 10, 15)])
_THUMB_ALONG = np.array([(5, -30, -5, -8, -8, -15), (26, 0, 20, 12, 8, 20)])


def random_shapes(random: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Angles (count, A), and labels (count, 2): the index in `SHAPES`, and whether the index finger is curled."""
    weights = np.array([weight for _, weight, _, _ in _VARIANTS])
    chosen = random.choice(len(_VARIANTS), count, p=weights / weights.sum())
    angles = np.empty((count, len(ANGLES)))
    for index in np.unique(chosen):
        (_, _, fingers, thumbs), rows = _VARIANTS[index], np.flatnonzero(chosen == index)
        places = random.choice(thumbs.split(), len(rows))
        for place in np.unique(places):
            own = rows[places == place]
            angles[own] = _with_thumb(_finger_angles(fingers, random, len(own)), fingers, str(place), random)
    return angles, np.array([(SHAPES.index(name), fingers[0] in "cbk") for name, _, fingers, _ in _VARIANTS])[chosen]


def _finger_angles(fingers: str, random: np.random.Generator, count: int) -> Array:
    low, high = np.array([_FINGERS[state] for state in fingers]).T
    # Fingers mostly bend together.
    share = 0.65 * random.random((count, 2, 1)) + 0.35 * random.random((count, 2, 4))
    knuckle, middle = (low + (1.3 * share - 0.15) * (high - low)).swapaxes(0, 1)
    # Fingers that are held together converge towards their tips.
    apart = random.uniform(-0.5, 1.1, (count, 1))
    spread = np.where(apart > 0, apart * (14, 0, -13, -32), apart * (14, 2, -8, -20)) + random.normal(0, 3, (count, 4))
    if fingers.startswith("ssb"):
        spread[:, :2] += random.uniform(0, 1, (count, 1)) * (8, -14)
    columns = {
        "mcp_flexion": knuckle,
        "pip_flexion": middle,
        "dip_flexion": middle * random.uniform(0.2, 0.75, (count, 1)) + random.normal(0, 5, (count, 4)),
        "mcp_abduction": spread * np.cos(np.radians(knuckle)) ** 2 + np.sin(np.radians(knuckle)) * (-4, 1, 4, 6),
    }
    angles = np.tile(np.degrees(USUAL), (count, 1))
    for name, values in columns.items():
        angles[:, [ANGLES.index(f"{finger}_{name}") for finger in FINGERS[1:]]] = values
    cupping = (knuckle[:, 3:] / 90 + random.normal(0, 0.3, (count, 1))) * (6, 13)
    angles[:, [ANGLES.index("ring_cmc_flexion"), ANGLES.index("little_cmc_flexion")]] = cupping
    angles[:, -2:] = random.normal((-10, -3), (20, 10), (count, 2))
    return np.clip(np.radians(angles), LOWEST, HIGHEST)


def _with_thumb(angles: Array, fingers: str, place: str, random: np.random.Generator) -> Array:
    count = len(angles)
    if place in ("out", "along"):
        low, high = _THUMB_OUT if place == "out" else _THUMB_ALONG
        angles[:, _THUMB] = np.radians(random.uniform(low, high, (count, len(_THUMB))))
        return angles
    joints, share = _joints(angles), random.random((count, 1))
    # The knuckle of the first curled finger.
    bent = 5 + 4 * next((index for index, state in enumerate(fingers) if state in "cb"), 0)
    if place == "palm":
        target = (0.05, 0.42, 0.13) + share * (-0.17, -0.06, 0)
    elif place == "across":
        first, second = (joints[:, min(finger, 17) + 1 :][:, :2].mean(axis=1) for finger in (bent, bent + 4))
        target = first + share * (second - first) + (0, -0.06, 0.07)
    elif place == "beside":
        target = joints[:, bent + 1] + share * (joints[:, bent + 2] - joints[:, bent + 1]) + (0.09, 0, -0.02)
    else:
        gap = 0.06 + (place == "near") * 0.4 * share
        target = joints[:, INDEX_TIP] + gap * unit(random.normal((0.3, -0.8, 0.2), 0.35, (count, 3)))
    thumbs, tree = _thumbs()
    angles[:, _THUMB] = thumbs[tree.query(target + random.normal(0, 0.012, (count, 3)))[1]]
    return angles


@cache
def _thumbs() -> tuple[Array, KDTree]:
    """Many thumbs' angles, to look up by where their tips are."""
    random, angles = np.random.default_rng(0), np.tile(USUAL, (20_000, 1))
    across = random.uniform(-0.4, 1.3, (len(angles), 1))
    scatter = random.normal(0, (12, 20, 9, 15, 8, 22), (len(angles), len(_THUMB)))
    angles[:, _THUMB] = np.radians(across * (35, 0, 28, 28, 0, 25) + (0, 5, 5, 8, 0, 8) + scatter)
    angles = np.clip(angles, LOWEST, HIGHEST)
    return angles[:, _THUMB], KDTree(_joints(angles)[:, THUMB_TIP])


def _joints(angles: Array) -> Array:
    return default_model().joints(default_model().posture(angles, size=1))
