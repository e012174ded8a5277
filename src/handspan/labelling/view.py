"""One frame's images and camera."""

from dataclasses import dataclass

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.errors import HandspanError
from handspan.core.frame import Image
from handspan.labelling.folder import Pair
from handspan.media.depth_files import read_depth
from handspan.media.images import read_image


@dataclass(frozen=True, eq=False)
class View:
    """Pixels are those of the depth image if there is one, and otherwise of the colour image."""

    color: Image | None
    depth: Array | None
    camera: Camera
    size: tuple[int, int]

    @classmethod
    def read(cls, pair: Pair, camera: Camera | None, depth_scale: float | None) -> "View":
        color = read_image(pair.color) if pair.color else None
        depth = read_depth(pair.depth, depth_scale) if pair.depth else None
        shapes = [image.shape[:2] for image in (depth, color) if image is not None]
        (height, width), (rows, columns) = shapes[0], shapes[-1]
        if abs(width * rows / (height * columns) - 1) > 0.01:
            raise HandspanError(
                f"{pair.color}: is {columns}x{rows} and its depth {width}x{height}; they must be aligned"
            )
        if camera:
            camera.check_image_size((width, height))
        return cls(color, depth, camera or Camera.usual((width, height)), (width, height))
