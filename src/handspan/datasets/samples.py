"""What the readers of the pose data sets give."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, overload

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.frame import Image
from handspan.core.pose import Pose

if TYPE_CHECKING:
    from handspan.media.depth import Depth

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Sample:
    """One frame. Its images are read when asked for."""

    name: str
    sequence: str
    camera: Camera
    hands: list[Pose] | None
    """Empty if the frame has no hand; `None` if it has no labels."""
    color_path: Path | None = None
    depth_path: Path | None = None
    depth_format: str = "png"
    reference_bone: float | None = None
    """FreiHAND's length from joint 9 to joint 10, in metres."""
    read_depth: "Callable[[], Depth] | None" = None
    """For a frame that has no file of its own."""

    def color(self) -> Image:
        """RGB (height, width, 3)."""
        from handspan.media.images import read_image

        return read_image(self._existing(self.color_path, "colour"))

    def depth(self) -> "Depth":
        """Metres (height, width), NaN where there is no reading."""
        from handspan.media import depth

        if self.read_depth:
            return self.read_depth()
        readers = {"png": depth.read_depth_png, "nyu": depth.read_nyu_png, "msra": depth.read_msra_bin}
        return readers[self.depth_format](self._existing(self.depth_path, "depth"))

    def _existing(self, path: Path | None, kind: str) -> Path:
        if path is None:
            raise HandspanError(f"{self.name}: has no {kind} image")
        return path


PoseMethod = Callable[[Sample], Sequence[Pose]]
"""Gives a frame's hands, most confident first."""


class Lazy(Sequence[Item]):
    """A sequence whose items are made each time they are asked for."""

    def __init__(self, make: Callable[[int], Item], indices: range) -> None:
        self._make, self._indices = make, indices

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> "Lazy[Item]": ...
    def __getitem__(self, index: int | slice) -> "Item | Lazy[Item]":
        return Lazy(self._make, self._indices[index]) if isinstance(index, slice) else self._make(self._indices[index])


def find_files(folder: Path, *patterns: str) -> list[Path]:
    """The matches, in order, of the first pattern that has any."""
    for pattern in patterns:
        if found := sorted(folder.glob(pattern)):
            return found
    raise HandspanError(f"{folder}: holds no {patterns[0]}" if folder.is_dir() else f"{folder}: is not a folder")
