"""One page's frames, from image to what the page draws."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from handspan.core.frame import Frame
from handspan.core.hand import Hand
from handspan.export.records import record
from handspan.gestures.recognizer import Recognizer
from handspan.gestures.taught import Taught
from handspan.web.messages import Reply

# A pose is shown once it has lasted this long, so that the shapes on the way to it do not flicker past.
_STEADY_SECONDS = 0.12


class Stream:
    def __init__(self, new_recognizer: Callable[..., Recognizer], taught: Taught) -> None:
        self.taught, self.recognizer = taught, new_recognizer(taught=taught)
        self._making = defaultdict[int, list[str]](list)
        self._poses: dict[int, tuple[str | None, float]] = {}

    def update(self, frame: Frame) -> Reply:
        """The reply's bytes are each hand's mesh."""
        began = time.perf_counter()
        events, hands = self.recognizer.update_frame(frame), self.recognizer.hands
        meshes = [hand.mesh().vertices.astype("<f4").tobytes() if hand.fit else b"" for hand in hands]
        tracking = time.perf_counter() - began
        for event in events:
            others = [name for name in self._making[event.hand] if name != event.gesture]
            self._making[event.hand] = others + [event.gesture] * (event.phase == "begin")
        pointers = {pointer.hand: (pointer.x, pointer.y) for pointer in self.recognizer.pointers}
        shown = [
            self._shown(hand, frame.time) | {"pointer": pointers.get(hand.id), "bytes": len(mesh)}
            for hand, mesh in zip(hands, meshes, strict=True)
        ]
        fields = {"time": frame.time, "size": frame.size, "hands": shown, "events": list(map(record, events))}
        return fields | {"tracking": 1000 * tracking}, b"".join(meshes)

    def _shown(self, hand: Hand, now: float) -> dict[str, Any]:
        pose, since = self._poses.get(hand.id, (None, now))
        pose, since = self._poses[hand.id] = (pose, since) if pose == hand.pose else (hand.pose, now)
        pixels = hand.pixels if hand.smoothed is None else hand.smoothed
        return {
            "id": hand.id,
            "side": hand.side,
            "gestures": self._making[hand.id],
            "carried": hand.carried,
            "pose": pose if now - since >= _STEADY_SECONDS else None,
            "pinch": round(hand.pinch, 2),
            "pixels": np.round(pixels.astype(float), 1).tolist(),
        }
