"""Banks of rendered exemplars.

Hamming distance favours small, featureless exemplars: a fist seen end on is nearer to any blob than an open hand is to
its best exemplar. So a bank keeps only well-filled exemplars that are far from every negative window, taken from scenes
away from their hands.
"""

import sys
from contextlib import suppress
from itertools import islice

import numpy as np
import platformdirs

from handspan.core import files
from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.parallel import cores, forked_map
from handspan.core.settings import Poses
from handspan.depth import voxels
from handspan.depth.bank import VERSION, Bank
from handspan.depth.nearest_neighbour import Index
from handspan.synth.frames import Recipe, stream

DEFAULT_COUNT, MAX_COUNT = 40_000, 1_000_000
_BATCH, _AUGMENTATIONS = 500, 8
# The least Hamming distance from every negative window.
_MIN_DISTANCE = 1400
# The occupancy of a whole hand whose arm leaves the window.
_MIN_OCCUPANCY = np.array([165, 3, 36])
_SCENES, _CLEAR_OF_HANDS = 400, 0.12


def synthetic_bank(count: int, seed: int = 0, poses: Poses = "natural", *, distinct: bool = True) -> Bank:
    """Hands with their forearms, and nothing else."""
    if count > MAX_COUNT:
        raise HandspanError(f"exemplars: {count:,} is over the limit of {MAX_COUNT:,}")
    recipe = Recipe((80, 80), poses, "blurred", clutter=False, close_up=True)
    negatives = Index(_negative_windows(seed)) if distinct else None
    position = np.full((1, 3), voxels.SIDE // 2)

    def batch(number: int) -> Bank:
        bank = Bank.of(islice(stream(recipe, np.random.default_rng([seed, number, 1])), _BATCH))
        if not negatives:
            return bank
        bank = bank[np.flatnonzero((voxels.occupancy(bank.counts) >= _MIN_OCCUPANCY).all(axis=1))]
        surfaces = voxels.SIDE - bank.counts.astype(np.int16)
        return bank[np.array([not negatives.nearest(s, position, _MIN_DISTANCE) for s in surfaces], bool)]

    batches = [batch(0)]
    while (made := _AUGMENTATIONS * sum(map(len, batches))) < count:
        more = -(-(count - made) * len(batches) // max(made, _BATCH))
        batches += forked_map(batch, range(len(batches), len(batches) + more), cores())
    return Bank(*map(np.concatenate, zip(*(vars(bank).values() for bank in batches), strict=True))).augmented()[:count]


def _negative_windows(seed: int) -> Array:
    random, recipe, found = np.random.default_rng(seed), Recipe(sensor="blurred"), []
    for frame in islice(stream(recipe, random), _SCENES):
        camera = Camera(*frame["camera"].tolist())
        surface = voxels.surface(frame["depth"], camera)
        positions = voxels.occupied_windows(surface, camera, recipe.size)
        positions = positions[random.random(len(positions)) < 0.25]
        on_a_hand = (lengths(voxels.centres(positions)[:, None] - frame["joints"].mean(axis=1)) < _CLEAR_OF_HANDS).any(
            axis=1
        )
        counts = voxels.counts(surface, positions[~on_a_hand])
        # No hand fills a third of a window.
        counts = counts[counts.sum(axis=(1, 2)) < voxels.SIDE**3 // 3]
        found.append(counts[(voxels.occupancy(counts) >= 0.8 * _MIN_OCCUPANCY).all(axis=1)])
    return np.concatenate(found)


def default_bank() -> Bank:
    """Made on first use, and kept in the user's cache."""
    path = platformdirs.user_cache_path("handspan") / f"exemplars-{VERSION}-{DEFAULT_COUNT}.npz"
    with suppress(HandspanError):
        return Bank.load(path)
    print("handspan: rendering the exemplars (once)", file=sys.stderr, flush=True)
    bank = synthetic_bank(DEFAULT_COUNT)
    # A cache that cannot be written costs only time.
    with suppress(HandspanError):
        files.made(path.parent)
        bank.save(path)
    return bank
