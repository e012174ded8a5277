"""The shipped LiteRT models."""

from pathlib import Path

from handspan.core.files import replacing

_WEIGHTS = Path(__file__).parents[1] / "weights"
PALM = _WEIGHTS / "palm_detection_full.tflite"
FAST_PALM = _WEIGHTS / "palm_detection_fast.tflite"
LANDMARK = _WEIGHTS / "hand_landmark_full.tflite"
LITE_LANDMARK = _WEIGHTS / "hand_landmark_lite.tflite"


def write_network(path: Path, model: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(model)
