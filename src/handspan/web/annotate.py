"""The server's side of `handspan annotate`."""

import time
from typing import Any, ClassVar, Literal

import cv2
import msgspec
import numpy as np

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.frame import Image
from handspan.core.skeleton import BONES, JOINTS
from handspan.export.drawing import jpeg
from handspan.labelling.editor import Editor
from handspan.web.messages import Reply, Request

_SHOWN_PIXELS = 2560
# Metres before and behind the hand that the depth's colours span.
_BEFORE, _BEHIND = 0.12, 0.2


class Open(Request):
    index: int | None = None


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
    what: Literal["add_hand", "clear", "accept", "undo", "redo"]


class AnnotateSession:
    requests: ClassVar[msgspec.json.Decoder[Any]] = msgspec.json.Decoder(Open | Place | Flag | Change | Do)

    def __init__(self, editor: Editor) -> None:
        self._editor = editor

    def handle(self, request: Request, payload: memoryview) -> Reply:
        editor, shown, began = self._editor, self._editor.index, time.perf_counter()
        match request:
            case Open(index):
                try:
                    editor.open(editor.index if index is None else index)
                except HandspanError as error:
                    # The user must be able to go on past a bad frame.
                    return self._progress() | {"problem": str(error), "hands": [], "pictures": [0, 0]}, b""
            case Place(hand, joint, pixel, final):
                editor.place(hand, joint, pixel, final)
            case Flag(hand, joint):
                editor.toggle_visible(hand, joint)
            case Change(what, hand):
                getattr(editor, what)(hand)
            case Do(action):
                getattr(editor, action)()
        view = editor.view
        labels = [draft.label(view) for draft in editor.drafts]
        hands = [
            msgspec.structs.asdict(hand) | {"pixels": view.camera.project(np.array(hand.joints)).tolist()}
            for hand in labels
        ]
        fields = self._progress() | {"hands": hands, "size": view.size, "working": 1000 * (time.perf_counter() - began)}
        if not (isinstance(request, Open) or editor.index != shown):
            return fields, b""
        depth = None if view.depth is None else _coloured(view.depth, [hand.joints[9][2] for hand in labels])
        pictures = [b"" if picture is None else jpeg(picture, _SHOWN_PIXELS) for picture in (view.color, depth)]
        return fields | {"pictures": list(map(len, pictures))}, b"".join(pictures)

    def close(self) -> None:
        """Everything is saved already."""

    def _progress(self) -> dict[str, Any]:
        editor = self._editor
        place = {"index": editor.index, "name": editor.pairs[editor.index].name, "saved": editor.index in editor.done}
        return place | {"frames": len(editor.pairs), "done": len(editor.done), "joints": JOINTS, "bones": BONES}


def _coloured(depth: Array, distances: list[float]) -> Image:
    """The colours are spent on the hands' range or, with no hand, on the nearer part of the scene."""
    readings = depth[np.isfinite(depth)]
    near, far = np.percentile(readings, (0.5, 75)) if len(readings) else (0, 1)
    if distances:
        near, far = min(distances) - _BEFORE, max(distances) + _BEHIND
    nearness = np.nan_to_num((far - depth) / (far - near + 1e-6), nan=0).clip(0, 1)
    colours = cv2.applyColorMap((255 * nearness).astype(np.uint8), cv2.COLORMAP_TURBO)[..., ::-1]
    return np.asarray(colours * np.isfinite(depth)[..., None], np.uint8)
