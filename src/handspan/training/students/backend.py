"""A trained student as a backend, to measure it and to track with it."""

from pathlib import Path

import numpy as np

from handspan.core.errors import error_context
from handspan.core.frame import Image
from handspan.inference.backend import Landmarks
from handspan.inference.mediapipe_backend import default_backends
from handspan.inference.runtime import CpuNetwork


class StudentBackend:
    """The landmark network in a file from `handspan train student`, with the lite palm network. It needs no PyTorch."""

    def __init__(self, path: Path | str) -> None:
        with error_context(Path(path), "is not a LiteRT model", ValueError):
            self._network = CpuNetwork(Path(path).read_bytes())
        lite = default_backends("cpu")[-1]
        self.crop_size, self.palm_size, self.find_palms = self._network.side, lite.palm_size, lite.find_palms

    def read_crop(self, crop: Image) -> Landmarks:
        flat, score, right, _ = self._network(crop)
        points = flat.reshape(21, 3) * np.array([1, 1, 2.5], np.float32)
        return Landmarks(points, float(score[0]), 2 * float(right[0]) - 1, lite=True)
