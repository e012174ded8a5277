"""handspan's photo and depth pipelines, and the baselines, as methods for `predict_poses`."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from handspan.core.camera import Camera
from handspan.core.errors import error_prefix
from handspan.core.frame import Image
from handspan.core.hand import Hand
from handspan.core.pose import Pose
from handspan.core.skeletons import FREIHAND, HANDSPAN, Skeleton
from handspan.datasets import freihand
from handspan.datasets.annotations import FRAME_RATE
from handspan.datasets.samples import PoseMethod, Sample

if TYPE_CHECKING:
    from handspan.depth.tracker import DepthTracker
    from handspan.model.hand_model import HandModel
    from handspan.model.posture import Posture

# FreiHAND's reference bone is 28 mm and handspan's 42, on average.
_LONGEST_FREIHAND_BONE = 0.037
PhotoPoseMethod = Callable[["HandModel", Image, Camera, Hand], "Posture"]


def freihand_skeleton(folder: Path) -> Skeleton:
    """How a set in FreiHAND's layout places its joints, as its reference bones show."""
    bones = [sample.reference_bone or 0 for sample in freihand.samples(folder)[:500]]
    return FREIHAND if np.median(bones) < _LONGEST_FREIHAND_BONE else HANDSPAN


def photo_method(
    skeleton: Skeleton, model: "HandModel | None" = None, poser: PhotoPoseMethod | None = None
) -> PoseMethod:
    """One hand for each image, from its middle if none is detected. FreiHAND has only right hands.

    A `poser` is a baseline: it is given that detection, and its estimate is used instead.
    """
    from handspan.model.choice import chosen_model
    from handspan.tracking.image_detector import Detector

    detector = Detector()

    def method(sample: Sample) -> list[Pose]:
        image = sample.color()
        height, width = image.shape[:2]
        detect = partial(
            detector.detect,
            image,
            side="right" if skeleton == FREIHAND else None,
            camera=sample.camera,
            reference_bone=sample.reference_bone,
            reference_skeleton=skeleton,
            model=model,
        )
        with error_prefix(sample.color_path):
            hands = detect() or detect(boxes=[np.multiply((0.2, 0.2, 0.8, 0.8), (width, height) * 2).tolist()])
        hand = min(hands, key=lambda hand: np.hypot(*hand.pixels.mean(axis=0) - (width / 2, height / 2)))
        if poser:
            own = chosen_model(model)
            posture = poser(own, image, sample.camera, hand)
            bone = float(np.linalg.norm(np.subtract(*own.joints(posture, skeleton)[9:11])))
            posture = posture.scaled((sample.reference_bone or bone) / bone)
            return [Pose(skeleton, own.joints(posture, skeleton), hand.side, vertices=own.skin(posture))]
        assert hand.fit
        return [Pose(skeleton, hand.fit.joints_in(skeleton.name), hand.side, vertices=hand.mesh().vertices)]

    return method


def depth_method(tracker: "DepthTracker", skeleton: Skeleton) -> PoseMethod:
    """Each frame alone, with no hint of where the hand is. A baseline tracker gets each sequence's first true pose."""
    give, begun, steps = getattr(tracker.method, "give", None), set[str](), count()

    def method(sample: Sample) -> list[Pose]:
        depth = sample.depth()
        if give and sample.sequence not in begun:
            if not sample.hands:
                return []
            begun.add(sample.sequence)
            tracker.reset()
            give(sample.hands[0])
        with error_prefix(sample.depth_path):
            hands = (
                tracker.update(depth, sample.camera, next(steps) / FRAME_RATE)
                if give
                else tracker.detect(depth, sample.camera)
            )
        return [Pose(skeleton, hand.fit.joints_in(skeleton.name), hand.side) for hand in hands if hand.fit]

    return method
