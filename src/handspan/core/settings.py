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
PHOTO_BASELINES = ("mean-shape", "fit", "parameter-cnn")
Poses = Literal["natural", "paper"]
Sensor = Literal["any", "time-of-flight", "structured-light", "blurred", "none"]
DEFAULT_HANDS, MAX_HANDS = 2, 16
MAX_PIXELS = 2**27
MAX_MEMBERS = 32
DEFAULT_FRAME_SIZE = (640, 480)


def check_hand_count(hands: int) -> None:
    if not 1 <= hands <= MAX_HANDS:
        raise HandspanError(f"hands: must be from 1 to {MAX_HANDS}, not {hands}")
