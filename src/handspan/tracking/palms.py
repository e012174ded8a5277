"""Finding palms in a part of an image."""

from handspan.inference.backend import Backend
from handspan.tracking.preprocessing import network_input
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region

ScoredRegion = tuple[float, Region]


def find_palms(backend: Backend, image: ImagePyramid, view: Region, min_score: float) -> list[ScoredRegion]:
    """The regions of the hands whose palms are in `view`, with their scores, best first."""
    size = backend.palm_size
    zoom = view.side / size

    def in_image(point: tuple[float, float]) -> complex:
        return view.centre + (complex(*point) - complex(size, size) / 2) * zoom * 1j * view.up

    return [
        (palm.score, Region.around_palm(in_image(palm.centre), palm.size * zoom, *map(in_image, palm[3:])))
        for palm in backend.find_palms(network_input(image, view, size, replicate=False), min_score)
    ]
