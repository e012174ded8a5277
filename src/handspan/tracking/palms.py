"""Finding palms in a whole frame."""

import cv2
import numpy as np

from handspan.core.frame import Image
from handspan.inference.runtime import Network
from handspan.tracking.region import Region

SIZE = 192
# Two anchors in each cell of a 24 x 24 grid, then six in each of a 12 x 12 one.
_ANCHORS = np.array(
    [
        complex(column + 0.5, row + 0.5) * SIZE / cells
        for cells, repeats in ((24, 2), (12, 6))
        for row in range(cells)
        for column in range(cells)
        for _ in range(repeats)
    ]
)
_SAME_PALM_OVERLAP = 0.3


def shrink(image: Image) -> Image:
    """The frame with its longer side at the network's size."""
    scale = SIZE / max(image.shape[:2])
    height, width = (max(1, round(side * scale)) for side in image.shape[:2])
    return np.asarray(cv2.resize(image, (width, height)), np.uint8)


def find_palms(network: Network, small: Image, frame_side: int) -> list[Region]:
    """Regions, best first, in the frame that `small` was shrunk from, whose longer side is `frame_side`."""
    return [region for _, region in scored_palms(network, small, frame_side, 0.5)]


def scored_palms(network: Network, small: Image, frame_side: int, min_score: float) -> list[tuple[float, Region]]:
    height, width = small.shape[:2]
    top, left = (SIZE - height) // 2, (SIZE - width) // 2
    square = np.zeros((SIZE, SIZE, 3), np.uint8)
    square[top : top + height, left : left + width] = small
    boxes, logits = network(square)

    likely = np.flatnonzero(logits > np.log(min_score / (1 - min_score)))
    likely = likely[np.argsort(-logits[likely])]
    scores = 1 / (1 + np.exp(-logits[likely]))
    # Per anchor: centre, size, then seven key points, of which the wrist is first and the middle knuckle third.
    offsets = boxes.view(np.complex64).reshape(-1, 9)[likely]
    scale = frame_side / SIZE
    points = (offsets[:, [0, 2, 4]] + _ANCHORS[likely, None] - complex(left, top)) * scale
    sides = np.maximum(np.maximum(offsets[:, 1].real, offsets[:, 1].imag) * scale, 1)

    regions = []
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
        centre, wrist, knuckle = (weights @ points[same]).tolist()
        regions.append((float(scores[0]), Region.around_palm(centre, float(weights @ sides[same]), wrist, knuckle)))
        points, sides, scores = points[~same], sides[~same], scores[~same]
    return regions
