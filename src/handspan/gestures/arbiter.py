"""One movement gives one event: settles between the networks, swipes, pinch and poses of one hand.

Movements (actions, taught gestures, swipes and the pinch) come first, and the first to be decided rules out those of
another decoder that overlap it. Pointing and poses fill the time between them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from handspan.core.arrays import Array, lengths
from handspan.core.skeleton import THUMB_TIP, TIPS
from handspan.core.vocabulary import PINCH, POINTING, POSES, SWIPES
from handspan.gestures.decoder import Decision, OneAtATime
from handspan.gestures.event_decoders import EventDecoder
from handspan.gestures.held_poses import PoseDecoder
from handspan.gestures.observation import Observation
from handspan.gestures.pinch import PinchDecoder
from handspan.gestures.selection import Zone
from handspan.gestures.swipes import Swipe, SwipeDecoder

_Origin = Literal["network", "swipe", "pinch"]
_THROWS, _ZOOMS = {"throw_left", "throw_right", "throw_up", "throw_down"}, {"zoom_in", "zoom_out"}
_PRELUDES = {
    "one": {"point_one_finger"},
    "victory": {"point_two_fingers"},
    "fist": {"open_twice", *_THROWS},
    "three": _ZOOMS,
    "open_palm": {*SWIPES},
}
# Seconds: that a swipe lasts; that it waits for a throw; that a pinch waits for `ok`; and that poses wait for the
# shape in which a movement ended to pass.
_SWIPE_SECONDS, _THROW_SECONDS, _OK_SECONDS, _AFTERMATH_SECONDS = 0.25, 0.6, 0.7, 1.0
# Zooms and throws start or end with the fingertips bunched, so a pinch of that kind waits for them.
_BUNCHED_SECONDS = 1.5
# The networks only estimate when an action started.
_START_SLACK = 0.3
# The network is slow to give up pointing, so pointing that was interrupted waits this long to begin again.
_RESUME_SECONDS = 0.5
# Palm lengths: that a raised finger or a pinch moves to become pointing or a drag; and from the thumb to a middle
# finger that is bunched with it.
_MOVED, _DRAGGED, _BUNCHED = 0.7, 0.4, 0.4


@dataclass(frozen=True)
class Settings:
    """What all the hands of a `Recognizer` share."""

    learned: frozenset[str]
    """The chosen gestures that `new_network` recognises."""
    derived: frozenset[str]
    """The chosen swipes, pinch and poses."""
    new_network: Callable[[bool], EventDecoder] | None
    sensitivity: float
    mirrored: bool
    zone: Zone | None


@dataclass(eq=False)
class _Movement:
    decision: Decision
    origin: _Origin
    due: float = -math.inf
    over: bool = False
    like_ok: bool = False


class Arbiter(OneAtATime):
    """One hand's decoders. `arriving` says that the hand has just come into view."""

    def __init__(self, settings: Settings, arriving: bool) -> None:
        self._settings, derived, sensitivity = settings, settings.derived, settings.sensitivity
        self._network = settings.new_network(arriving) if settings.new_network else None
        self._swipes = SwipeDecoder(sensitivity, settings.mirrored, arriving) if derived & {*SWIPES} else None
        self._pinch = PinchDecoder(sensitivity) if PINCH in derived else None
        preludes = [pose for pose, gestures in _PRELUDES.items() if gestures & (settings.learned | derived)]
        self._poses = PoseDecoder(sensitivity, preludes) if derived & {*POSES} else None
        self._pending: list[_Movement] = []
        self._current: _Movement | None = None
        self._pointing: Decision | None = None
        self._ended: dict[_Origin, float] = {}
        self._contact: Observation | None = None
        self._now: Observation | None = None
        self._time = self._in_zone_at = self._interrupted = -math.inf
        self.in_zone = False

    def observe(self, now: Observation | None, time: float) -> list[Decision]:
        """Take a frame; `now` is `None` if it did not show the hand."""
        self._now, self._time = now, time
        self.in_zone = now is not None and _is_inside(now, self._settings.zone)
        if self.in_zone:
            self._in_zone_at = time
        if self._swipes:
            self._add_swipes(self._swipes.update(now, time))
        if self._pinch:
            self._follow_pinch(self._pinch, now)
        if self._poses:
            if self._swipes and not self._poses.open and self._swipes.expected:
                self._poses.pause(time + _SWIPE_SECONDS)
            self._poses.update(now, time)
        return self._settle()

    def step(self, pose: Array, time: float) -> list[Decision]:
        """Advance the networks by one step."""
        return self._from_network(self._network.step(pose, time)) if self._network else []

    def finish(self) -> list[Decision]:
        """Decide what is pending, and end what is open."""
        if self._swipes:
            self._add_swipes(self._swipes.close(in_view=self._now is not None))
        self._poses = self._swipes = None
        decisions = self._from_network(self._network.close()) if self._network else []
        for movement in self._pending:
            movement.due = -math.inf
        return decisions + self._settle() + self.close()

    def _from_network(self, decisions: list[Decision]) -> list[Decision]:
        settled = []
        for index, decision in enumerate(decisions):
            self._pointing = None
            self._end("network")
            if decision.phase == "begin" and decision.gesture in self._settings.learned:
                if decision.gesture in POINTING:
                    self._pointing = decision
                else:
                    self._pending.append(_Movement(decision, "network"))
            # No pose slips in between one gesture's end and the next one's begin.
            if decision.phase == "begin" or index == len(decisions) - 1:
                settled += self._settle()
        return settled

    def _add_swipes(self, swipes: list[Swipe]) -> None:
        for swipe in swipes:
            if swipe.decision.gesture in self._settings.derived:
                waits = swipe.flung_open and not _THROWS.isdisjoint(self._settings.learned)
                self._pending.append(_Movement(swipe.decision, "swipe", self._time + _THROW_SECONDS * waits))

    def _follow_pinch(self, pinch: PinchDecoder, now: Observation | None) -> None:
        before = pinch.open
        pinch.update(now, self._time)
        if before and not pinch.open:
            self._end("pinch")
        if now and pinch.open and not before:
            self._contact = now
            middle = lengths(now.points[TIPS[2]] - now.points[THUMB_TIP]) / now.palm_length
            bunched = middle < _BUNCHED and not self._settings.learned.isdisjoint(_ZOOMS | _THROWS)
            like_ok = "ok" in self._settings.derived and now.static.best[0] == "ok"
            wait = _BUNCHED_SECONDS if bunched else _OK_SECONDS if like_ok else 0
            self._pending.append(_Movement(pinch.open, "pinch", self._time + wait, like_ok=like_ok))
        dragged = now and self._contact and now.palms_from(self._contact) > _DRAGGED
        for movement in [movement for movement in self._pending if movement.like_ok]:
            if self.open and self.open.gesture == "ok":
                self._pending.remove(movement)
            elif dragged or movement.over:
                movement.due = -math.inf

    def _end(self, origin: _Origin) -> None:
        for movement in (self._current, *self._pending):
            if movement and movement.origin == origin:
                movement.over = True

    def _settle(self) -> list[Decision]:
        decisions = []
        if (current := self._current) and current.origin == "swipe" and self._time >= current.due + _SWIPE_SECONDS:
            current.over = True
        self._retire()
        for movement in [movement for movement in self._pending if self._is_due(movement)]:
            self._pending.remove(movement)
            if self._is_free(movement):
                decisions += self.begin(movement.decision)
                self._current, movement.due = movement, self._time
                self._retire()
        if self._current:
            return decisions
        held = self._held()
        if held is self.open:
            return decisions
        return decisions + (self.begin(held) if held and self._may_begin(self._time - _START_SLACK) else self.close())

    def _retire(self) -> None:
        if current := self._current:
            self._ended[current.origin] = self._time
            if current.origin != "network":
                self._interrupted = self._time
            if self._poses:
                self._poses.pause(self._time + _AFTERMATH_SECONDS)
            if current.over:
                self._current = None

    def _is_due(self, movement: _Movement) -> bool:
        gives_way = movement.decision.gesture in _THROWS and self._swipes and self._swipes.expected
        return self._time >= movement.due and not gives_way

    def _is_free(self, movement: _Movement) -> bool:
        start = movement.decision.start
        others = [ended for origin, ended in self._ended.items() if origin != movement.origin]
        # The fingertips often meet between its two openings, and it is what pauses `control`.
        if movement.decision.gesture == "open_twice":
            return self._may_begin(start)
        slack = _START_SLACK * (movement.origin == "network")
        return start - slack > max(others, default=-math.inf) and self._may_begin(start)

    def _may_begin(self, start: float) -> bool:
        return self._settings.zone is None or self._in_zone_at >= start

    def _held(self) -> Decision | None:
        """A pose wins over pointing, but for raised fingers that move."""
        pose = self._poses.open if self._poses else None
        if self._poses and pose and pose.gesture in self._settings.derived:
            if pose.gesture not in ("one", "victory"):
                self._interrupted = self._time
            elif self._pointing and (self.open is self._pointing or self._poses.moved > _MOVED):
                return self._pointing
            return pose
        if self._pointing and self._pointing.start < self._interrupted:
            self._pointing = replace(self._pointing, start=self._interrupted)
        return self._pointing if self._time - self._interrupted >= _RESUME_SECONDS else None


def _is_inside(now: Observation, zone: Zone | None) -> bool:
    if zone is None:
        return True
    x, y = (now.knuckles / now.size).clip(0, 1).tolist()
    return bool(zone[0] <= x <= zone[2] and zone[1] <= y <= zone[3])
