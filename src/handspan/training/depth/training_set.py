"""Each depth network's training batches, and their loss."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from handspan.core.arrays import Array
from handspan.depth import architecture as nets
from handspan.depth.architecture import POSE, PROPOSAL, VERIFICATION, Architecture
from handspan.depth.windows import Windows
from handspan.model.anatomy import DEFAULT_HAND_SIZE, HAND_ANGLES, USUAL
from handspan.training.depth.labelled_frames import LabelledFrames, Locations, augmented_windows, hand_directions

Part = dict[str, Array]
"""Part of a batch: its `images` and targets. A target that it lacks adds nothing to the loss."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    frames: LabelledFrames
    close_ups: LabelledFrames
    positives: Locations
    negatives: Locations
    """Locations in `frames` that are far from every hand."""
    second_round: bool
    """Whether this is the second round."""
    hard_negatives: Locations
    """Those of `negatives` that the networks score highest."""


def _cut(images: Array, random: np.random.Generator) -> Array:
    """Some of the crops lose what is beyond a line, as at the frame's edge."""
    chosen = np.flatnonzero(random.random(len(images)) < 0.15)
    angles, reach = random.uniform((0, 0.2), (2 * np.pi, 0.9), (len(chosen), 2)).T[..., None, None]
    across = np.linspace(-1, 1, images.shape[1])
    images[chosen, ..., 0] *= np.cos(angles) * across + np.sin(angles) * across[:, None] < reach
    return images


def _negative_part(
    frames: LabelledFrames, locations: Locations, architecture: Architecture, random: np.random.Generator
) -> Part:
    scale = np.exp(random.normal(0, 0.15, len(locations))) if architecture == POSE else 1
    windows = augmented_windows(
        locations.point + random.normal(0, 0.012, locations.point.shape), architecture.half_side * scale, random
    )
    zeros = np.zeros(len(locations))
    part = {"images": _cut(frames.images(locations.frame, windows, architecture.input_size), random), "hand": zeros}
    return part | ({"right": zeros} if architecture == POSE else {})


def proposal_batch(training_set: TrainingSet, random: np.random.Generator) -> list[Part]:
    frames, locations = training_set.frames, training_set.positives.sample(random, 384)
    windows = augmented_windows(
        locations.point + random.normal(0, 0.008, locations.point.shape), PROPOSAL.half_side, random
    )
    centres = frames.centres[locations.frame, frames.nearest_hand(locations)[0]]
    hands = {"images": frames.images(locations.frame, windows, PROPOSAL.input_size), "hand": np.ones(len(locations))}
    hands["centre"] = windows.to_local(centres[:, None])[:, 0]
    return [hands, _negative_part(frames, training_set.negatives.sample(random, 1152), PROPOSAL, random)]


def verification_batch(training_set: TrainingSet, random: np.random.Generator) -> list[Part]:
    def hands(source: LabelledFrames, count: int) -> Part:
        chosen = source.sample_hands(random, count)
        joints = source.arrays["joints"][chosen]
        size = source.arrays["size"][chosen]
        centres = source.centres[chosen]
        windows = augmented_windows(
            centres + random.normal(0, 0.16, (count, 3)) * size[:, None] * random.uniform(0.3, 1.2, (count, 1)),
            VERIFICATION.half_side,
            random,
        )
        return {
            "images": _cut(source.images(chosen[0], windows, VERIFICATION.input_size), random),
            "centre": windows.to_local(centres[:, None])[:, 0],
            "direction": (hand_directions(joints)[:, None] @ windows.axes)[:, 0, :2],
            "size": np.log(size / DEFAULT_HAND_SIZE),
        }

    not_hands = [
        _negative_part(training_set.frames, locations.sample(random, count), VERIFICATION, random)
        for locations, count in ((training_set.hard_negatives, 224), (training_set.negatives, 16))
    ]
    whole, close_ups = hands(training_set.frames, 144) | {"hand": np.ones(144)}, hands(training_set.close_ups, 128)
    # A close-up's border is a cue that real frames lack, so in the first round close-ups are not positives.
    close_ups |= {"hand": np.ones(128)} if training_set.second_round else {}
    return [whole, close_ups, *not_hands]


