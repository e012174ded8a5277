"""Google's palm and landmark networks as a backend: their sizes, anchors and outputs."""

from functools import cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from handspan.core.arrays import Array
from handspan.core.frame import Image
from handspan.core.settings import Device
from handspan.inference.backend import Landmarks, Palm
from handspan.inference.network_files import FAST_PALM, LANDMARK, LITE_LANDMARK, PALM

if TYPE_CHECKING:
    from handspan.inference.runtime import Network

PALM_SIZE, CROP_SIZE = 192, 224
# MediaPipe's relative depth is the network's divided by this.
_DEPTH_SCALE = 0.4
_SAME_PALM_OVERLAP = 0.3


_LOADING = {path: Lock() for path in (PALM, FAST_PALM, LANDMARK, LITE_LANDMARK)}


class MediaPipeBackend:
    """With the full networks; or the `lite` landmark network, and the fast palm network that was distilled here."""

    palm_size, crop_size = PALM_SIZE, CROP_SIZE

    def __init__(self, device: Device, lite: bool) -> None:
        self._device, self._lite = device, lite

    def find_palms(self, image: Image, min_score: float) -> list[Palm]:
        boxes, logits = _network(FAST_PALM if self._lite else PALM, self._device)(image)
        likely = np.flatnonzero(logits > np.log(min_score / (1 - min_score)))
        likely = likely[np.argsort(-logits[likely])]
        # Per anchor: centre, size, then seven key points, of which the wrist is first and the middle knuckle third.
        offsets = boxes.view(np.complex64).reshape(-1, 9)[likely]
        sides = np.maximum(np.maximum(offsets[:, 1].real, offsets[:, 1].imag), 1)
        return _weighted_nms(offsets[:, [0, 2, 4]] + _anchors()[likely, None], sides, 1 / (1 + np.exp(-logits[likely])))

    def read_crop(self, crop: Image) -> Landmarks:
        flat, score, right, world = _network(LITE_LANDMARK if self._lite else LANDMARK, self._device)(crop)
        points = flat.reshape(21, 3) / np.array([1, 1, _DEPTH_SCALE], np.float32)
        return Landmarks(points, float(score[0]), 2 * float(right[0]) - 1, self._lite, world[2::3])


def default_backends(device: Device = "auto") -> tuple[MediaPipeBackend, MediaPipeBackend]:
    """The networks that are used unless `backend=` names others.

    Args:
        device: "auto", "cpu" or "gpu".

    Returns:
        Two `Backend`s: MediaPipe's full networks; and its lite landmark network, with a distilled palm network.

    Example:
        >>> handspan.Tracker(backend=handspan.default_backends()[0])  # the full networks on every frame
    """
    if device == "gpu":
        _network(PALM, device)
    return MediaPipeBackend(device, False), MediaPipeBackend(device, True)


def _network(path: Path, device: Device) -> "Network":
    """A process loads each once, on first use: landmark files need none."""
    with _LOADING[path]:
        return _loaded(path, device)


@cache
def _loaded(path: Path, device: Device) -> "Network":
    from handspan.inference.runtime import load_network

    return load_network(path.read_bytes(), device)


@cache
def _anchors() -> Array:
    """Two in each cell of a 24 x 24 grid, then six in each of a 12 x 12 one, as complex numbers."""
    centres = [((np.arange(cells) + 0.5) * PALM_SIZE / cells, repeats) for cells, repeats in ((24, 2), (12, 6))]
    return np.concatenate([(along + 1j * along[:, None]).repeat(repeats) for along, repeats in centres])


def _weighted_nms(points: Array, sides: Array, scores: Array) -> list[Palm]:
    """Non-maximum suppression that averages the boxes of each palm. They come best first."""
    palms = []
    while len(scores):
        apart = points[:, 0] - points[0, 0]
        shared = np.prod(
            [
                np.clip((sides + sides[0]) / 2 - abs(gap), 0, np.minimum(sides, sides[0]))
                for gap in (apart.real, apart.imag)
            ],
            axis=0,
        )
        same = shared / (sides**2 + sides[0] ** 2 - shared) > _SAME_PALM_OVERLAP
        weights = scores[same] / scores[same].sum()
        centre, wrist, knuckle = ((point.real, point.imag) for point in (weights @ points[same]).tolist())
        palms.append(Palm(float(scores[0]), centre, float(weights @ sides[same]), wrist, knuckle))
        points, sides, scores = points[~same], sides[~same], scores[~same]
    return palms
