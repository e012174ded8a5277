"""Finding palms in a part of an image."""

from handspan.core.frame import Image
from handspan.inference.backend import Backend
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region

ScoredRegion = tuple[float, Region]


def find_palms(backend: Backend, image: ImagePyramid, view: Region, min_score: float) -> list[ScoredRegion]:
    """The regions of the hands whose palms are in `view`, with their scores, best first."""
    return palms_in_crop(backend, image.crop(view, backend.palm_size, replicate=False), view, min_score)


def palms_in_crop(backend: Backend, crop: Image, view: Region, min_score: float) -> list[ScoredRegion]:
    """The same, for a crop that has been cut already."""
    size = backend.palm_size
    zoom = view.side / size

    def in_image(point: tuple[float, float]) -> complex:
        return view.centre + (complex(*point) - complex(size, size) / 2) * zoom * 1j * view.up

    return [
        (palm.score, Region.around_palm(in_image(palm.centre), palm.size * zoom, *map(in_image, palm[3:])))
        for palm in backend.find_palms(crop, min_score)
    ]
