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

_LOST_SECONDS = 0.3
# Seconds by which the cursor trails a fingertip that is nearly still, and one that is this share of the screen away.
_STILL_LAG, _MOVING_LAG, _FAR = 0.15, 0.02, 0.04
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
        self.armed = self.stopped = False
        self._aims: dict[int, Aim] = {}
        self._seen: dict[int, float] = {}
        self._releases: dict[int, list[Callable[[], None]]] = {}
        self._steering: int | None = None
        self._cursor, self._moved = (0.5, 0.5), -math.inf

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
            self.armed, self.stopped = False, True
            self.release()

    def _note(self, time: float, hands: Sequence[Hand], pointers: Sequence[Pointer]) -> None:
        reaches = {hand.id: math.dist(hand.pixels[INDEX_TIP], hand.pixels[WRIST]) for hand in hands}
        for pointer in pointers:
            self._aims.setdefault(pointer.hand, Aim()).add(time, *self._on_screen(pointer), reaches[pointer.hand])
            self._seen[pointer.hand] = time
        for hand in [hand for hand, seen in self._seen.items() if time - seen > _LOST_SECONDS]:
            self._release(hand)
            # A throw may carry the hand out of the picture before it is recognised.
            if time - self._seen[hand] > 5 * _LOST_SECONDS:
                del self._seen[hand], self._aims[hand]

    def _on_screen(self, pointer: Pointer) -> tuple[float, float]:
        left, top, right, bottom = self._bindings.area
        x, y = (
            ((pointer.x if self._mirrored else 1 - pointer.x) - left) / (right - left),
            (pointer.y - top) / (bottom - top),
        )
        return min(max(x, 0), 1), min(max(y, 0), 1)

    def _handle(self, event: Event) -> None:
        if event.phase == "end":
            self._release(event.hand)
        elif event.gesture == self._bindings.arm:
            self.armed = not self.armed
            self.release()
            self._announce("armed" if self.armed else "paused")
        elif self.armed and event.hand in self._aims and (action := self._bindings.actions.get(event.gesture)):
            self._act(action, event)

    def _act(self, action: Action, event: Event) -> None:
        desktop, target = self._desktop, action.targets[0]
        if action.verb in ("click", "double click"):
            # One hand may point while the other clicks.
            if self._steering in (event.hand, None) or event.time - self._moved > 2:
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
        verbs = {name: action.verb for name, action in self._bindings.actions.items()}
        steering = [pointer for pointer in pointers if verbs.get(pointer.gesture or "") in ("move", "drag")]
        pointer = min(steering, key=lambda pointer: pointer.hand != self._steering, default=None)
        if pointer is None or self._aims[pointer.hand].pressing:
            return
        target = self._on_screen(pointer)
        lag = _STILL_LAG + (_MOVING_LAG - _STILL_LAG) * min(1, math.dist(target, self._cursor) / _FAR)
        share = 1 - math.exp(-(time - self._moved) / lag)
        x, y = (now + share * (wanted - now) for now, wanted in zip(self._cursor, target, strict=True))
        self._steering, self._cursor, self._moved = pointer.hand, (x, y), time
        self._desktop.move(x, y)
