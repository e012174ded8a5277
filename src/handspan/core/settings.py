"""Choices and defaults that every interface shares. Free of heavy imports, so that `--help` is quick."""

from typing import Literal

from handspan.core.errors import HandspanError

Device = Literal["auto", "cpu", "gpu"]
Side = Literal["left", "right"]
Split = Literal["train", "test"]
Media = Literal["videos", "frames", "landmarks"]
DepthData = Literal["synth", "icvl", "nyu", "msra", "cvar", "dexycb", "annotations"]
DepthMethod = Literal["network", "exemplars"]
LEARNED_BASELINES = ("rdf", "hough", "lrf", "deepprior", "deepjoint", "deepseg", "epm", "cascades")
READY_BASELINES = ("pso", "dynamics", "morphology")
Detections = Literal["own", "default"]
PHOTO_BASELINES = ("mean-shape", "fit", "parameter-cnn")
Poses = Literal["natural", "signs", "paper"]
Sensor = Literal["any", "time-of-flight", "structured-light", "blurred", "none"]
DEFAULT_HANDS, MAX_HANDS = 2, 16
DEFAULT_MIN_SCORE = 0.5
MAX_PIXELS = 2**27
MAX_MEMBERS = 32
DEFAULT_FRAME_SIZE = (640, 480)


def check_hand_count(hands: int) -> None:
    if hands not in range(1, MAX_HANDS + 1):
        raise HandspanError(f"hands: must be from 1 to {MAX_HANDS}, not {hands!r}")


def check_min_score(min_score: float) -> None:
    if not 0 < min_score <= 1:
        raise HandspanError(f"min_score: must be above 0 and at most 1, not {min_score}")
