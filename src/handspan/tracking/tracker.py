"""Hands in 3D, from one frame after another."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.clock import UnitCheck, check_time
from handspan.core.errors import error_prefix
from handspan.core.frame import Frame, Image
from handspan.core.hand import MEMORY_SECONDS, Hand, Side, check_side
from handspan.core.settings import DEFAULT_HANDS, DEFAULT_MIN_SCORE, Device, check_hand_count, check_min_score
from handspan.core.skeletons import FREIHAND, Skeleton
from handspan.core.stateful import Stateful
from handspan.inference.backend import BackendChoice, chosen_backends
from handspan.media.background import in_groups, read_ahead
from handspan.media.landmarks import stored_hands
from handspan.model.choice import ModelChoice
from handspan.tracking.active_hand import ActiveHand
from handspan.tracking.calibration import Calibration
from handspan.tracking.depth_scale import DepthScale
from handspan.tracking.landmark_tracker import LandmarkTracker
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.temporal_fit import TemporalFit
from handspan.tracking.visibility import with_visibility

_FITTED_TOGETHER = 8


class Tracker(Stateful):
    """Follows hands through one stream of frames, and gives them in 3D. Use it from one thread at a time.

    Args:
        hands: The most hands to report, from 1 to 16. With 1, it is the hand that is raised and moving.
        side: "left" or "right", to report only that hand of each person.
        mirrored: The images are mirror images, as in a selfie view.
        bgr: The arrays given to `update` are in OpenCV's channel order.
        min_score: The confidence, up to 1, below which a hand is dropped.
        camera: A `Camera` or fx, fy, cx, cy in pixels. By default, about 60 degrees across is assumed.
        hand_size: Metres from the wrist to the middle fingertip. By default, 0.18 is assumed.
        reference_bone: Metres from joint 9 to joint 10 of `reference_skeleton`, in place of `hand_size`.
        reference_skeleton: The skeleton, or its name, that `reference_bone` was measured in.
        model: A `HandModel`, or the path of `MANO_RIGHT.pkl`, in place of the shipped one.
        backend: A `Backend` in place of the default networks, or several from the most accurate to the fastest.
        device: "auto", "cpu" or "gpu", for the default networks.
        lazy: Fit a hand in 3D only when its 3D attributes are read. It is then filtered over the frames that were read.

    Example:
        >>> with handspan.Tracker(bgr=True) as tracker:
        ...     for hand in tracker.update(image, seconds):
        ...         print(hand.side, hand.joints[8])
    """

    def __init__(
        self,
        *,
        hands: int = DEFAULT_HANDS,
        side: Side | None = None,
        mirrored: bool = False,
        bgr: bool = False,
        min_score: float = DEFAULT_MIN_SCORE,
        camera: Camera | Sequence[float] | None = None,
        hand_size: float | None = None,
        reference_bone: float | None = None,
        reference_skeleton: Skeleton | str = FREIHAND,
        model: ModelChoice = None,
        backend: BackendChoice = None,
        device: Device = "auto",
        lazy: bool = False,
    ) -> None:
        check_hand_count(hands)
        check_min_score(min_score)
        self._calibration = Calibration(mirrored, camera, hand_size, reference_bone, reference_skeleton, model)
        self._backends, self._limit, self._min_score = chosen_backends(backend, device), hands, min_score
        self._side, self._bgr, self._lazy = side and check_side(side), bgr, lazy
        self.reset()

    def reset(self) -> None:
        """Forget the stream so far. The next frame starts a new one, at any time, with ids from 0."""
        # The hand that is wanted must be found even while another is held.
        limit = max(2, self._limit * (2 if self._side else 1))
        self._active = ActiveHand()
        self._landmarks = LandmarkTracker(self._backends, limit, self._calibration.mirrored, self._min_score)
        self._fit, self._depth_scale = TemporalFit(self._calibration), DepthScale()
        self._time, self._units = -math.inf, UnitCheck(MEMORY_SECONDS)

    def fresh(self) -> "Tracker":
        """A tracker with the same settings, for another stream."""
        other = copy(self)
        other.reset()
        return other

    def update(self, image: Image, time: float, depth: Array | None = None) -> list[Hand]:
        """Track the next image.

        Args:
            image: RGB, `uint8`, (height, width, 3).
            time: When it was taken, in seconds that never decrease.
            depth: Metres (height, width), aligned with the image. They give the hands their true size and distance.

        Returns:
            Its hands, most confident first.
        """
        frame = Frame.of(image, time)
        self._units.add(time)
        frame.depth = depth
        self._find(frame, self._bgr)
        self._lift([frame])
        return frame.hands

    def update_frame(self, frame: Frame) -> list[Hand]:
        """The same for a frame of `handspan.frames`, whose `hands` it fills in. Hands that it has are lifted to 3D."""
        self._find(frame)
        self._lift([frame])
        return frame.hands

    def follow(
        self,
        frames: Generator[Frame],
        *,
        ahead: bool = False,
        wanted: Callable[[float], object] | None = None,
        name: str = "frames",
    ) -> Generator[Frame]:
        """`frames`, each after `update_frame`.

        Args:
            frames: From `handspan.frames`.
            ahead: Work on later frames meanwhile, which suits a file and gives the same results.
            wanted: Says from a frame's time whether to track it. By default all are.
            name: What an error calls them.
        """

        def found() -> Generator[Frame]:
            with closing(frames):
                for frame in frames:
                    if wanted is None or wanted(frame.time) or frame.tracked:
                        self._find(frame)
                    yield frame

        # The networks free the interpreter, so the next frames can go through them while these are fitted.
        together = _FITTED_TOGETHER if ahead and not self._lazy else 1
        with closing(in_groups(read_ahead(found()) if ahead else found(), together)) as groups:
            for group in groups:
                with error_prefix(name):
                    self._lift(group)
                yield from group

    def _find(self, frame: Frame, bgr: bool = False) -> None:
        check_time(frame.time, self._time)
        self._time = frame.time
        if frame.tracked:
            stored = stored_hands(frame, self._calibration.mirrored)
            hands = [hand if hand.image_size else replace(hand, image_size=frame.size) for hand in stored]
        else:
            found = self._landmarks.update(ImagePyramid(frame.image, bgr=bgr, antialias=False), frame.time)
            hands = with_visibility(found, frame.size)
        frame.hands, frame.tracked = self._wanted(hands, frame), True
        frame.mirrored = self._calibration.mirrored

    def _wanted(self, hands: list[Hand], frame: Frame) -> list[Hand]:
        hands = [hand for hand in hands if not self._side or hand.side in (self._side, None)]
        if self._limit > 1 or (frame.tracked and len(hands) <= 1):
            return hands[: self._limit]
        active = self._active.update(hands, frame.time, frame.size)
        return [active] if active else []

    def _lift(self, frames: list[Frame]) -> None:
        frames = [frame for frame in frames if frame.tracked and not any(hand.fit for hand in frame.hands)]
        (self._fit.defer if self._lazy else self._fit.update)([frame for frame in frames if frame.hands])
        for frame in frames:
            if frame.depth is not None:
                frame.hands = self._depth_scale.update(frame.hands, frame.depth, frame.size)
