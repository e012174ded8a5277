"""A labelled hand in 3D."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from handspan.core.hand import Side
from handspan.core.skeletons import Skeleton


@dataclass(frozen=True, eq=False)
class Pose:
    """Points are in metres, in the camera's frame."""

    skeleton: Skeleton
    joints: NDArray[np.float64]
    """(J, 3), NaN where a joint has no label."""
    side: Side | None = None
    visible: NDArray[np.bool_] | None = None
    """(J,), or `None` if the labels do not say."""
    vertices: NDArray[np.float64] | None = None

    def convert(self, skeleton: Skeleton) -> "Pose":
        """The same hand with its joints in another skeleton's order."""
        visible = None if self.visible is None else self.skeleton.convert(self.visible[:, None], skeleton)[:, 0] == 1
        return replace(self, skeleton=skeleton, joints=self.skeleton.convert(self.joints, skeleton), visible=visible)
