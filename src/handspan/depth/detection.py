"""The interface of a depth method, and its result."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from handspan.core.arrays import Array, lengths
from handspan.core.camera import Camera
from handspan.model.estimate import Estimate
from handspan.model.posture import Posture

# In hand sizes between centres.
_SAME_HAND = 0.45


@dataclass(frozen=True, eq=False)
class DepthDetection:
    """A hand in one frame."""

    estimate: Estimate
    size: float
    left: bool
    score: float
    handedness: float = 0.0
    """The log-odds of its being a right hand."""
    posture: Posture | None = None
    """The shipped hand model's, if the method has fitted it already."""

    @cached_property
    def joints(self) -> Array:
        return self.estimate.joints * self.size

    @cached_property
    def centre(self) -> Array:
        return self.joints.mean(axis=0)

    def is_at(self, point: Array) -> bool:
        return bool(lengths(self.centre - point) < _SAME_HAND * self.size)


class Method(Protocol):
    def __call__(
        self, frame: Array, camera: Camera, limit: int, previous: Sequence[DepthDetection], handedness_prior: float
    ) -> list[DepthDetection]:
        """Up to `limit` hands in a frame of millimetres.

        `previous` are the previous frame's. `handedness_prior` is the log-odds of a right hand before looking,
        perhaps infinite.
        """
        ...
