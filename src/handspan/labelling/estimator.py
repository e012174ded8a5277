"""The estimate that each frame's labels start from."""

from functools import cached_property

from handspan.datasets.labels import MAX_HANDS
from handspan.depth.tracker import DepthTracker
from handspan.labelling.view import View
from handspan.model.fitted import FittedHand
from handspan.model.posture import Posture
from handspan.tracking.image_detector import Detector


class Estimator:
    """Each network is loaded when a frame first needs it."""

    def postures(self, view: View) -> list[Posture]:
        hands = []
        if view.color is not None:
            zoom = view.color.shape[1] / view.size[0]
            camera = view.camera.resized(zoom)
            hands = self._detector.detect(view.color, camera=camera, depth=view.depth if zoom == 1 else None)
        if view.depth is not None and not (hands and "hand_size" not in hands[0].assumed):
            hands = self._depth_tracker.detect(view.depth, view.camera) or hands
        return [hand.fit.posture for hand in hands if isinstance(hand.fit, FittedHand)]

    @cached_property
    def _detector(self) -> Detector:
        return Detector(hands=MAX_HANDS)

    @cached_property
    def _depth_tracker(self) -> DepthTracker:
        return DepthTracker(hands=MAX_HANDS)
