"""A stream's hands gathered for animation, in the axes of animation programs: y up, and the camera looking down -z."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from handspan.core.arrays import Array
from handspan.core.frame import Frame
from handspan.core.rotations import IDENTITY
from handspan.export.cleaning import cleaned
from handspan.model.fitted import FittedHand
from handspan.model.hand_model import HandModel, default_model
from handspan.model.kinematics import Skeletal
from handspan.model.posture import Posture

_Y_UP = np.diag([1.0, -1, -1])
_OVERLAP_SECONDS = 0.5
_Track = tuple[tuple[int, str], dict[int, Posture]]


@dataclass(eq=False)
class Take:
    """One hand, over the frames in which it shows."""

    name: str
    side: str
    model: HandModel
    frames: Array
    postures: Posture
    """One for each of `frames`."""
    number: int = 1
    """From 2 for further hands of the same side."""

    def bone_name(self, bone: str) -> str:
        """With the side last, which is how rigging tools pair the bones of two hands."""
        return f"{bone}{f'_{self.number}' * (self.number > 1)}_{self.side[0].upper()}"

    def rest(self) -> Posture:
        """At the origin, with all angles zero. The last frame's shape is the best known."""
        last = self.postures[-1]
        return replace(last, rotation=IDENTITY, position=np.zeros(3), angles=np.zeros_like(last.angles))

    def motion(self) -> tuple[Array, Array]:
        """The root's places (T, 3), and each bone's rotations against its parent (T, B, 3, 3)."""
        postures = self.postures
        return postures.position @ _Y_UP, Skeletal(replace(postures, rotation=_Y_UP @ postures.rotation)).relative


class Takes:
    """Cleaned for an animator unless `raw`, which keeps each track as it was measured."""

    def __init__(self, raw: bool = False) -> None:
        self.times: list[float] = []
        self._raw, self._model = raw, default_model()
        self._tracks: dict[tuple[int, str], dict[int, Posture]] = {}

    def add(self, frame: Frame) -> None:
        # Animations store times in 32 bits, and they must rise.
        if self.times and np.float32(frame.time) <= np.float32(self.times[-1]):
            return
        for hand in frame.hands:
            fit = cast(FittedHand, hand.fit)
            if self._raw or not hand.carried:
                key = hand.id, "left" if fit.posture.left else "right"
                self._tracks.setdefault(key, {})[len(self.times)], self._model = fit.posture, fit.model
        self.times.append(frame.time)

    def longest_first(self) -> list[Take]:
        tracks = sorted(self._tracks.items(), key=lambda item: -len(item[1]))
        takes: list[Take] = []
        for (id, side), track in tracks if self._raw else self._joined(tracks):
            number, frames = 1 + sum(take.side == side for take in takes), np.array(sorted(track))
            postures = Posture.stack([track[frame] for frame in frames])
            if self._raw:
                takes.append(Take(f"hand_{id}_{side}", side, self._model, frames, postures, number))
            else:
                name = f"hand_{side}{f'_{number}' * (number > 1)}"
                takes.append(Take(name, side, self._model, *cleaned(frames, postures, np.array(self.times)), number))
        return sorted(takes, key=lambda take: -len(take.frames))

    def _joined(self, tracks: list[_Track]) -> list[_Track]:
        """One track for each side, unless two of a side are long in view together. The longer has the last word."""
        joined: list[_Track] = []
        frame_seconds = (self.times[-1] - self.times[0]) / max(1, len(self.times) - 1) if tracks else 0
        for key, track in tracks:
            for (_, side), longer in joined:
                shared = len(track.keys() & longer.keys())
                if side == key[1] and shared * frame_seconds < _OVERLAP_SECONDS and shared < len(self.times) / 2:
                    longer |= track | longer
                    break
            else:
                joined.append((key, dict(track)))
        return joined
