"""A stream's hands gathered for animation, in the axes of animation programs: y up, and the camera looking down -z."""

from dataclasses import dataclass, field, replace

import numpy as np

from handspan.core.arrays import Array
from handspan.core.frame import Frame
from handspan.core.rotations import IDENTITY
from handspan.model.fitted import FittedHand
from handspan.model.hand_model import HandModel
from handspan.model.kinematics import Skeletal
from handspan.model.posture import Posture

_Y_UP = np.diag([1.0, -1, -1])


@dataclass
class Take:
    """One hand, over the frames in which it was seen."""

    id: int
    side: str
    model: HandModel
    frames: list[int] = field(default_factory=list)
    postures: list[Posture] = field(default_factory=list)

    def rest(self) -> Posture:
        """At the origin, with all angles zero."""
        first = self.postures[0]
        return replace(first, rotation=IDENTITY, position=np.zeros(3), angles=np.zeros_like(first.angles))

    def motion(self) -> tuple[Array, Array]:
        """The root's places (T, 3), and each bone's rotations against its parent (T, B, 3, 3)."""
        postures = Posture.stack(self.postures)
        return postures.position @ _Y_UP, Skeletal(replace(postures, rotation=_Y_UP @ postures.rotation)).relative


class Takes:
    def __init__(self) -> None:
        self.times: list[float] = []
        self._takes: dict[tuple[int, str], Take] = {}

    def add(self, frame: Frame) -> None:
        # Animations store times in 32 bits, and they must rise.
        if self.times and np.float32(frame.time) <= np.float32(self.times[-1]):
            return
        for hand in frame.hands:
            assert isinstance(hand.fit, FittedHand)
            key = hand.id, "left" if hand.fit.posture.left else "right"
            take = self._takes.setdefault(key, Take(*key, hand.fit.model))
            take.frames.append(len(self.times))
            take.postures.append(hand.fit.posture)
        self.times.append(frame.time)

    def longest_first(self) -> list[Take]:
        return sorted(self._takes.values(), key=lambda take: -len(take.frames))
