"""A picture at a time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.hand import Hand

Image = NDArray[np.uint8]


class Frame:
    """One frame of a source: its `index`, its `time` in seconds from the start, and its `hands` once tracked."""

    __slots__ = ("_image", "camera", "depth", "hands", "index", "size", "time")

    def __init__(self, image: Callable[[], Image] | None, size: tuple[int, int], time: float, index: int) -> None:
        self._image: Image | Callable[[], Image] | None = image
        self.size = size
        """Width and height in pixels."""
        self.time = time
        self.index = index
        self.hands: list[Hand] = []
        self.depth: NDArray[np.float32] | None = None
        """For a depth frame: metres (height, width), NaN for no reading. Its `image` is then a picture of them."""
        self.camera: Camera | None = None

    @classmethod
    def of(cls, image: Image, time: float, index: int = 0) -> "Frame":
        """A frame from an RGB array (height, width, 3) of `uint8`."""
        if not (isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,) and image.size):
            found = f"{image.dtype} {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
            raise HandspanError(f"image: expected an RGB array of uint8 (height, width, 3), got {found}")
        return cls(lambda: np.ascontiguousarray(image), (image.shape[1], image.shape[0]), time, index)

    @property
    def has_image(self) -> bool:
        """False for frames of a landmark file, which come with their hands instead."""
        return self._image is not None

    @property
    def image(self) -> Image:
        """The upright RGB picture, converted on first use so that skipped frames cost little."""
        if self._image is None:
            raise HandspanError(f"frame {self.index}: it holds landmarks but no picture")
        if callable(self._image):
            self._image = self._image()
        return self._image
