"""From gestures to what a mouse and keyboard would do."""

import math
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from handspan.control.aim import Aim
from handspan.control.bindings import Action, Bindings
from handspan.core.event import Event, Pointer
from handspan.core.hand import Hand
from handspan.core.skeleton import INDEX_TIP, WRIST
from handspan.core.vocabulary import NO_GESTURE, PINCH
from handspan.gestures.arming import Arming

_LOST_SECONDS = 0.3
# Seconds by which the cursor trails a fingertip that is nearly still, and one that is this share of the screen away.
_STILL_LAG, _MOVING_LAG, _FAR = 0.15, 0.02, 0.04
# The share of the screen that a pinch must travel to be a drag. Short of that, it is a click in one place.
_DRAG_TRAVEL = 0.025
_SCROLL_NOTCHES = 5
_DIRECTIONS = {"up": (0, 1), "down": (0, -1), "left": (-1, 0), "right": (1, 0), "in": (0, 1), "out": (0, -1)}


class Desktop(Protocol):
    def move(self, x: float, y: float) -> None:
        """To fractions of the screen."""

    def button(self, name: str, down: bool) -> None: ...

    def click(self, name: str, times: int) -> None: ...

    def key(self, name: str, down: bool) -> None: ...

    def scroll(self, right: int, up: int) -> None: ...

    def watch(self, key: str, pressed: Callable[[], None]) -> None:
        """Call `pressed`, from another thread, whenever the user presses `key` in any window."""

    def close(self) -> None: ...


