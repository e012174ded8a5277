"""Swipes: an open hand moved left, right, up or down.

Movement along each axis is cut into strokes, at rests and reversals. A stroke's length and the hand's posture say
whether it can be a swipe, and its neighbours whether it is only a wind-up or a return. Lengths are in palm lengths.
"""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from handspan.gestures.decoder import Decision
from handspan.gestures.observation import Observation

# By axis, for travel towards smaller and larger coordinates of an unmirrored image.
_NAMES = (("swipe_right", "swipe_left"), ("swipe_up", "swipe_down"))
_TRAVEL, _FLICK_TRAVEL, _UNMISTAKABLE = 1.4, 1.5, 2
_MAX_SIDEWAYS = 0.7
_FLICK_SPEED, _MAX_SPEED, _MAX_GROWTH = 10, 48, 1.7
# A stroke goes on while it gains this much in this many seconds. Blur may hide the hand for a little longer.
_PROGRESS, _REST_SECONDS, _LOST_SECONDS, _LONGEST_SECONDS = 0.12, 0.19, 0.35, 4
_OPEN, _FLICK_OPEN = 0.85, 0.68
_UPRIGHT, _LEVEL, _EDGE_ON = 0.7, 0.6, 0.7
# A stroke that is answered this soon, and this much faster, was a wind-up.
_WIND_UP_SECONDS, _FASTER = 0.35, 1.5
_RETURN_SECONDS, _SLOW_RETURN_SECONDS = 1.2, 2.5
_SETTLE_SECONDS, _OPENED_SECONDS = 0.25, 0.3


@dataclass(frozen=True, slots=True)
class Swipe:
    decision: Decision
    flung_open: bool
    """Whether the hand opened on the way, as in a throw."""


@dataclass(eq=False)
class _Stroke:
    axis: int
    sign: int
    seen: list[Observation]
    raised: bool
    """Whether the hand came into view with this stroke."""
    flung_open: bool
    reached: float = field(init=False)
    speed: float = 0
    """The highest, in palm lengths a second."""
    settled: bool = False
    """Whether it has been reported or ruled out."""

    def __post_init__(self) -> None:
        self.reached = self.seen[0].time

    @property
    def travel(self) -> float:
        return self.sign * self.offset(self.axis)

    def offset(self, axis: int) -> float:
        first, last = self.seen[0], self.seen[-1]
        return 2 * float(last.centre[axis] - first.centre[axis]) / (first.palm_length + last.palm_length)

    def gain(self, now: Observation) -> float:
        return self.sign * float(now.centre[self.axis] - self.seen[-1].centre[self.axis]) / now.palm_length

    def extend(self, now: Observation) -> None:
        # Over a fixed time, so that the frame rate does not change it.
        before = next((each for each in reversed(self.seen) if now.time - each.time > 0.06), self.seen[0])
        moved = abs(float(now.centre[self.axis] - before.centre[self.axis])) / now.palm_length
        self.speed = max(self.speed, moved / max(now.time - before.time, 0.06))
        self.seen.append(now)

    def is_swipe(self, least: float) -> bool:
        """Whether the path and the hand's posture are a swipe's. `least` is the travel that a slow one needs."""
        if self.travel < least or abs(self.offset(1 - self.axis)) > _MAX_SIDEWAYS * self.travel:
            return False
        # A tracker that jumps to something else does so in one step, too fast, or with a change of size.
        sizes = [each.palm_length for each in self.seen]
        if len(sizes) < 3 or self.speed > _MAX_SPEED or max(sizes) > _MAX_GROWTH * min(sizes):
            return False
        rows = np.array([(each.centre[self.axis], each.openness, each.upright, *each.facing) for each in self.seen])
        weights = np.abs(np.gradient(rows[:, 0]))
        _, openness, upright, edge_on, level, _ = np.average(rows, axis=0, weights=weights).tolist()
        if level > _LEVEL or upright < 0:
            return False
        if self.axis:
            # A hand that is raised or lowered changes its posture, or crosses the bottom of the image.
            inside = all(each.points[0, 1] < each.size[1] for each in (self.seen[0], self.seen[-1]))
            return inside and not self.raised and rows[:, 1].min() > _OPEN and rows[:, 2].min() > _UPRIGHT
        if self.speed >= _FLICK_SPEED and self.travel >= _FLICK_TRAVEL * least:
            return bool(openness > _FLICK_OPEN)
        return openness > _OPEN and not self.flung_open and (upright > _UPRIGHT or edge_on > _EDGE_ON)


