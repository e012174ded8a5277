"""One timestamped image of a source."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.hand import Hand

Image = NDArray[np.uint8]


class Frame:
    """One frame of a source. `frames`, `track` and `track_depth` yield these, and they can be pickled.

    Attributes:
        index: Its number in the source, from 0.
        time: Seconds from the start of the source.
        size: Width and height in pixels.
        hands: Its hands, most confident first.
        tracked: Whether `hands` has been filled in, so that an empty list means no hand.
        mirrored: Whether they were tracked as a mirror image; `None` if unknown.
        depth: Metres (height, width) with NaN for no reading, or `None`. A depth frame's `image` is a rendering of it.
        camera: The intrinsics that a depth frame came with, or `None`.

    Example:
        >>> for frame in handspan.track("clip.mp4"):
        ...     print(frame.time, frame.image.shape, len(frame.hands))
    """

    __slots__ = ("_image", "camera", "depth", "hands", "index", "mirrored", "size", "time", "tracked")

    def __init__(self, image: Callable[[], Image] | None, size: tuple[int, int], time: float, index: int) -> None:
        self._image: Image | Callable[[], Image] | None = image
        self.size = size
        self.time = time
        self.index = index
        self.hands: list[Hand] = []
        self.tracked = image is None
        self.mirrored: bool | None = None
        self.depth: NDArray[np.float32] | None = None
        self.camera: Camera | None = None

    def __getstate__(self) -> tuple[None, dict[str, object]]:
        # The converter holds a decoder's buffers, so the image goes in its place.
        state = {name: getattr(self, name) for name in self.__slots__}
        return None, state | {"_image": self.image if self.has_image else None}

    def view(self) -> "Frame":
        """The same frame, whose hands can be set without changing this one's."""
        other = Frame((lambda: self.image) if self.has_image else None, self.size, self.time, self.index)
        other.hands, other.tracked, other.depth, other.camera = self.hands, self.tracked, self.depth, self.camera
        other.mirrored = self.mirrored
        return other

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
        """The upright RGB image, converted on first use so that skipped frames cost little."""
        if self._image is None:
            raise HandspanError(f"frame {self.index}: it holds landmarks but no image")
        if callable(self._image):
            self._image = self._image()
        return self._image
