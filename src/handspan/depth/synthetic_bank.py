"""Rendered exemplars, and the negative windows that go with any bank."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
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
from handspan.depth.voxels import Windows
from handspan.depth.window_classifier import SPACING, WindowClassifier
from handspan.synth.frames import Recipe, stream

# A larger bank's file would be over the limit of what is read.
DEFAULT_COUNT, MAX_COUNT = 40_000, 900_000
# A close-up gives two windows and their mirror images.
_BATCH, _PER_FRAME = 500, 4
# Negatives keep pace with exemplars, or a small bank would lose every comparison.
_NEGATIVES_PER_EXEMPLAR, _MIN_NEGATIVES, _MAX_NEGATIVES = 1.7, 100, 68_000
# Whether a scene is cluttered, how many of its windows are tried, and how many are kept. Bare arms give the elbows.
_SCENES = ((True, 200, 20), (False, 40, 4), (True, 200, 20))
_NEGATIVES_IN_A_BATCH, _CLEAR_OF_HANDS = 4000, 0.1


def synthetic_bank(count: int, seed: int = 0, poses: Poses = "natural") -> Bank:
    """Hands with their forearms, from every side, and nothing else."""
    if count > MAX_COUNT:
        raise HandspanError(f"exemplars: {count:,} is over the limit of {MAX_COUNT:,}")
    recipe = Recipe((64, 64), poses, clutter=False, close_up=True)

    def batch(number: int) -> Bank:
        random = np.random.default_rng([seed, number, 1])
        return Bank.of(islice(stream(recipe, random), min(_BATCH, 8 + count)), jitter=random).with_mirror_images()

    # The first batch is made here, so that the workers inherit compiled code.
    batches = [batch(0)]
    while (missing := count - sum(map(len, batches))) > 0:
        batches += forked_map(batch, range(len(batches), len(batches) - (-missing // (_BATCH * _PER_FRAME))), cores())
    return with_negatives(Bank.joined(batches)[:count], seed)


def with_negatives(bank: Bank, seed: int = 0) -> Bank:
    """Hard negatives: the windows of rendered scenes, away from their hands, that look most like this bank's hands."""
    count = int(np.clip(_NEGATIVES_PER_EXEMPLAR * len(bank), _MIN_NEGATIVES, _MAX_NEGATIVES))

    def batch(number: int, size: int, classifier: WindowClassifier | None) -> Array:
        found: list[Array] = []
        for windows, kept in _away_from_hands(np.random.default_rng([seed, number, 2]), bank.facing):
            counts = (classifier.likeliest(windows, kept) if classifier else windows).as_exemplars()[:kept]
            found += [*counts, *counts[..., ::-1]]
            if len(found) >= size:
                break
        return np.array(found)

    # Ordinary windows first, so that walls are known, and the search for hard ones has something to start from.
    ordinary = batch(0, min(count, _NEGATIVES_IN_A_BATCH // 2), None)
    classifier, batches = WindowClassifier.rough(bank.counts, ordinary), -(-count // _NEGATIVES_IN_A_BATCH)
    hard = forked_map(lambda number: batch(number, count // batches, classifier), range(1, 1 + batches), cores())
    return replace(bank, negatives=np.random.default_rng(seed).permutation(np.concatenate([ordinary, *hard]))[:count])


def _away_from_hands(random: np.random.Generator, facing: bool) -> Iterator[tuple[Windows, int]]:
    """For each of endless scenes, a sample of its windows that favours the near ones, and how many to keep."""
    streams = {clutter: stream(Recipe(clutter=clutter), random) for clutter in (False, True)}
    while True:
        for clutter, tried, kept in _SCENES:
            frame = next(streams[clutter])
            camera = Camera(*frame["camera"].tolist())
            points = voxels.surface_points(frame["depth"], camera, SPACING)
            points = points[~(lengths(points[:, None] - frame["joints"].mean(axis=1)) < _CLEAR_OF_HANDS).any(axis=1)]
            chosen = np.argsort(random.exponential(size=len(points)) * points[:, 2] ** 3)[:tried]
            yield Windows.cut(frame["depth"], camera, points[chosen], facing=facing), kept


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
