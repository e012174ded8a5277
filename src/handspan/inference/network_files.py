"""The shipped LiteRT models. An `.npz` one is packed without loss, to keep each file small."""

from pathlib import Path

import numpy as np

from handspan.core.files import replacing
from handspan.core.npz import read_arrays, write_arrays

_WEIGHTS = Path(__file__).parents[1] / "weights"
PALM = _WEIGHTS / "palm_detection_full.tflite"
LITE_PALM = _WEIGHTS / "palm_detection_lite.tflite"
LANDMARK = _WEIGHTS / "hand_landmark_full.npz"
LITE_LANDMARK = _WEIGHTS / "hand_landmark_lite.tflite"


def read_network(path: Path) -> bytes:
    if path.suffix != ".npz":
        return path.read_bytes()
    halves = read_arrays(path)
    model = np.empty(len(halves["even"]) + len(halves["odd"]), np.uint8)
    model[::2], model[1::2] = halves["even"], halves["odd"]
    return model.tobytes()


def write_network(path: Path, model: bytes) -> None:
    if path.suffix == ".npz":
        # Apart from the low bytes, the high bytes of 16-bit weights compress well.
        write_arrays(path, {"even": np.frombuffer(model[::2], np.uint8), "odd": np.frombuffer(model[1::2], np.uint8)})
    else:
        with replacing(path) as temporary:
            temporary.write_bytes(model)
