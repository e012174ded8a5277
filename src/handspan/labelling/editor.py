"""Editing a folder's labels. Every change is in its file before the call returns."""

from collections import deque
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError, error_prefix
from handspan.core.skeleton import JOINTS
from handspan.datasets.labels import MAX_HANDS, Labels
from handspan.labelling.drafts import Draft, Pixel
from handspan.labelling.estimator import Estimator
from handspan.labelling.store import LabelStore
from handspan.labelling.view import View

_UNDO_STEPS = 1000
# A frame's index, its hands, and whether they were in its file.
_State = tuple[int, tuple[Draft, ...], bool]


class Editor:
    """`camera` is the depth's, if there is depth. See `LabelStore` for how it applies to earlier labels."""

    def __init__(self, folder: Path, output: Path | None, camera: Camera | None, depth_scale: float | None) -> None:
        self.store, self._estimator = LabelStore(folder, output, camera, depth_scale), Estimator()
        self._undone, self._past = list[_State](), deque[_State](maxlen=_UNDO_STEPS)
        self.index = self.store.next_unlabelled(-1) or 0
        self.drafts = self._committed = tuple[Draft, ...]()
        self._view: View | None = None

    @property
    def name(self) -> str:
        return self.store.pairs[self.index].name

    @property
    def view(self) -> View:
        if self._view is None:
            raise HandspanError(f"{self.name}: could not be opened, so it cannot be labelled")
        return self._view

    def open(self, index: int) -> None:
        """Go to a frame, with its labels or else an estimate, which is not saved until it is changed or accepted."""
        store = self.store
        self.index, self._view = min(max(index, 0), len(store.pairs) - 1), None
        self.drafts = self._committed = ()
        pair, stored = store.pairs[self.index], store.read(self.index)
        camera = stored.intrinsics if stored else store.camera
        scale = stored.depth_scale if stored and stored.depth else store.depth_scale
        view = View.read(pair, camera, scale)
        assumed = stored.assumed if stored else ["intrinsics"] * (not camera) + ["hand_size"] * (not pair.depth)
        self.header = Labels(depth_scale=scale, camera=view.camera.values, assumed=assumed, hands=[])
        """What the frame's file holds beside the hands."""
        with error_prefix(pair.name):
            estimates = cache(partial(self._estimator.postures, view))
            drafts = tuple(Draft.of(hand, estimates) for hand in stored.hands) if stored else self._estimate(view)
        self.drafts, self._committed, self._view = drafts, drafts, view

    def place(self, hand: int, joint: str, pixel: Pixel | None, final: bool = True) -> None:
        """Click a joint, or with no `pixel` give it back to the model. A drag is saved when it is `final`."""
        draft, view = self._draft(hand, joint), self.view
        if pixel and not all(-side <= at <= 2 * side for at, side in zip(pixel, view.size, strict=True)):
            raise HandspanError(f"{joint}: is far outside the image")
        if pixel or joint in draft.clicks:
            self._change(
                hand, draft.with_click(joint, pixel, view) if pixel else draft.without_click(joint, view), final
            )

    def toggle_visible(self, hand: int, joint: str) -> None:
        self._change(hand, self._draft(hand, joint).with_visibility_toggled(joint, self.view))

    def switch_side(self, hand: int) -> None:
        self._change(hand, self._draft(hand).other_side(self.view))

    def add_hand(self) -> None:
        if len(self.drafts) == MAX_HANDS:
            raise HandspanError(f"a frame has at most {MAX_HANDS} hands")
        self._commit((*self.drafts, Draft.blank(self.view, left=bool(self.drafts and not self.drafts[0].posture.left))))

    def remove_hand(self, hand: int) -> None:
        removed = self._draft(hand)
        self._commit(tuple(draft for draft in self._committed if draft is not removed))

    def clear(self) -> None:
        """Say that the frame shows no hand."""
        self._commit(())

    def reset(self) -> None:
        """Go back to the estimate, which leaves the frame unlabelled."""
        self._commit(self._estimate(self.view), saved=False)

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
            replaced = index, self._committed, index in self.store.done
            self._save(drafts, saved)
        except HandspanError:
            # The page still shows the earlier frame, and its next click must go there.
            if self.index != shown:
                self.open(shown)
            raise
        return replaced

    def _draft(self, hand: int, joint: str = JOINTS[0]) -> Draft:
        """As it was before any drag in progress, so that a drag's path leaves no trace."""
        if not 0 <= hand < len(self._committed) or joint not in JOINTS:
            raise HandspanError("this frame has no such hand or joint; add a hand first")
        return self._committed[hand]

    def _change(self, hand: int, draft: Draft, final: bool = True) -> None:
        drafts = (*self._committed[:hand], draft, *self._committed[hand + 1 :])
        if final:
            self._commit(drafts)
        self.drafts = drafts

    def _commit(self, drafts: tuple[Draft, ...], saved: bool = True) -> None:
        before = self.index, self._committed, self.index in self.store.done
        self._save(drafts, saved)
        self._past.append(before)
        self._undone.clear()

    def _save(self, drafts: tuple[Draft, ...], saved: bool) -> None:
        view = self.view
        if saved:
            self.store.write(self.index, replace(self.header, hands=[draft.label(view) for draft in drafts]))
        else:
            self.store.remove(self.index)
        self.drafts = self._committed = drafts

    def _estimate(self, view: View) -> tuple[Draft, ...]:
        return tuple(Draft(posture, True, posture) for posture in self._estimator.postures(view))