def pose_batch(training_set: TrainingSet, random: np.random.Generator) -> list[Part]:
    def hands(source: LabelledFrames, count: int, as_right: bool) -> Part:
        chosen = source.sample_hands(random, count)
        joints, size, left, rotation, angles = (
            source.arrays[n][chosen] for n in ("joints", "size", "left", "rotation", "angles")
        )
        # The window's error ranges from the pose network's own to the verification network's.
        jitter = random.uniform(0.25, 1.3, (count, 1)) * np.where(random.random((count, 1)) < 0.08, 1.8, 1)
        centres = source.centres[chosen] + jitter * random.normal(0, 0.07, (count, 3)) * size[:, None]
        guessed_size = size * np.exp(random.normal(0, 0.08, count))
        up = hand_directions(joints) + jitter * random.normal(0, 0.25, (count, 3))
        windows = Windows.facing(centres, POSE.half_side * guessed_size, up, left == as_right)
        part = {
            "images": _cut(source.images(chosen[0], windows, POSE.input_size), random),
            "hand": np.ones(count),
            "right": np.full(count, as_right),
        }
        axes = windows.axes.swapaxes(1, 2) @ rotation
        axes[left, :, 0] *= -1
        pose = {
            "joints": windows.to_local(joints),
            "half_side": windows.half_side,
            "size": np.log(size / guessed_size),
            "axes": axes.swapaxes(1, 2)[:, :2].reshape(count, 6),
            "angles": (angles - USUAL)[:, : len(HAND_ANGLES)],
        }
        return part | (pose if as_right else {})

    sources = [
        (training_set.close_ups, 82, True),
        (training_set.frames, 12, True),
        (training_set.close_ups, 22, False),
    ]
    return [
        *(hands(*source) for source in sources),
        _negative_part(training_set.frames, training_set.hard_negatives.sample(random, 12), POSE, random),
    ]


BATCHES: dict[Architecture, Callable[[TrainingSet, np.random.Generator], list[Part]]] = {
    PROPOSAL: proposal_batch,
    VERIFICATION: verification_batch,
    POSE: pose_batch,
}
_CLASSIFICATION = {"hand": (nets.IS_HAND, 0.5), "right": (nets.IS_RIGHT, 0.5)}
_REGRESSION: dict[str, tuple[int | slice, float]] = {
    "centre": (nets.CENTRE, 3),
    "direction": (nets.DIRECTION, 1),
    "size": (nets.LOG_SIZE, 1.5),
    "axes": (nets.AXES, 0.5),
    "angles": (nets.ANGLES, 0.7),
}


def loss_of(module: Callable[[Tensor], Tensor], parts: list[Part], device: torch.device) -> Tensor:
    outputs = module(torch.from_numpy(np.concatenate([part["images"] for part in parts])).to(device))
    total = outputs.new_zeros(())
    for part, predicted in zip(parts, torch.split(outputs, [len(part["images"]) for part in parts]), strict=True):
        targets = {
            name: torch.tensor(part[name], dtype=torch.float32, device=device) for name in part if name != "images"
        }
        for name, (column, weight) in _CLASSIFICATION.items():
            if name in targets:
                total += weight * binary_cross_entropy_with_logits(predicted[:, column], targets[name], reduction="sum")
        for name, (columns, scale) in _REGRESSION.items():
            if name in targets:
                total += scale * len(predicted) * (predicted[:, columns] - targets[name]).abs().mean()
        if "joints" in targets:
            errors = (predicted[:, nets.JOINTS].view(-1, 21, 3) - targets["joints"]).norm(dim=2).mean(dim=1)
            accurate = (errors.detach() * targets["half_side"] < nets.ACCURATE).float()
            confidence_loss = binary_cross_entropy_with_logits(
                predicted[:, nets.IS_ACCURATE], accurate, reduction="sum"
            )
            total += 10 * errors.sum() + 0.15 * confidence_loss
    return total / len(outputs)
