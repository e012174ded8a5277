"""Training examples: windows on hands and on everything else, and the mining of hard negatives among them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from handspan.baselines.depth.crops import HALF_SIDE, SKIN_TO_JOINT, in_bytes
from handspan.core.arrays import Array, lengths, unit
from handspan.depth.windows import Windows
from handspan.training.depth.labelled_frames import LabelledFrames, Locations, hand_directions

Score = Callable[[Array], Array]
"""From crops (N, side, side) in bytes, how much each looks like a hand."""
# A detector's typical error: in the hand's centre, in metres, and in each part of its unit direction.
_JITTER, _SWAY = 0.01, 0.2
# The least angle by which a hand is not upright, and the least part of its direction that must lie across the view.
_TURNED, _MIN_ACROSS = np.radians(45), 0.4
_SCALE_SPREAD = 0.12
_OUT_OF_VIEW, _CHUNK = (100.0, 0, 1), 4096


@dataclass(frozen=True, eq=False)
class Examples:
    """Windows in `frames`, in the frames' order, in which they are quickest to cut."""

    frames: LabelledFrames
    frame: Array
    windows: Windows
    joints: Array
    """(N, 21, 3), local; NaN in a negative."""

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Array) -> "Examples":
        return Examples(self.frames, self.frame[rows], self.windows[rows], self.joints[rows])

    def rescaled(self, random: np.random.Generator) -> "Examples":
        """As if what they show were a little larger or smaller."""
        factors = np.exp(random.normal(0, _SCALE_SPREAD, len(self))).astype(np.float32)
        windows = replace(self.windows, half_side=self.windows.half_side * factors)
        return Examples(self.frames, self.frame, windows, self.joints / factors[:, None, None])

    def hardest(self, count: int, score: Score | None, side: int) -> "Examples":
        """The `count` that score highest; all of them without a `score`."""
        if not score:
            return self
        scores = np.concatenate([score(cut([self[rows]], side)[0]) for rows in _chunks(len(self))])
        return self[np.sort(np.argsort(-scores)[:count])]


def cut(groups: list[Examples], side: int) -> tuple[Array, Array]:
    """The crops (N, side, side) of all the `groups`, in bytes, and their joints."""
    images, start = np.empty((sum(map(len, groups)), side, side), np.uint8), 0
    for group in groups:
        for rows in _chunks(len(group)):
            images[start + rows] = in_bytes(group.frames.images(group.frame[rows], group.windows[rows], side)[..., 0])
        start += len(group)
    return images, np.concatenate([group.joints for group in groups])


def upright_hands(frames: LabelledFrames, count: int, random: np.random.Generator) -> Examples:
    """As a detector finds them: about centred, and pointing about up."""
    chosen = _hands(frames, count, random)
    up = hand_directions(frames.arrays["joints"][chosen]) + random.normal(0, _SWAY, (count, 3))
    return _on_hands(frames, chosen, frames.centres[chosen] + random.normal(0, _JITTER, (count, 3)), up)


def rotated_hands(frames: LabelledFrames, count: int, random: np.random.Generator) -> Examples:
    """Twice as far off centre, and at any rotation in the image."""
    chosen = _hands(frames, count, random)
    centres = frames.centres[chosen] + random.normal(0, 2 * _JITTER, (count, 3))
    return _on_hands(frames, chosen, centres, random.normal(size=(count, 3)))


def hand_surfaces(frames: LabelledFrames, count: int, random: np.random.Generator) -> Examples:
    """As a scan meets them: at any rotation, and centred on the skin over a visible joint, mostly an inner one."""
    chosen = _hands(frames, count, random)
    joints = frames.arrays["joints"][chosen]
    costs = lengths(joints - frames.centres[chosen][:, None]) + random.uniform(0, 0.15, (count, 21))
    points = joints[np.arange(count), (costs + ~frames.arrays["visible"][chosen]).argmin(axis=1)]
    points += random.normal(0, _JITTER, (count, 3)) - SKIN_TO_JOINT * unit(points)
    return _on_hands(frames, chosen, points, random.normal(size=(count, 3)))


def turned_hands(frames: LabelledFrames, count: int, random: np.random.Generator) -> Examples:
    """Negatives for a detector of upright hands: hands that clearly point another way."""
    hands = rotated_hands(frames, count, random)
    x, y, _ = hand_directions(hands.joints).T
    rows = np.flatnonzero((np.hypot(x, y) > _MIN_ACROSS) & (np.abs(np.arctan2(x, -y)) > _TURNED))
    return Examples(frames, hands.frame[rows], hands.windows[rows], _no_joints(len(rows)))


def negatives(frames: LabelledFrames, locations: Locations, count: int, random: np.random.Generator) -> Examples:
    """At some of `locations`, at any rotation. They are empty if there are none, as when frames show only hands."""
    chosen = (locations or Locations(np.zeros(1, int), np.array([_OUT_OF_VIEW]))).sample(random, count)
    chosen = chosen[np.argsort(chosen.frame)]
    centres, up = chosen.point + random.normal(0, _JITTER, (count, 3)), random.normal(size=(count, 3))
    windows = Windows.facing(centres, HALF_SIDE, up, random.random(count) < 0.5)
    return Examples(frames, chosen.frame, windows, _no_joints(count))


def is_hand(joints: Array) -> Array:
    return np.isfinite(joints[:, 0, 0])


def _hands(frames: LabelledFrames, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    frame, slot = frames.sample_hands(random, count)
    order = np.argsort(frame, kind="stable")
    return frame[order], slot[order]


def _on_hands(frames: LabelledFrames, chosen: tuple[Array, Array], centres: Array, up: Array) -> Examples:
    """Left hands are mirrored."""
    windows = Windows.facing(centres, HALF_SIDE, up, frames.arrays["left"][chosen])
    return Examples(frames, chosen[0], windows, windows.to_local(frames.arrays["joints"][chosen]).astype(np.float32))


def _no_joints(count: int) -> Array:
    return np.broadcast_to(np.float32(np.nan), (count, 21, 3))


def _chunks(count: int) -> list[Array]:
    return np.array_split(np.arange(count), 1 + count // _CHUNK)
