"""The server's side of `handspan annotate`."""

from itertools import groupby
from typing import Any, ClassVar, Literal

import msgspec
import numpy as np

from handspan.core.errors import HandspanError
from handspan.core.skeleton import BONES, JOINTS
from handspan.export.drawing import jpeg
from handspan.labelling.drafts import Draft
from handspan.labelling.editor import Editor
from handspan.web.depth_colours import Span, colour_span, coloured
from handspan.web.messages import Reply, Request

_SHOWN_PIXELS = 2560
# Metres that the hands may move before the depth is coloured again.
_RECOLOUR = 0.04


class Open(Request):
    index: int | None = None


class Seek(Request):
    """Open the next unlabelled frame. With `skip`, this one is first put off until the rest are done."""

    skip: bool = False


class Place(Request):
    hand: int
    joint: str
    pixel: tuple[float, float] | None
    final: bool = True


class Flag(Request):
    hand: int
    joint: str


class Change(Request):
    what: Literal["switch_side", "remove_hand"]
    hand: int


class Do(Request):
    what: Literal["add_hand", "clear", "reset", "accept", "undo", "redo"]


class AnnotateSession:
    requests: ClassVar[msgspec.json.Decoder[Any]] = msgspec.json.Decoder(Open | Seek | Place | Flag | Change | Do)

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._span: Span = (0, 0)
        self._states: tuple[object, list[tuple[str, int]]] = (None, [])

    def handle(self, request: Request, payload: memoryview) -> Reply:
        editor, shown = self._editor, self._editor.index
        match request:
            case Open(index):
                return self._open(editor.index if index is None else index)
            case Seek(skip):
                if skip:
                    editor.store.skip(editor.index)
                if (unlabelled := editor.store.next_unlabelled(editor.index)) is None:
                    raise HandspanError("Every frame is labelled")
                return self._open(unlabelled)
            case Place(hand, joint, pixel, final):
                editor.place(hand, joint, pixel, final)
            case Flag(hand, joint):
                editor.toggle_visible(hand, joint)
            case Change(what, hand):
                getattr(editor, what)(hand)
            case Do(action):
                getattr(editor, action)()
        return self._frame(opened=editor.index != shown or request == Do("reset"))

    def close(self) -> None:
        """Everything is saved already."""

    def _open(self, index: int) -> Reply:
        try:
            self._editor.open(index)
        except HandspanError as error:
            # The user must be able to go on past a bad frame.
            return self._progress() | {"opened": True, "problem": str(error), "hands": [], "images": [0, 0]}, b""
        return self._frame(opened=True)

    def _frame(self, opened: bool) -> Reply:
        """`images` are the lengths of the colour and depth JPEGs that follow; None leaves the page's as it is."""
        editor, view = self._editor, self._editor.view
        hands, header = list(map(self._hand, editor.drafts)), editor.header
        color = b"" if view.color is None else jpeg(view.color, _SHOWN_PIXELS) if opened else None
        depth: bytes | None = b""
        if view.depth is not None:
            span = colour_span(view.depth, [z for hand in hands if not hand["placeholder"] for *_, z in hand["joints"]])
            depth = None
            if opened or not np.allclose(span, self._span, rtol=0, atol=_RECOLOUR):
                self._span, depth = span, jpeg(coloured(view.depth, span), _SHOWN_PIXELS)
        fields = {"opened": opened, "hands": hands, "size": view.size, "span": self._span}
        fields |= {"camera": header.camera, "depthScale": header.depth_scale, "assumed": header.assumed}
        lengths = [None if image is None else len(image) for image in (color, depth)]
        return self._progress() | fields | {"images": lengths}, (color or b"") + (depth or b"")

    def _hand(self, draft: Draft) -> dict[str, Any]:
        view = self._editor.view
        hand = draft.label(view)
        return {
            "side": hand.side,
            "joints": hand.joints,
            "visible": hand.visible,
            "clicks": hand.clicks,
            "pixels": view.camera.project(np.array(hand.joints)).tolist(),
            "residuals": (1000 * draft.residuals(view)).round().tolist(),
            "placeholder": draft.is_placeholder,
        }

    def _progress(self) -> dict[str, Any]:
        editor, store = self._editor, self._editor.store
        if self._states[0] != (counts := (len(store.done), len(store.skipped - store.done))):
            states = (
                "done" if index in store.done else "skipped" if index in store.skipped else "open"
                for index in range(len(store.pairs))
            )
            self._states = counts, [(state, sum(1 for _ in run)) for state, run in groupby(states)]
        return {
            "index": editor.index,
            "name": editor.name,
            "saved": editor.index in store.done,
            "frames": len(store.pairs),
            "done": counts[0],
            "skipped": counts[1],
            "runs": self._states[1],
            "notes": store.notes,
            "joints": JOINTS,
            "bones": BONES,
        }
