"""What tracking needs of its networks, and the one place that chooses them."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.frame import Image
from handspan.core.settings import Device


class Palm(NamedTuple):
    """A palm that a `Backend` found. Points are (x, y), in pixels of the image that it was given.

    Example:
        >>> handspan.Palm(score=0.9, centre=(96, 100), size=30, wrist=(96, 115), knuckle=(96, 85))
    """

    score: float
    """From 0 to 1."""
    centre: tuple[float, float]
    size: float
    """The side of the square around the palm without its fingers."""
    wrist: tuple[float, float]
    knuckle: tuple[float, float]
    """The base of the middle finger."""


class Landmarks(NamedTuple):
    """What a `Backend` makes of one crop.

    Example:
        >>> handspan.Landmarks(points, score=0.98, handedness=1.0)
    """

    points: Array
    """(21, 3) in the crop's pixels: x, y, and how far each joint is behind the wrist."""
    score: float
    """From 0 to 1, that the crop shows a hand."""
    handedness: float
    """From -1 for what looks like a left hand to 1 for a right one."""
    lite: bool = False
    """Whether it errs as MediaPipe's lite network does, which the lift to 3D allows for."""
    world_depth: Array | None = None
    """(21,), the z of MediaPipe's world landmarks or the like: metres from any origin. It improves the lift to 3D."""


@runtime_checkable
class Backend(Protocol):
    """The networks behind `Tracker`, `Detector` and `Recognizer`. Several threads may call one at once.

    Example:
        >>> handspan.Tracker(backend=MyNetworks())  # see examples/own_backend.py
    """

    @property
    def palm_size(self) -> int:
        """The side of the images that `find_palms` takes, in pixels."""

    @property
    def crop_size(self) -> int:
        """The side of the crops that `read_crop` takes, in pixels."""

    def find_palms(self, image: Image, min_score: float) -> Sequence[Palm]:
        """The palms in a square RGB image that score `min_score` or more, best first."""

    def read_crop(self, crop: Image) -> Landmarks:
        """The hand in a square RGB crop, however low its score. It is centred and upright, with a margin."""


BackendChoice = Backend | Sequence[Backend] | None


def chosen_backends(backend: BackendChoice, device: Device) -> tuple[Backend, ...]:
    """A user's, or the default ones on `device`: the most accurate first, and the fastest last."""
    if device not in ("auto", "cpu", "gpu"):
        raise HandspanError(f"device: must be auto, cpu or gpu, not {device!r}")
    if backend is None:
        from handspan.inference.mediapipe_backend import default_backends

        return default_backends(device)
    backends = tuple(backend) if isinstance(backend, Sequence) else (backend,)
    if not backends or not all(isinstance(each, Backend) for each in backends):
        raise HandspanError("backend: must have palm_size, crop_size, find_palms and read_crop; see handspan.Backend")
    return backends
