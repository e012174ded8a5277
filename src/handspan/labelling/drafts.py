"""A hand that is being labelled."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from handspan.core.arrays import Array, lengths
from handspan.core.settings import Side
from handspan.core.skeleton import JOINTS
from handspan.datasets.labels import LabelledHand
from handspan.labelling.view import View
from handspan.model.anatomy import USUAL
from handspan.model.clicks import fit_clicks, out_of_sight
from handspan.model.fitting import fit
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture
from handspan.synth.colour import PALM_TO_CAMERA
from handspan.synth.raster import rasterise

Pixel = tuple[float, float]
_OCCLUSION_PIXELS = 400


@dataclass(frozen=True, eq=False)
class Draft:
    start: Posture
    """The hand before any click. Every fit begins here, so removing a click removes its effect."""
    estimated: bool
    """Whether `start` was estimated from the frame, and is not a placeholder."""
    posture: Posture
    clicks: Mapping[str, Pixel] = field(default_factory=dict)
    flags: Mapping[str, bool] = field(default_factory=dict)
    """The visibility that the user set, by joint."""
    occluded: frozenset[str] = frozenset()
    """Joints that were clicked through something in front of them, whose depth is therefore not theirs."""
    stored: LabelledHand | None = None
    """What its file holds, until it is changed."""

    @classmethod
    def of(cls, hand: LabelledHand, estimates: Callable[[], list[Posture]]) -> "Draft":
        """A stored hand. If it was clicked and has no `start`, that is the nearest of the frame's `estimates`."""
        start = posture = fit(hand.joints, side=hand.side)
        if hand.start:
            start = fit(hand.start, side=hand.side)
        elif hand.clicks:
            same_side = [each for each in estimates() if each.left == posture.left]
            start = min(same_side, key=lambda each: float(lengths(each.position - posture.position)), default=posture)
        visible = dict(zip(JOINTS, hand.visible, strict=True))
        flags = {name: visible[name] for name in hand.flagged}
        occluded = frozenset(name for name in hand.clicks if not visible[name] and name not in flags)
        return cls(start, hand.estimated is not False, posture, hand.clicks, flags, occluded, hand)

    @classmethod
    def blank(cls, view: View, left: bool) -> "Draft":
        """An upright palm, a little to its own side of the middle."""
        place = np.multiply(view.size, (0.65 if left else 0.35, 0.7))
        wrist = view.camera.unproject(place, np.array(0.4 * view.camera.fy / view.size[1]))
        posture = replace(default_model().posture(0.4 * USUAL, left=left), rotation=PALM_TO_CAMERA, position=wrist)
        return cls(posture, False, posture)

    @property
    def is_placeholder(self) -> bool:
        """Whether nothing ties it to the frame yet."""
        return not (self.estimated or self.clicks)

    def with_click(self, joint: str, pixel: Pixel, view: View) -> "Draft":
        """A hidden joint stays hidden if, moved under the click, it still has something in front of it."""
        clicked = replace(self, clicks={**self.clicks, joint: pixel}, occluded=self.occluded - {joint})
        if self.estimated and not self.label(view).visible[index := JOINTS.index(joint)]:
            behind = replace(clicked, occluded=self.occluded | {joint})._refitted(view)
            if not behind.label(view).visible[index]:
                return behind
        return clicked._refitted(view)

    def without_click(self, joint: str, view: View) -> "Draft":
        clicks = {name: pixel for name, pixel in self.clicks.items() if name != joint}
        return replace(self, clicks=clicks, occluded=self.occluded - {joint})._refitted(view)

    def with_visibility_toggled(self, joint: str, view: View) -> "Draft":
        visible = self.label(view).visible[JOINTS.index(joint)]
        return replace(self, flags={**self.flags, joint: not visible})._refitted(view)

    def other_side(self, view: View) -> "Draft":
        """The other hand, starting as near as it can to where this one did."""
        joints, side = default_model().joints(self.start), "right" if self.start.left else "left"
        start = fit(joints, weights=0.2, side=side, hand_size=float(self.start.size.clip(0.05, 0.39)))
        return replace(self, start=start)._refitted(view)

    def residuals(self, view: View) -> Array:
        """(21,): metres from each click to the fitted model's joint, across the line of sight; 0 where unclicked."""
        return lengths(self._joints(view) - default_model().joints(self.posture))

    def label(self, view: View) -> LabelledHand:
        if self.stored:
            return self.stored
        joints = self._joints(view)
        seen = self.clicks.keys() - self.occluded
        visible = [
            self.flags.get(name, name in seen or not hidden)
            for name, hidden in zip(JOINTS, self._hidden(joints, view).tolist(), strict=True)
        ]
        side: Side = "left" if self.posture.left else "right"
        hand = LabelledHand(side, as_stored(joints), visible, dict(self.clicks), list(self.flags))
        if self.clicks or not self.estimated:
            hand.start, hand.estimated = as_stored(default_model().joints(self.start)), self.estimated
        return hand

    def _refitted(self, view: View) -> "Draft":
        hidden = np.array([not self.flags.get(name, name not in self.occluded) for name in JOINTS])
        posture = fit_clicks(
            default_model(), self.start, self._clicked_pixels(), hidden, view.camera, view.depth, self.estimated
        )
        return replace(self, posture=posture, stored=None)

    def _clicked_pixels(self) -> Array:
        return np.array([self.clicks.get(name, (np.nan, np.nan)) for name in JOINTS])

    def _joints(self, view: View) -> Array:
        """A clicked joint lies exactly under its click, at the model's depth. The others are the model's."""
        joints = default_model().joints(self.posture)
        under_clicks = view.camera.unproject(self._clicked_pixels(), joints[:, 2])
        return np.where(np.isnan(under_clicks), joints, under_clicks)

    def _hidden(self, joints: Array, view: View) -> Array:
        """Without depth, only the hand's own mesh can hide a joint."""
        depth, camera = view.depth, view.camera
        if depth is None or self.is_placeholder:
            zoom = min(1, _OCCLUSION_PIXELS / max(view.size))
            camera, size = camera.cropped(zoom, (0, 0)), (int(zoom * view.size[0]) + 1, int(zoom * view.size[1]) + 1)
            depth = rasterise(default_model().mesh(self.posture), camera, size).depth
        return out_of_sight(joints, self.posture.size, camera, depth)


def as_stored(joints: Array) -> list[tuple[float, float, float]]:
    return list(map(tuple, joints.round(5).tolist()))
