"""A gesture that switches all the others on and off."""

import math

from handspan.core.event import Event


class Arming:
    """Starts disarmed. `gesture` arms it and disarms it again, and so do `timeout` seconds with no hand."""

    def __init__(self, gesture: str, timeout: float = math.inf) -> None:
        self.gesture, self.armed = gesture, False
        self._timeout, self._seen = timeout, math.inf
        self._toggled_by: int | None = None

    def toggles(self, event: Event) -> bool:
        """Take an event, and say whether it changed `armed`."""
        if event.gesture != self.gesture:
            return False
        if event.phase == "end" and event.hand == self._toggled_by:
            self._toggled_by = None
        # Both hands making it together count once.
        if event.phase == "end" or self._toggled_by is not None:
            return False
        self.armed, self._toggled_by = not self.armed, event.hand
        return True

    def tick(self, time: float, hand_present: bool) -> None:
        if time - self._seen > self._timeout:
            self.armed = False
        if hand_present:
            self._seen = time


class WakeFilter:
    """Passes the wake gesture's events, and the others while armed. Every begin that it passes gets its end."""

    def __init__(self, arming: Arming) -> None:
        self.arming = arming
        self._passed: set[int] = set()

    def passes(self, event: Event) -> bool:
        toggled = self.arming.toggles(event)
        if event.phase == "end":
            passed = event.hand in self._passed
            self._passed.discard(event.hand)
            return passed
        if toggled or (self.arming.armed and event.gesture != self.arming.gesture):
            self._passed.add(event.hand)
        return event.hand in self._passed

    def is_open(self, hand: int) -> bool:
        return hand in self._passed
