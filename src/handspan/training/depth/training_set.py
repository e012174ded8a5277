"""What each depth network is shown, and what it is asked."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from handspan.core.arrays import Array
from handspan.depth import architecture as nets
from handspan.depth.architecture import FINDER, POSER, SCOUT, Architecture
from handspan.depth.windows import Windows
from handspan.model.anatomy import DEFAULT_HAND_SIZE, HAND_ANGLES, USUAL
from handspan.training.depth.examples import Examples, Places, any_way_up, headings

Part = dict[str, Array]
"""Some windows' `pictures` and targets. A target that a part lacks is not asked of it."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    frames: Examples
    close_ups: Examples
    on_hands: Places
    clear: Places
    """Places in `frames` that are clear of every hand."""
    second: bool
    """Whether this is the second round."""
    lures: Places
    """Those of `clear` that the networks take for hands."""


def _not_hands(frames: Examples, places: Places, architecture: Architecture, random: np.random.Generator) -> Part:
    scatter = np.exp(random.normal(0, 0.15, len(places))) if architecture == POSER else 1
    windows = any_way_up(
        places.point + random.normal(0, 0.012, places.point.shape), architecture.reach * scatter, random
    )
    nothing = np.zeros(len(places))
    part = {"pictures": frames.pictures(places.frame, windows, architecture.side), "hand": nothing}
    return part | ({"right": nothing} if architecture == POSER else {})


def scout_batch(material: TrainingSet, random: np.random.Generator) -> list[Part]:
    frames, places = material.frames, material.on_hands.some(random, 384)
    windows = any_way_up(places.point + random.normal(0, 0.008, places.point.shape), SCOUT.reach, random)
    centres = frames.centres[places.frame, frames.nearest_hand(places)[0]]
    hands = {"pictures": frames.pictures(places.frame, windows, SCOUT.side), "hand": np.ones(len(places))}
    hands["centre"] = windows.to_local(centres[:, None])[:, 0]
    return [hands, _not_hands(frames, material.clear.some(random, 1152), SCOUT, random)]


def finder_batch(material: TrainingSet, random: np.random.Generator) -> list[Part]:
    def hands(examples: Examples, count: int) -> Part:
        chosen = examples.some_hands(random, count)
        joints = examples.arrays["joints"][chosen]
        size = examples.arrays["size"][chosen]
        centres = examples.centres[chosen]
        windows = any_way_up(
            centres + random.normal(0, 0.16, (count, 3)) * size[:, None] * random.uniform(0.3, 1.2, (count, 1)),
            FINDER.reach,
            random,
        )
        return {
            "pictures": examples.pictures(chosen[0], windows, FINDER.side),
            "centre": windows.to_local(centres[:, None])[:, 0],
            "direction": (headings(joints)[:, None] @ windows.axes)[:, 0, :2],
            "size": np.log(size / DEFAULT_HAND_SIZE),
        }

    others = [
        _not_hands(material.frames, places.some(random, count), FINDER, random)
        for places, count in ((material.lures, 224), (material.clear, 16))
    ]
    whole, close_ups = hands(material.frames, 144) | {"hand": np.ones(144)}, hands(material.close_ups, 128)
    # Close-ups end abruptly, which could give them away, so at first they do not teach what a hand is.
    close_ups |= {"hand": np.ones(128)} if material.second else {}
    return [whole, close_ups, *others]


def poser_batch(material: TrainingSet, random: np.random.Generator) -> list[Part]:
    def hands(examples: Examples, count: int, as_right: bool) -> Part:
        chosen = examples.some_hands(random, count)
        joints, size, left, rotation, angles = (
            examples.arrays[n][chosen] for n in ("joints", "size", "left", "rotation", "angles")
        )
        # From as badly as the finder frames a hand to as well as the poser does.
        slip = random.uniform(0.25, 1.3, (count, 1))
        centres = examples.centres[chosen] + slip * random.normal(0, 0.07, (count, 3)) * size[:, None]
        guess = size * np.exp(random.normal(0, 0.08, count))
        up = headings(joints) + slip * random.normal(0, 0.25, (count, 3))
        windows = Windows.facing(centres, POSER.reach * guess, up, left == as_right)
        part = {
            "pictures": examples.pictures(chosen[0], windows, POSER.side),
            "hand": np.ones(count),
            "right": np.full(count, as_right),
        }
        axes = windows.axes.swapaxes(1, 2) @ rotation
        axes[left, :, 0] *= -1
        pose = {
            "joints": windows.to_local(joints),
            "reach": windows.reach,
            "size": np.log(size / guess),
            "axes": axes.swapaxes(1, 2)[:, :2].reshape(count, 6),
            "angles": (angles - USUAL)[:, : len(HAND_ANGLES)],
        }
        return part | (pose if as_right else {})

    sources = [(material.close_ups, 128, True), (material.frames, 20, True), (material.close_ups, 24, False)]
    return [
        *(hands(*source) for source in sources),
        _not_hands(material.frames, material.lures.some(random, 20), POSER, random),
    ]


BATCHES: dict[Architecture, Callable[[TrainingSet, np.random.Generator], list[Part]]] = {
    SCOUT: scout_batch,
    FINDER: finder_batch,
    POSER: poser_batch,
}
_CLASSES = {"hand": (nets.IS_HAND, 0.5), "right": (nets.IS_RIGHT, 0.5)}
_VALUES: dict[str, tuple[int | slice, float]] = {
    "centre": (nets.CENTRE, 3),
    "direction": (nets.DIRECTION, 1),
    "size": (nets.LOG_SIZE, 1.5),
    "axes": (nets.AXES, 0.5),
    "angles": (nets.ANGLES, 0.7),
}


def loss_of(module: Callable[[Tensor], Tensor], parts: list[Part], device: torch.device) -> Tensor:
    outputs = module(torch.from_numpy(np.concatenate([part["pictures"] for part in parts])).to(device))
    total = outputs.new_zeros(())
    for part, found in zip(parts, torch.split(outputs, [len(part["pictures"]) for part in parts]), strict=True):
        wanted = {
            name: torch.tensor(part[name], dtype=torch.float32, device=device) for name in part if name != "pictures"
        }
        for name, (column, weight) in _CLASSES.items():
            if name in wanted:
                total += weight * binary_cross_entropy_with_logits(found[:, column], wanted[name], reduction="sum")
        for name, (columns, scale) in _VALUES.items():
            if name in wanted:
                total += scale * len(found) * (found[:, columns] - wanted[name]).abs().mean()
        if "joints" in wanted:
            errors = (found[:, nets.JOINTS].view(-1, 21, 3) - wanted["joints"]).norm(dim=2).mean(dim=1)
            accurate = (errors.detach() * wanted["reach"] < nets.ACCURATE).float()
            doubt = binary_cross_entropy_with_logits(found[:, nets.IS_ACCURATE], accurate, reduction="sum")
            total += 10 * errors.sum() + 0.15 * doubt
    return total / len(outputs)
