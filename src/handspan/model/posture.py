"""The model's parameters."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from handspan.core.arrays import Array


@dataclass(frozen=True, slots=True, eq=False)
class Posture:
    """One hand, or a batch with the same leading axes on every field. `fit` gives these, and so does `hand.fit`.

    Example:
        >>> handspan.default_model().joints(hand.fit.posture, "freihand")
    """

    rotation: Array
    """(..., 3, 3), from the hand's frame to the camera's."""
    position: Array
    """(..., 3), of the wrist, in metres."""
    angles: Array
    """(..., A), in radians, in the order of `anatomy.ANGLES`."""
    shape: Array
    """(..., K), in standard deviations."""
    size: Array
    """(...), in metres along the bones from the wrist to the middle fingertip."""
    left: Array
    """(...), whether it is a left hand."""

    def __getitem__(self, index: Any) -> "Posture":
        return Posture(*(np.asarray(getattr(self, name))[index] for name in self.__slots__))

    @classmethod
    def stack(cls, postures: "list[Posture]") -> "Posture":
        return cls(*(np.stack([getattr(posture, field.name) for posture in postures]) for field in fields(cls)))

    def scaled(self, factor: Array | float) -> "Posture":
        """Larger and further from the camera by the same factor, so that it looks the same."""
        return replace(
            self, position=np.asarray(factor)[..., None] * self.position, size=np.asarray(factor * self.size)
        )

    @property
    def mirror(self) -> Array:
        """(..., 3): what turns the right hand's coordinates into this one's."""
        return np.where(np.asarray(self.left)[..., None], (-1.0, 1.0, 1.0), 1.0)