class Controller:
    """Does nothing until armed, and nothing ever again once stopped. `stop` may be called from any thread."""

    def __init__(self, bindings: Bindings, desktop: Desktop, mirrored: bool, announce: Callable[[str], None]) -> None:
        self._bindings, self._desktop, self._mirrored, self._announce = bindings, desktop, mirrored, announce
        self._lock = threading.RLock()
        self._arming, self.stopped = Arming(bindings.arm), False
        # With the pinch, the recogniser's pointer does not move as a finger bends.
        self._steady = PINCH in bindings.actions
        self._pressed_at: tuple[float, float] | None = None
        self._places: dict[int, tuple[float, float]] = {}
        self._aims: dict[int, Aim] = {}
        self._seen: dict[int, float] = {}
        self._releases: dict[int, list[Callable[[], None]]] = {}
        self._steering: int | None = None
        self._cursor, self._moved = (0.5, 0.5), -math.inf

    @property
    def armed(self) -> bool:
        return self._arming.armed and not self.stopped

    def update(self, time: float, hands: Sequence[Hand], pointers: Sequence[Pointer], events: Sequence[Event]) -> None:
        """Act on one frame."""
        with self._lock:
            if self.stopped:
                return
            self._note(time, hands, pointers)
            for event in events:
                self._handle(event)
            if self.armed:
                self._steer(time, pointers)

    def release(self) -> None:
        """Let go of every button and key."""
        with self._lock:
            for hand in list(self._releases):
                self._release(hand)

    def stop(self) -> None:
        with self._lock:
            self.stopped = True
            self.release()

    def _note(self, time: float, hands: Sequence[Hand], pointers: Sequence[Pointer]) -> None:
        reaches = {hand.id: math.dist(hand.pixels[INDEX_TIP], hand.pixels[WRIST]) for hand in hands}
        for pointer in pointers:
            place = self._places[pointer.hand] = self._on_screen(pointer)
            self._aims.setdefault(pointer.hand, Aim()).add(time, *place, reaches[pointer.hand])
            self._seen[pointer.hand] = time
        for hand in [hand for hand, seen in self._seen.items() if time - seen > _LOST_SECONDS]:
            self._release(hand)
            # A throw may carry the hand out of the image before it is recognised.
            if time - self._seen[hand] > 5 * _LOST_SECONDS:
                del self._seen[hand], self._aims[hand], self._places[hand]

    def _on_screen(self, pointer: Pointer) -> tuple[float, float]:
        left, top, right, bottom = self._bindings.area
        x, y = (
            ((pointer.x if self._mirrored else 1 - pointer.x) - left) / (right - left),
            (pointer.y - top) / (bottom - top),
        )
        return min(max(x, 0), 1), min(max(y, 0), 1)

    def _handle(self, event: Event) -> None:
        action = self._bindings.actions.get(event.gesture)
        if self._arming.toggles(event):
            self.release()
            self._announce("armed" if self.armed else "paused")
            self._steering = event.hand if NO_GESTURE in self._bindings.actions else self._steering
        elif event.phase == "end":
            self._release(event.hand)
        elif self.armed and action and event.hand in self._aims and event.gesture != self._bindings.arm:
            self._act(action, event)

    def _act(self, action: Action, event: Event) -> None:
        desktop, target = self._desktop, action.targets[0]
        if action.verb in ("click", "double click"):
            # One hand may point while the other clicks.
            if event.gesture != PINCH and (self._steering in (event.hand, None) or event.time - self._moved > 2):
                self._cursor = self._aims[event.hand].before_press(event.start)
                desktop.move(*self._cursor)
            desktop.click(target, 1 + (action.verb == "double click"))
        elif action.verb == "scroll":
            desktop.scroll(*(_SCROLL_NOTCHES * step for step in _DIRECTIONS[target]))
        elif action.verb == "zoom" and sys.platform == "darwin":
            self._act(Action("press", ("cmd", "=" if target == "in" else "-")), event)
        elif action.verb == "zoom":
            self._hold(event.hand, desktop.key, "ctrl")
            desktop.scroll(*_DIRECTIONS[target])
            self._release(event.hand)
        elif action.verb in ("drag", "hold", "press"):
            if event.gesture == PINCH and self._steering == event.hand:
                self._pressed_at = self._places[event.hand]
            for name in action.targets:
                self._hold(event.hand, desktop.button if action.verb == "drag" else desktop.key, name)
            if action.verb == "press":
                self._release(event.hand)

    def _hold(self, hand: int, switch: Callable[[str, bool], None], name: str) -> None:
        self._releases.setdefault(hand, []).append(partial(switch, name, False))
        switch(name, True)

    def _release(self, hand: int) -> None:
        for release in reversed(self._releases.pop(hand, [])):
            release()

    def _steer(self, time: float, pointers: Sequence[Pointer]) -> None:
        pointer = self._leader(time, pointers)
        if pointer is None or (not self._steady and self._aims[pointer.hand].pressing):
            return
        target = self._on_screen(pointer)
        if pointer.gesture == PINCH and self._pressed_at and math.dist(target, self._pressed_at) < _DRAG_TRAVEL:
            self._moved = time
            return
        self._pressed_at = None
        lag = _STILL_LAG + (_MOVING_LAG - _STILL_LAG) * min(1, math.dist(target, self._cursor) / _FAR)
        share = 1 - math.exp(-(time - self._moved) / lag)
        x, y = (now + share * (wanted - now) for now, wanted in zip(self._cursor, target, strict=True))
        self._steering, self._cursor, self._moved = pointer.hand, (x, y), time
        self._desktop.move(x, y)

    def _leader(self, time: float, pointers: Sequence[Pointer]) -> Pointer | None:
        """The hand that moves the cursor. It keeps it for as long as it can."""
        verbs = {name: action.verb for name, action in self._bindings.actions.items()}
        able = [pointer for pointer in pointers if verbs.get(pointer.gesture or NO_GESTURE) in ("move", "drag")]
        if verbs.get(NO_GESTURE) != "move" or self._steering is None:
            return min(able, key=lambda pointer: pointer.hand != self._steering, default=None)
        # Any hand could steer, so another takes over only from one that is lost or has been lowered.
        last = next((pointer for pointer in pointers if pointer.hand == self._steering), None)
        if (last.gesture or last.y < self._bindings.area[3]) if last else time - self._moved <= _LOST_SECONDS:
            return last if last in able else None
        return min(able, key=lambda pointer: pointer.y, default=None)
