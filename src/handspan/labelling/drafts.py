"""A hand that is being labelled, in the frame that shows it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.frame import Image
from handspan.core.skeleton import JOINTS
from handspan.datasets.labels import LabelledHand
from handspan.model.anatomy import USUAL
from handspan.model.clicks import covered, fit_clicks
from handspan.model.fitting import fit
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture
from handspan.synth.colour import PALM_TO_CAMERA
from handspan.synth.raster import rasterise


@dataclass(frozen=True, eq=False)
class View:
    """One frame. Pixels are the colour picture's if there is no depth, and otherwise the depth's."""

    color: Image | None
    depth: Array | None
    camera: Camera
    size: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Draft:
    start: Posture
    estimated: bool
    """Whether `start` says anything of the picture."""
    posture: Posture
    clicks: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    flags: Mapping[str, bool] = field(default_factory=dict)
    """The visibility of the joints for which the user has said."""
    stored: LabelledHand | None = None
    """What its file holds, until it is changed."""

    @classmethod
    def of(cls, hand: LabelledHand) -> "Draft":
        posture = fit(hand.joints, side=hand.side)
        flags = {name: hand.visible[JOINTS.index(name)] for name in hand.flagged}
        return cls(posture, True, posture, hand.clicks, flags, hand)

    @classmethod
    def blank(cls, view: View, left: bool) -> "Draft":
        """An upright palm, a little to its own side of the middle."""
        place = np.multiply(view.size, (0.65 if left else 0.35, 0.7))
        wrist = view.camera.unproject(place, np.array(0.4 * view.camera.fy / view.size[1]))
        posture = replace(default_model().posture(0.4 * USUAL, left=left), rotation=PALM_TO_CAMERA, position=wrist)
        return cls(posture, False, posture)

    def refitted(self, view: View) -> "Draft":
        clicks = np.array([self.clicks.get(name, (np.nan, np.nan)) for name in JOINTS])
        hidden = np.array([not self.flags.get(name, True) for name in JOINTS])
        posture = fit_clicks(default_model(), self.start, clicks, hidden, view.camera, view.depth, self.estimated)
        return replace(self, posture=posture, stored=None)

    def other_side(self) -> "Draft":
        """The other hand, with its joints as near as can be to this one's."""
        joints, side = default_model().joints(self.posture), "right" if self.posture.left else "left"
        return replace(
            self, start=fit(joints, weights=0.2, side=side, hand_size=float(self.posture.size.clip(0.05, 0.39)))
        )

    def label(self, view: View) -> LabelledHand:
        """A clicked joint is visible, and any other if nothing is in front of it, unless the user has said."""
        if self.stored:
            return self.stored
        model, depth, camera = default_model(), view.depth, view.camera
        if depth is None:
            zoom = min(1, 400 / max(view.size))
            camera = camera.cropped(zoom, (0, 0))
            depth = rasterise(
                model.mesh(self.posture), camera, (int(zoom * view.size[0]) + 1, int(zoom * view.size[1]) + 1)
            ).depth
        hidden = covered(model, self.posture, camera, depth).tolist()
        visible = [
            self.flags.get(name, name in self.clicks or not out) for name, out in zip(JOINTS, hidden, strict=True)
        ]
        joints = list(map(tuple, model.joints(self.posture).round(5).tolist()))
        return LabelledHand(
            "left" if self.posture.left else "right", joints, visible, dict(self.clicks), list(self.flags)
        )
