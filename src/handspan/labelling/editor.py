"""Editing a folder's labels. Every change is in its file before the call returns."""

import os
from collections import deque
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError, error_context, error_prefix
from handspan.core.skeleton import JOINTS
from handspan.datasets import labels
from handspan.datasets.labels import Labels, read_labels, write_labels
from handspan.depth.tracker import DepthTracker
from handspan.labelling.drafts import Draft, View
from handspan.labelling.folder import Pair, find_pairs
from handspan.media.depth_files import read_depth
from handspan.media.images import read_image
from handspan.model.fitted import FittedHand
from handspan.tracking.image_detector import Detector

_UNDO_STEPS = 1000
# A frame's index, its hands, and whether they were in its file.
_State = tuple[int, tuple[Draft, ...], bool]


class Editor:
    """`camera` is the depth's, if there is depth. Without it, that of the earlier labels holds."""

    def __init__(self, folder: Path, output: Path | None, camera: Camera | None, depth_scale: float | None) -> None:
        self.pairs, self._output = find_pairs(folder), (output or folder / labels.FOLDER).resolve()
        self.done = {index for index, pair in enumerate(self.pairs) if self._path(pair).exists()}
        earlier = read_labels(self._path(self.pairs[min(self.done)])) if self.done else None
        known = Camera(*earlier.camera) if earlier and "intrinsics" not in earlier.assumed else None
        self._camera = camera or known
        self._scale = earlier.depth_scale if earlier and depth_scale is None else depth_scale
        has_depth = any(pair.depth for pair in self.pairs)
        if has_depth and not self._camera:
            raise HandspanError(f"{folder}: has depth, which needs the camera's --intrinsics fx,fy,cx,cy")
        if depth_scale is not None and not has_depth:
            raise HandspanError(f"{folder}: holds no depth for --depth-scale to apply to")
        self._undone, self._past = list[_State](), deque[_State](maxlen=_UNDO_STEPS)
        self.index = next((index for index in range(len(self.pairs)) if index not in self.done), 0)
        self.drafts = self._committed = tuple[Draft, ...]()
        self._view: View | None = None

    @property
    def view(self) -> View:
        if self._view is None:
            raise HandspanError(f"{self.pairs[self.index].name}: could not be opened, so it cannot be labelled")
        return self._view

    def open(self, index: int) -> None:
        """Go to a frame, with its labels or else an estimate, which is not saved until it is changed or accepted."""
        self.index, self._view = min(max(index, 0), len(self.pairs) - 1), None
        self.drafts = self._committed = ()
        pair = self.pairs[self.index]
        stored = read_labels(self._path(pair)) if self._path(pair).exists() else None
        view = self._read(pair, Camera(*stored.camera) if stored else self._camera)
        self._assumed = (
            stored.assumed if stored else ["intrinsics"] * (not self._camera) + ["hand_size"] * (not pair.depth)
        )
        with error_prefix(pair.name):
            self.drafts = self._committed = tuple(map(Draft.of, stored.hands)) if stored else self._estimate(view)
        self._view = view

    def place(self, hand: int, joint: str, pixel: tuple[float, float] | None, final: bool = True) -> None:
        """Click a joint, or with no `pixel` give it back to the model. A drag is saved when it is `final`."""
        draft = self._draft(hand, joint)
        if pixel and not all(-side <= at <= 2 * side for at, side in zip(pixel, self.view.size, strict=True)):
            raise HandspanError(f"{joint}: is far outside the picture")
        clicks = {name: at for name, at in (dict(draft.clicks) | {joint: pixel}).items() if at}
        self._change(hand, replace(draft, clicks=clicks), final)

    def toggle_visible(self, hand: int, joint: str) -> None:
        draft = self._draft(hand, joint)
        visible = draft.label(self.view).visible[JOINTS.index(joint)]
        self._change(hand, replace(draft, flags={**draft.flags, joint: not visible}))

    def switch_side(self, hand: int) -> None:
        self._change(hand, self._draft(hand).other_side())

    def add_hand(self) -> None:
        if len(self.drafts) == labels.MAX_HANDS:
            raise HandspanError(f"a frame has at most {labels.MAX_HANDS} hands")
        self._commit((*self.drafts, Draft.blank(self.view, left=bool(self.drafts and not self.drafts[0].posture.left))))

    def remove_hand(self, hand: int) -> None:
        removed = self._draft(hand)
        self._commit(tuple(draft for draft in self.drafts if draft is not removed))

    def clear(self) -> None:
        """Say that the frame shows no hand."""
        self._commit(())

    def accept(self) -> None:
        self._commit(self.drafts)

    def undo(self) -> None:
        if self._past:
            self._undone.append(self._restore(self._past[-1]))
            self._past.pop()

    def redo(self) -> None:
        if self._undone:
            self._past.append(self._restore(self._undone[-1]))
            self._undone.pop()

    def _restore(self, state: _State) -> _State:
        """Gives what it replaced."""
        (index, drafts, saved), shown = state, self.index
        try:
            if index != shown:
                self.open(index)
            replaced = index, self._committed, index in self.done
            self._store(drafts, saved)
        except HandspanError:
            # The page still shows the earlier frame, and its next click must go there.
            if self.index != shown:
                self.open(shown)
            raise
        return replaced

    def _draft(self, hand: int, joint: str = JOINTS[0]) -> Draft:
        if not 0 <= hand < len(self.drafts) or joint not in JOINTS:
            raise HandspanError("this frame has no such hand or joint; add a hand first")
        return self.drafts[hand]

    def _change(self, hand: int, draft: Draft, final: bool = True) -> None:
        drafts = (*self.drafts[:hand], draft.refitted(self.view), *self.drafts[hand + 1 :])
        if final:
            self._commit(drafts)
        self.drafts = drafts

    def _commit(self, drafts: tuple[Draft, ...]) -> None:
        before = self.index, self._committed, self.index in self.done
        self._store(drafts, True)
        self._past.append(before)
        self._undone.clear()

    def _store(self, drafts: tuple[Draft, ...], saved: bool) -> None:
        pair, view = self.pairs[self.index], self.view
        if saved:
            color, depth = (
                Path(os.path.relpath(each, self._path(pair).parent)).as_posix() if each else None
                for each in (pair.color, pair.depth)
            )
            hands = [draft.label(view) for draft in drafts]
            content = Labels(
                color=color,
                depth=depth,
                depth_scale=self._scale,
                camera=view.camera.values,
                assumed=self._assumed,
                hands=hands,
            )
            write_labels(self._path(pair), content)
        else:
            with error_context(self._path(pair), "cannot be removed"):
                self._path(pair).unlink(missing_ok=True)
        (self.done.add if saved else self.done.discard)(self.index)
        self.drafts = self._committed = drafts

    def _path(self, pair: Pair) -> Path:
        return self._output / f"{pair.name}.json"

    def _read(self, pair: Pair, camera: Camera | None) -> View:
        color = read_image(pair.color) if pair.color else None
        depth = read_depth(pair.depth, self._scale) if pair.depth else None
        shapes = [picture.shape[:2] for picture in (depth, color) if picture is not None]
        (height, width), (rows, columns) = shapes[0], shapes[-1]
        if abs(width * rows / (height * columns) - 1) > 0.01:
            raise HandspanError(
                f"{pair.color}: is {columns}x{rows} and its depth {width}x{height}; they must be aligned"
            )
        return View(color, depth, camera or Camera.usual((width, height)), (width, height))

    def _estimate(self, view: View) -> tuple[Draft, ...]:
        hands = []
        if view.color is not None:
            zoom = view.color.shape[1] / view.size[0]
            camera = view.camera.resized(zoom)
            hands = self._detector.detect(view.color, camera=camera, depth=view.depth if zoom == 1 else None)
        if view.depth is not None and not (hands and "hand_size" not in hands[0].assumed):
            hands = self._depth_tracker.detect(view.depth, view.camera) or hands
        return tuple(
            Draft(hand.fit.posture, True, hand.fit.posture) for hand in hands if isinstance(hand.fit, FittedHand)
        )

    @cached_property
    def _detector(self) -> Detector:
        return Detector(hands=labels.MAX_HANDS)

    @cached_property
    def _depth_tracker(self) -> DepthTracker:
        return DepthTracker(hands=labels.MAX_HANDS)