class SwipeDecoder:
    """One hand's state. Higher `sensitivity` accepts shorter strokes."""

    def __init__(self, sensitivity: float, mirrored: bool, arriving: bool) -> None:
        self._least = _TRAVEL * 2 ** (1 - 2 * sensitivity)
        self._mirrored, self._arriving = mirrored, arriving
        self._recent: deque[Observation] = deque()
        self._arrived = -math.inf
        self._strokes: list[_Stroke | None] = [None, None]
        self._waiting: _Stroke | None = None
        self._last: _Stroke | None = None

    @property
    def expected(self) -> bool:
        """Whether a hand that was open from the start is making what may become a swipe."""
        strokes = [stroke for stroke in (self._waiting, *self._strokes) if stroke and not stroke.settled]
        return any(not stroke.flung_open and stroke.is_swipe(self._least / 2) for stroke in strokes)

    def update(self, now: Observation | None, time: float) -> list[Swipe]:
        """`now` is `None` if the frame at `time` did not show the hand."""
        swipes = []
        if self._recent and time - self._recent[-1].time > _LOST_SECONDS:
            swipes += self._finish_all(in_view=False)
            self._arriving = True
        if now:
            if not self._recent and self._arriving:
                self._arrived = time
            while len(self._recent) > 1 and time - self._recent[0].time > _REST_SECONDS + _OPENED_SECONDS:
                self._recent.popleft()
            for axis in (0, 1):
                swipes += self._follow(axis, now)
            self._recent.append(now)
        waiting = self._waiting
        if waiting and time - waiting.reached > _WIND_UP_SECONDS and not self._being_answered(waiting):
            swipes += self._report(waiting)
        return swipes

    def close(self, in_view: bool) -> list[Swipe]:
        """Decide what is pending. `in_view` says whether the last frame showed the hand."""
        return self._finish_all(in_view) + (self._report(self._waiting) if self._waiting else [])

    def _follow(self, axis: int, now: Observation) -> list[Swipe]:
        swipes = []
        if stroke := self._strokes[axis]:
            gain, gap = stroke.gain(now), now.time - stroke.seen[-1].time
            if gain > _PROGRESS and now.time - stroke.seen[0].time < _LONGEST_SECONDS:
                stroke.extend(now)
                stroke.reached = now.time
                # Only its end tells a swipe down from lowering the hand.
                early = not axis and stroke.travel >= _UNMISTAKABLE * self._least and not stroke.settled
                return self._report(stroke) if early and self._counts(stroke) else []
            if gain > -_PROGRESS and gap < _REST_SECONDS:
                return []
            swipes, self._strokes[axis] = self._finish(stroke, in_view=True), None
        self._strokes[axis] = self._new_stroke(axis, now)
        return swipes

    def _new_stroke(self, axis: int, now: Observation) -> _Stroke | None:
        for before in reversed(self._recent):
            moved = float(now.centre[axis] - before.centre[axis]) / now.palm_length
            if abs(moved) > _PROGRESS:
                raised = before.time - self._arrived < _SETTLE_SECONDS
                flung_open = any(each.openness < _FLICK_OPEN for each in self._recent)
                stroke = _Stroke(axis, 1 if moved > 0 else -1, [before], raised, flung_open)
                stroke.extend(now)
                stroke.reached = now.time
                return stroke
            if now.time - before.time >= _REST_SECONDS:
                break
        return None

    def _finish_all(self, in_view: bool) -> list[Swipe]:
        swipes = [swipe for stroke in self._strokes if stroke for swipe in self._finish(stroke, in_view)]
        self._strokes = [None, None]
        self._recent.clear()
        return swipes

    def _finish(self, stroke: _Stroke, in_view: bool) -> list[Swipe]:
        lowered = stroke.axis == 1 and stroke.sign > 0 and not in_view
        if stroke.settled:
            return []
        if self._is_return(stroke):
            # The hand is back, so its next stroke is free again.
            if self._last and stroke.travel > self._last.travel / 2:
                self._last = None
            return []
        if lowered or not self._counts(stroke):
            return []
        if stroke.speed >= _FLICK_SPEED:
            return self._report(stroke)
        swipes = self._report(self._waiting) if self._waiting and not _reverses(stroke, self._waiting) else []
        self._waiting = stroke
        return swipes

    def _counts(self, stroke: _Stroke) -> bool:
        return not self._is_return(stroke) and stroke.is_swipe(self._least)

    def _is_return(self, stroke: _Stroke) -> bool:
        last = self._waiting or self._last
        if not (last and _reverses(stroke, last)) or stroke.speed > _FASTER * last.speed:
            return False
        slow = _FASTER * stroke.speed < last.speed
        return stroke.seen[0].time - last.reached < (_SLOW_RETURN_SECONDS if slow else _RETURN_SECONDS)

    def _being_answered(self, waiting: _Stroke) -> bool:
        stroke = self._strokes[waiting.axis]
        return bool(stroke and _reverses(stroke, waiting) and stroke.speed > _FASTER * waiting.speed)

    def _report(self, stroke: _Stroke) -> list[Swipe]:
        stroke.settled, self._last, self._waiting = True, stroke, None
        name = _NAMES[stroke.axis][(stroke.sign > 0) != (self._mirrored and not stroke.axis)]
        score = 1 - 0.5 ** (stroke.travel / self._least) ** 2
        return [Swipe(Decision("begin", name, stroke.seen[0].time, score), stroke.flung_open)]


def _reverses(stroke: _Stroke, earlier: _Stroke) -> bool:
    return stroke.axis == earlier.axis and stroke.sign != earlier.sign
