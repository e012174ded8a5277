"""Converting labels to other intrinsics or another depth scale. Converting them back restores them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.datasets.labels import Joints, Labels
from handspan.labelling.drafts import as_stored
from handspan.media.depth_files import read_depth

_NEAREST = 0.001


def with_camera(labels: Labels, camera: Camera) -> Labels:
    """Each joint keeps its pixel and its measured depth. Without depth, the hand keeps its size instead."""
    earlier = labels.intrinsics
    zoom = 1 if labels.depth else camera.fy / earlier.fy

    def converted(joints: Array) -> Array:
        joints = np.maximum(joints, (-np.inf, -np.inf, _NEAREST))
        distance = np.exp(np.log(joints[:, 2]).mean())
        # The hand goes `zoom` times as far away, keeps its thickness, and stays in front of the camera.
        depths = zoom * distance * (joints[:, 2] / distance) ** (1 / zoom)
        return camera.unproject(earlier.project(joints), depths)

    assumed = [name for name in labels.assumed if name != "intrinsics"]
    return replace(_transformed(labels, converted), camera=camera.values, assumed=assumed)


def with_depth_scale(labels: Labels, scale: float, depth: Path) -> Labels:
    """`depth` is the frame's file, whose type says what a scale of None stood for."""
    ratio = np.nan_to_num(np.nanmedian(read_depth(depth, scale) / read_depth(depth, labels.depth_scale)), nan=1)
    return replace(_transformed(labels, lambda joints: ratio * joints), depth_scale=scale)


def _transformed(labels: Labels, transform: Callable[[Array], Array]) -> Labels:
    def stored(joints: Joints) -> Joints:
        return as_stored(transform(np.array(joints)))

    hands = [
        replace(hand, joints=stored(hand.joints), start=hand.start and stored(hand.start)) for hand in labels.hands
    ]
    return replace(labels, hands=hands)
